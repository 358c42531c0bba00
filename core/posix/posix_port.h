// The Port on Linux: real sockets and real clocks.
//
//   Result<std::unique_ptr<PosixPort>> port = PosixPort::Create();
//   if (!port.ok()) return port.error();
//   Loop loop(**port);
//   loop.Listen("127.0.0.1", 7, echo);
//   while (running) loop.Poll();
//
// Streams have TCP_NODELAY and never raise SIGPIPE, and every descriptor closes on exec.

#ifndef DEJANET_CORE_POSIX_POSIX_PORT_H_
#define DEJANET_CORE_POSIX_POSIX_PORT_H_

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "dejanet/core/base/callback.h"
#include "dejanet/core/port/port.h"
#include "dejanet/core/port/send_progress.h"
#include "dejanet/core/posix/descriptor.h"
#include "dejanet/core/posix/lookups.h"
#include "dejanet/core/posix/poller.h"
#include "dejanet/core/posix/socket_address.h"

namespace dejanet {

class FileStorage;

class PosixPort final : public Port {
 public:
  static Result<std::unique_ptr<PosixPort>> Create(Resolver resolver = LookUpHost);
  ~PosixPort();

  Time Now() override { return BootTime(); }
  WallTime WallNow() override;
  void FillRandom(std::span<char> out) override;
  Allocator& allocator() override { return Heap(); }
  std::span<const Readiness> Wait(Duration timeout) override;
  void Watch(Socket socket, Interest interest, uint64_t token) override;
  // Also safe in a signal handler.
  void Wake() override { poller_.Wake(); }
  void Lock() override { mutex_.lock(); }
  void Unlock() override { mutex_.unlock(); }
  // An empty `host` is every IPv4 and IPv6 address. A name is looked up before this returns, and
  // stands for one of its addresses, IPv4 for choice.
  Result<Socket> Listen(Transport transport, std::string_view host, uint16_t port) override;
  Result<Socket> Accept(Socket listener) override;
  // Tries each address of `host` in turn.
  Result<Socket> Connect(Transport transport, std::string_view host, uint16_t port,
                         uint64_t token) override;
  void Close(Socket socket) override;
  bool FinishWriting(Socket socket) override;
  Result<size_t> Read(Socket socket, std::span<char> out) override;
  Result<size_t> Write(Socket socket, std::string_view bytes) override;
  bool SendIsAdvancing(Socket socket) override;
  Result<size_t> ReceiveFrom(Socket socket, std::span<char> out, Address& from) override;
  Error SendTo(Socket socket, std::string_view bytes, const Address& to) override;
  Address LocalAddress(Socket socket) override;
  Address PeerAddress(Socket socket) override { return At(socket).peer; }
  Result<Storage*> OpenStorage(std::string_view name) override;

  // From any thread: has a later Wait() call `callback`, unless Revoke(owner) comes first.
  void Post(const void* owner, Callback callback);
  void Revoke(const void* owner);

  // For a loop shared between threads: the polling thread holds `mutex` once, and Wait() lets go of
  // it while it sleeps. Whoever holds it may use the loop, but not poll it.
  void ReleaseWhileWaiting(std::recursive_mutex& mutex) { held_ = &mutex; }

  // The errno behind a failure of the latest Listen() or OpenStorage(), where its Error is too
  // coarse to name the cause, as for "Permission denied". Reading it clears it.
  int TakeErrno() { return std::exchange(errno_, 0); }

 private:
  enum class Stage : uint8_t { kFree, kResolving, kConnecting, kFailed, kOpen };

  // A Socket is an index into these, as one connect may go through several descriptors.
  struct Entry {
    Descriptor fd;
    uint32_t events = 0;  // What epoll has for it.
    uint64_t token = 0;
    Address peer;
    Stage stage = Stage::kFree;
    Transport transport = Transport::kStream;
    uint8_t family = 0;
    Interest interest;
    SendProgress progress;
    std::vector<SocketAddress> untried;  // The next is last.
  };

  struct Notice {
    Socket socket;
    Readiness readiness;
  };

  explicit PosixPort(Resolver resolver);

  bool RunPosted();
  Entry& At(Socket socket);
  Socket Add(Entry entry);
  bool SetEvents(Socket socket, uint32_t events);
  void ApplyInterest(Socket socket);
  // Queues `readiness` for the current or next Wait().
  void Notify(Socket socket, Readiness readiness) { notices_.push_back({socket, readiness}); }
  void OnResolved(Socket socket, std::vector<SocketAddress> addresses);
  void TryNextAddress(Socket socket, Error latest_failure);
  void FinishConnect(Socket socket);

  Poller poller_;
  Lookups lookups_;
  std::mutex mutex_;  // Of Lock(), and of `posted_`.
  std::vector<std::pair<const void*, Callback>> posted_;
  std::atomic<bool> has_posted_ = false;
  std::recursive_mutex* held_ = nullptr;
  std::vector<Entry> entries_;
  std::vector<Socket> free_;
  std::vector<Notice> notices_;
  std::vector<Readiness> ready_;
  std::vector<std::unique_ptr<FileStorage>> storages_;
  int errno_ = 0;
};

}  // namespace dejanet

#endif  // DEJANET_CORE_POSIX_POSIX_PORT_H_

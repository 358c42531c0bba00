// The one way out of core/: time, entropy, memory, sockets and storage. Linux, the simulator and
// firmware each implement it, and everything above it is the same code in all three.

#ifndef DEJANET_CORE_PORT_PORT_H_
#define DEJANET_CORE_PORT_PORT_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include "dejanet/core/base/allocator.h"
#include "dejanet/core/base/error.h"
#include "dejanet/core/base/time.h"

namespace dejanet {

class Storage;  // core/port/storage.h

enum class Socket : uint32_t {};
enum class Transport : uint8_t { kStream, kDatagram };

struct Address {
  std::array<uint8_t, 16> ip{};  // IPv6, or IPv4 mapped into it.
  uint16_t port = 0;

  bool operator==(const Address&) const = default;
};

// Which conditions Wait() reports for a socket. Both are level-triggered. The end of the stream
// and a reset count as readable and a reset also as writable; neither is reported unasked.
struct Interest {
  bool read = false;  // For a listener: a connection is waiting.
  bool write = false;

  bool operator==(const Interest&) const = default;
};

struct Readiness {
  uint64_t token = 0;  // As given to Watch() or Connect().
  bool readable = false;
  bool writable = false;
  // The progress of Connect(), each reported once and whatever the interest.
  bool resolved = false;
  bool connected = false;
  Error failure = Error::kNone;
};

class Port {
 public:
  // Monotonic as far as the platform manages; it includes time spent suspended.
  virtual Time Now() = 0;
  virtual WallTime WallNow() = 0;
  virtual void FillRandom(std::span<char> out) = 0;
  virtual Allocator& allocator() = 0;

  // Blocks until a socket is ready, Wake() is called or `timeout` passes, and may return sooner.
  // The result is valid until the next call.
  virtual std::span<const Readiness> Wait(Duration timeout) = 0;
  virtual void Watch(Socket socket, Interest interest, uint64_t token) = 0;

  // These three may be called from any thread. Wake() ends the current or next Wait(); the loop
  // also calls it when given work between polls. Lock() excludes other callers of Lock().
  virtual void Wake() = 0;
  virtual void Lock() = 0;
  virtual void Unlock() = 0;

  // `host` is a local address, or empty for all of them. Port 0 picks a free port.
  virtual Result<Socket> Listen(Transport transport, std::string_view host, uint16_t port) = 0;
  virtual Result<Socket> Accept(Socket listener) = 0;
  // Looks `host` up and connects, without blocking.
  virtual Result<Socket> Connect(Transport transport, std::string_view host, uint16_t port,
                                 uint64_t token) = 0;
  // Also cancels a lookup. Bytes already written are still delivered, unless the peer's are unread
  // or come later: TCP then resets the connection, and discards what it has yet to send.
  virtual void Close(Socket socket) = 0;
  // Shows the peer the end of the stream, and goes on reading. False if the platform cannot.
  virtual bool FinishWriting(Socket /*socket*/) { return false; }

  // Never zero bytes: kWouldBlock, kEndOfStream or the failure instead.
  virtual Result<size_t> Read(Socket socket, std::span<char> out) = 0;
  virtual Result<size_t> Write(Socket socket, std::string_view bytes) = 0;
  // Whether written bytes were still on their way at the previous call, and the peer has received
  // some since. That tells a slow link from a dead one.
  virtual bool SendIsAdvancing(Socket /*socket*/) { return false; }

  // One datagram, cut short if `out` is too small for it.
  virtual Result<size_t> ReceiveFrom(Socket socket, std::span<char> out, Address& from) = 0;
  virtual Error SendTo(Socket socket, std::string_view bytes, const Address& to) = 0;

  virtual Address LocalAddress(Socket socket) = 0;
  virtual Address PeerAddress(Socket socket) = 0;

  // `name` is a path on Linux; firmware with one store may ignore it. Opening changes nothing that
  // is stored. Gives kInUse while somebody else has it open, and kDamaged if a part of it has gone.
  virtual Result<Storage*> OpenStorage(std::string_view /*name*/) { return Error::kUnsupported; }

 protected:
  ~Port() = default;
};

}  // namespace dejanet

#endif  // DEJANET_CORE_PORT_PORT_H_

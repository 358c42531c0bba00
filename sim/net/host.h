// A node's operating system: the simulator's implementation of Port.

#ifndef DEJANET_SIM_NET_HOST_H_
#define DEJANET_SIM_NET_HOST_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "dejanet/core/base/deque.h"
#include "dejanet/core/base/vector.h"
#include "dejanet/core/port/port.h"
#include "dejanet/sim/choices.h"
#include "dejanet/sim/link.h"
#include "dejanet/sim/name.h"
#include "dejanet/sim/net/endpoint.h"
#include "dejanet/sim/net/tcp_options.h"
#include "dejanet/sim/node_clock.h"
#include "dejanet/sim/scheduler.h"
#include "dejanet/sim/trace.h"

namespace dejanet {

class Disk;
class Network;
class StreamEnd;
class World;
struct DatagramSocket;

struct Listener : Endpoint {
  Listener() : Endpoint{.kind = Kind::kListener}, backlog(Heap()) {}

  Deque<StreamEnd*> backlog;
  std::optional<size_t> limit;  // Of the backlog.
};

// A stream socket or a listener, as it stands.
struct SocketState {
  std::string_view unread;    // Valid until the next call or event.
  size_t waiting = 0;         // A listener's connections, or the bytes of datagrams.
  size_t room = 0;            // What a write would take, faults aside.
  size_t unacknowledged = 0;  // Written, and not yet at the peer.
  bool readable = false;
  bool writable = false;
  bool blocks_peer = false;  // A read would let the peer write again.
  bool finished = false;     // The peer has ended its stream.
  Error failure = Error::kNone;
};

class Host final : public Port {
 public:
  // `program` is scheduled whenever a socket becomes ready or Wake() is called.
  Host(World& world, Network& network, std::string name, Schedulable& program,
       Allocator& allocator = Heap());
  Host(const Host&) = delete;
  Host& operator=(const Host&) = delete;
  ~Host();

  Time Now() override { return clock_.Monotonic(*true_time_); }
  WallTime WallNow() override;
  void FillRandom(std::span<char> out) override;
  Allocator& allocator() override { return sockets_.allocator(); }
  // Never blocks: the simulator runs a node's code only when it has something to do. Like
  // epoll, it reports only so many sockets at a time, and the others in turn.
  std::span<const Readiness> Wait(Duration timeout) override;
  void Watch(Socket socket, Interest interest, uint64_t token) override;
  void Wake() override;
  void Lock() override {}
  void Unlock() override {}
  Result<Socket> Listen(Transport transport, std::string_view host, uint16_t port) override;
  Result<Socket> Accept(Socket listener) override;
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
  Address PeerAddress(Socket socket) override;
  Result<Storage*> OpenStorage(std::string_view name) override;

  World& world() const { return *world_; }
  Network& network() const { return *network_; }
  NodeIndex index() const { return index_; }
  const Name& id() const { return id_; }
  NodeClock& clock() { return clock_; }
  // It is made when it is first asked for.
  Disk& disk();
  bool has_disk() const { return disk_ != nullptr; }
  // The latest step that has reached this host.
  const Cause& cause() const { return cause_; }

  // A host without power answers nothing, and its peers are not told when its sockets close.
  bool powered() const { return powered_; }
  void SetPowered(bool powered);
  void CloseAllSockets();
  bool HasReadySocket();
  // For a program that counts on the details: any change to a socket wakes it, whatever it watches,
  // and what it sends through a partition backs off.
  void EmulateLinux() { emulates_linux_ = true; }
  bool emulates_linux() const { return emulates_linux_; }
  // For a stream socket.
  void Configure(Socket socket, const TcpOptions& options);
  // While this many connections wait to be accepted, others must try again.
  void LimitBacklog(Socket listener, size_t most);
  SocketState Inspect(Socket socket) const;
  // How many bytes a stream socket has ready to read.
  size_t Unread(Socket socket) const { return Inspect(socket).unread.size(); }
  // Its established connections with other nodes, in a repeatable order.
  std::vector<StreamEnd*> Connections() const;

  // Reports one of a plaintext tap's events for an open stream socket, from whatever sees inside
  // its wrapping: a layer on our loop, or a hook in a program's TLS library.
  void TraceTap(Socket socket, TraceEvent::Kind kind, std::string_view bytes = {}) const;
  bool PeerHasTap(Socket socket) const;

  // Reports that its program knows of the end or failure of a stream, as a read would.
  void TraceEnd(Socket socket) const;

  // For whatever carries another TCP's connection over a stream socket.
  // Whether a segment could get to the peer and back just now.
  bool HasPath(Socket socket) const;
  // Nothing more passes either way, and the peer is not told.
  void Sever(Socket socket);
  void TraceLostSight(Socket socket) const;

  // See sim/prefetch.h.
  void PrefetchLatestStream(int hops) const;
  void PrefetchForNotify(int hops) const;

  // For the sockets themselves.
  void Notify(Endpoint& endpoint);
  Listener* FindListener(uint16_t port) const;
  DatagramSocket* FindDatagramSocket(uint16_t port) const;
  uint16_t NextEphemeralPort();

 private:
  friend class Network;

  Endpoint& At(Socket socket) const;
  Socket Adopt(Endpoint& endpoint);
  Endpoint* FindBound(Endpoint::Kind kind, uint16_t port) const;
  void List(Endpoint& endpoint);
  void Unlist(Endpoint& endpoint);
  void SendReportedToBack();
  void DropUnready();
  void LookAhead(const Endpoint& current) const;

  World* world_;
  Network* network_;
  Schedulable* program_;
  const Time* true_time_;
  Vector<Endpoint*> ready_;                   // May be ready; null where one has closed or moved.
  Vector<Endpoint*> sockets_;                 // Null where free.
  const StreamEnd* latest_stream_ = nullptr;  // It may have closed.
  std::unique_ptr<Disk> disk_;
  Cause cause_;
  NodeClock clock_;
  NodeIndex index_;
  uint32_t cuts_inbound_ = 0;
  uint32_t cuts_outbound_ = 0;
  uint32_t first_ready_ = 0;  // Where Wait() starts.
  bool more_ready_ = false;   // Than the last Wait() looked at.
  bool powered_ = true;
  bool emulates_linux_ = false;
  uint16_t ephemeral_ports_used_ = 0;
  const LinkOptions* link_ = nullptr;
  std::string name_;
  Name id_;
  std::vector<Socket> free_sockets_;
  std::vector<Endpoint*> bound_;  // Listeners and datagram sockets, which it owns.
  uint64_t entropy_ = 0;
};

}  // namespace dejanet

#endif  // DEJANET_SIM_NET_HOST_H_

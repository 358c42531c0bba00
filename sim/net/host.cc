#include "dejanet/sim/net/host.h"

#include <algorithm>
#include <utility>

#include "dejanet/core/base/check.h"
#include "dejanet/sim/disk.h"
#include "dejanet/sim/net/datagram.h"
#include "dejanet/sim/net/network.h"
#include "dejanet/sim/net/stream.h"
#include "dejanet/sim/prefetch.h"
#include "dejanet/sim/world.h"

namespace dejanet {
namespace {

using Kind = Endpoint::Kind;

constexpr uint16_t kFirstEphemeralPort = 32768;
// So few that what a poll has read is still in the cache when it writes.
constexpr uint32_t kMostReported = 256;

}  // namespace

Host::Host(World& world, Network& network, std::string name, Schedulable& program,
           Allocator& allocator)
    : world_(&world),
      network_(&network),
      program_(&program),
      true_time_(&world.scheduler().now()),
      ready_(allocator),
      sockets_(allocator),
      name_(std::move(name)),
      id_(name_) {
  index_ = network.Attach(*this);
}

Host::~Host() = default;

WallTime Host::WallNow() { return clock_.Wall(world_->now()); }

// One draw for each call, stretched by a generator, so that calm answers still look random.
void Host::FillRandom(std::span<char> out) {
  static constexpr Name kPurpose = "entropy";
  entropy_ = Mix(entropy_ + id_.hash(), world_->choices().Uniform(kPurpose, id_, UINT32_MAX));
  for (char& byte : out) {
    entropy_ = Mix(entropy_, 1);
    byte = static_cast<char>(entropy_ >> 32);
  }
}

Disk& Host::disk() {
  if (disk_ == nullptr) disk_ = std::make_unique<Disk>(*this);
  return *disk_;
}

Result<Storage*> Host::OpenStorage(std::string_view name) { return disk().Open(name); }

std::span<const Readiness> Host::Wait(Duration /*timeout*/) {
  if (disk_ != nullptr) disk_->DeliverSyncs();
  if (ready_.empty()) return {};
  if (more_ready_) SendReportedToBack();
  const size_t end = std::min<size_t>(first_ready_ + kMostReported, ready_.size());
  more_ready_ = end < ready_.size();
  std::vector<Readiness>& report = network_->readiness_report();
  report.clear();
  for (Endpoint* endpoint : std::span(ready_.begin() + first_ready_, ready_.begin() + end)) {
    if (endpoint == nullptr || !endpoint->ready()) continue;
    Readiness& state = endpoint->state;
    Readiness& reported = report.emplace_back(state);
    reported.readable = state.readable && endpoint->interest.read;
    reported.writable = state.writable && endpoint->interest.write;
    state.resolved = state.connected = false;
    state.failure = Error::kNone;
  }
  return report;
}

void Host::SendReportedToBack() {
  for (const uint32_t end = first_ready_ + kMostReported; first_ready_ < end; ++first_ready_) {
    Endpoint* endpoint = std::exchange(ready_[first_ready_], nullptr);
    if (endpoint == nullptr) continue;
    endpoint->ready_position = Endpoint::kNotListed;
    if (endpoint->ready()) List(*endpoint);
  }
  if (first_ready_ > ready_.size() / 8 * 7) DropUnready();
}

bool Host::HasReadySocket() {
  if (!more_ready_) DropUnready();
  return !ready_.empty();
}

void Host::DropUnready() {
  uint32_t kept = 0;
  for (Endpoint* endpoint : ready_) {
    if (endpoint == nullptr) continue;
    const bool ready = endpoint->ready();
    endpoint->ready_position = ready ? kept : Endpoint::kNotListed;
    if (ready) ready_[kept++] = endpoint;
  }
  ready_.Truncate(kept);
  first_ready_ = 0;
}

void Host::List(Endpoint& endpoint) {
  endpoint.ready_position = static_cast<uint32_t>(ready_.size());
  DEJANET_CHECK(ready_.PushBack(&endpoint));
}

void Host::Notify(Endpoint& endpoint) {
  const bool ready = endpoint.ready();
  if (ready && endpoint.ready_position == Endpoint::kNotListed) List(endpoint);
  if (ready || emulates_linux_) Wake();
}

void Host::Unlist(Endpoint& endpoint) {
  if (endpoint.ready_position != Endpoint::kNotListed) ready_[endpoint.ready_position] = nullptr;
  endpoint.ready_position = Endpoint::kNotListed;
  endpoint.interest = {};
  endpoint.state = {};
}

void Host::Wake() {
  cause_.Absorb(world_->choices().cause());
  if (!program_->scheduled()) world_->scheduler().ScheduleLast(*program_);
}

void Host::Watch(Socket socket, Interest interest, uint64_t token) {
  Endpoint& endpoint = At(socket);
  endpoint.interest = interest;
  endpoint.state.token = token;
  if (endpoint.ready()) Notify(endpoint);
}

Endpoint& Host::At(Socket socket) const {
  const auto index = static_cast<size_t>(socket);
  DEJANET_CHECK(index < sockets_.size() && sockets_[index] != nullptr);
  return *sockets_[index];
}

Socket Host::Adopt(Endpoint& endpoint) {
  if (free_sockets_.empty()) {
    free_sockets_.push_back(static_cast<Socket>(sockets_.size()));
    DEJANET_CHECK(sockets_.PushBack(nullptr));
  }
  const Socket socket = free_sockets_.back();
  free_sockets_.pop_back();
  sockets_[static_cast<size_t>(socket)] = &endpoint;
  if (endpoint.kind == Kind::kStream) latest_stream_ = static_cast<StreamEnd*>(&endpoint);
  return socket;
}

uint16_t Host::NextEphemeralPort() { return kFirstEphemeralPort | ephemeral_ports_used_++; }

Endpoint* Host::FindBound(Kind kind, uint16_t port) const {
  const auto found = std::find_if(bound_.begin(), bound_.end(), [&](const Endpoint* endpoint) {
    return endpoint->kind == kind && endpoint->port == port;
  });
  return found == bound_.end() ? nullptr : *found;
}

Listener* Host::FindListener(uint16_t port) const {
  return static_cast<Listener*>(FindBound(Kind::kListener, port));
}

DatagramSocket* Host::FindDatagramSocket(uint16_t port) const {
  return static_cast<DatagramSocket*>(FindBound(Kind::kDatagram, port));
}

// A simulated host has one address, so a listener's `host` selects nothing.
Result<Socket> Host::Listen(Transport transport, std::string_view /*host*/, uint16_t port) {
  const Kind kind = transport == Transport::kStream ? Kind::kListener : Kind::kDatagram;
  if (port == 0) {
    if (bound_.size() >= kFirstEphemeralPort) return Error::kOutOfSockets;
    do port = NextEphemeralPort();
    while (FindBound(kind, port) != nullptr);
  }
  if (FindBound(kind, port) != nullptr) return Error::kAddressInUse;
  Endpoint* endpoint = bound_.emplace_back(
      kind == Kind::kListener ? static_cast<Endpoint*>(new Listener) : new DatagramSocket);
  endpoint->host = this;
  endpoint->port = port;
  endpoint->state.writable = kind == Kind::kDatagram;
  return Adopt(*endpoint);
}

Result<Socket> Host::Accept(Socket listener) {
  if (At(listener).kind != Kind::kListener) return Error::kInvalidArgument;
  auto& source = static_cast<Listener&>(At(listener));
  if (source.backlog.empty()) return Error::kWouldBlock;
  StreamEnd& end = *source.backlog.front();
  source.backlog.PopFront();
  source.state.readable = !source.backlog.empty();
  end.Accept();
  return Adopt(end);
}

Result<Socket> Host::Connect(Transport transport, std::string_view host, uint16_t port,
                             uint64_t token) {
  Host* target = network_->Resolve(*this, host);
  if (transport == Transport::kStream) {
    StreamEnd& end = network_->Connect(*this, target, host, port);
    end.state.token = token;
    return Adopt(end);
  }
  const Result<Socket> socket = Listen(transport, {}, 0);
  if (!socket.ok()) return socket;
  auto& endpoint = static_cast<DatagramSocket&>(At(*socket));
  endpoint.state.token = token;
  if (target == nullptr || network_->LookupFails(*this)) {
    endpoint.state.failure = Error::kNameNotFound;
  } else {
    endpoint.peer = Network::AddressOf(target->index(), port);
    endpoint.state.resolved = endpoint.state.connected = true;
  }
  Notify(endpoint);
  return socket;
}

void Host::Close(Socket socket) {
  Endpoint& endpoint = At(socket);
  sockets_[static_cast<size_t>(socket)] = nullptr;
  free_sockets_.push_back(socket);
  Unlist(endpoint);
  if (endpoint.kind == Kind::kStream) return static_cast<StreamEnd&>(endpoint).Close();
  std::erase(bound_, &endpoint);
  if (endpoint.kind == Kind::kDatagram) return delete static_cast<DatagramSocket*>(&endpoint);
  const std::unique_ptr<Listener> listener(static_cast<Listener*>(&endpoint));
  for (size_t i = 0; i < listener->backlog.size(); ++i) listener->backlog[i]->Close();
}

void Host::CloseAllSockets() {
  for (size_t i = 0; i < sockets_.size(); ++i) {
    if (sockets_[i] != nullptr) Close(static_cast<Socket>(i));
  }
}

void Host::LookAhead(const Endpoint& current) const {
  // For the next Wait(), which leaves them in the cache for the step below.
  if (const size_t place = size_t{current.ready_position} + kMostReported; place < ready_.size()) {
    PrefetchBytes(ready_.begin() + place, 128);
    PrefetchBytes(ready_[place], sizeof(Endpoint));
  }
  constexpr int kHops = 4;
  for (int hops = 0; hops < kHops; ++hops) {
    const size_t place = size_t{current.ready_position} + kHops - hops;
    const Endpoint* next = place < ready_.size() ? ready_[place] : nullptr;
    if (next != nullptr && next->kind == Kind::kStream) {
      static_cast<const StreamEnd*>(next)->PrefetchForUse(*network_, hops);
    }
  }
}

void Host::PrefetchLatestStream(int hops) const {
  if (latest_stream_ != nullptr) latest_stream_->PrefetchForUse(*network_, hops);
}

void Host::PrefetchForNotify(int hops) const {
  if (hops == 0) return PrefetchBetween(this, &clock_);
  PrefetchObject(*program_);
  PrefetchBytes(ready_.end(), 1);
}

Result<size_t> Host::Read(Socket socket, std::span<char> out) {
  Endpoint& endpoint = At(socket);
  if (endpoint.kind != Kind::kStream || out.empty()) return Error::kInvalidArgument;
  if (sockets_.size() >= kCrowd) LookAhead(endpoint);
  return static_cast<StreamEnd&>(endpoint).Read(out);
}

Result<size_t> Host::Write(Socket socket, std::string_view bytes) {
  Endpoint& endpoint = At(socket);
  if (endpoint.kind != Kind::kStream || bytes.empty()) return Error::kInvalidArgument;
  return static_cast<StreamEnd&>(endpoint).Write(bytes);
}

Result<size_t> Host::ReceiveFrom(Socket socket, std::span<char> out, Address& from) {
  if (At(socket).kind != Kind::kDatagram) return Error::kInvalidArgument;
  return static_cast<DatagramSocket&>(At(socket)).ReceiveFrom(out, from);
}

Error Host::SendTo(Socket socket, std::string_view bytes, const Address& to) {
  if (At(socket).kind != Kind::kDatagram) return Error::kInvalidArgument;
  return static_cast<DatagramSocket&>(At(socket)).SendTo(bytes, to);
}

Address Host::LocalAddress(Socket socket) { return Network::AddressOf(index_, At(socket).port); }

Address Host::PeerAddress(Socket socket) {
  Endpoint& endpoint = At(socket);
  if (endpoint.kind == Kind::kDatagram) return static_cast<DatagramSocket&>(endpoint).peer;
  if (endpoint.kind == Kind::kListener) return {};
  const StreamEnd& far = static_cast<StreamEnd&>(endpoint).far();
  return far.host == nullptr ? Address{} : Network::AddressOf(far.host->index(), far.port);
}

void Host::TraceTap(Socket socket, TraceEvent::Kind kind, std::string_view bytes) const {
  DEJANET_CHECK(At(socket).kind == Kind::kStream);
  auto& end = static_cast<StreamEnd&>(At(socket));
  end.set_tapped();
  end.Trace(kind, 0, bytes);
}

bool Host::PeerHasTap(Socket socket) const {
  DEJANET_CHECK(At(socket).kind == Kind::kStream);
  return static_cast<const StreamEnd&>(At(socket)).far().tapped();
}

void Host::TraceEnd(Socket socket) const {
  const SocketState state = Inspect(socket);
  const Error error = state.finished ? Error::kEndOfStream : state.failure;
  static_cast<const StreamEnd&>(At(socket))
      .Trace(TraceEvent::Kind::kBroken, static_cast<int64_t>(error));
}

bool Host::HasPath(Socket socket) const {
  DEJANET_CHECK(At(socket).kind == Kind::kStream);
  const auto& end = static_cast<const StreamEnd&>(At(socket));
  return end.established() && network_->CanReach(*this, *end.far().host) &&
         network_->CanReach(*end.far().host, *this);
}

void Host::Sever(Socket socket) {
  DEJANET_CHECK(At(socket).kind == Kind::kStream);
  auto& end = static_cast<StreamEnd&>(At(socket));
  if (end.established()) end.Sever();
}

void Host::TraceLostSight(Socket socket) const {
  DEJANET_CHECK(At(socket).kind == Kind::kStream);
  static_cast<const StreamEnd&>(At(socket)).Trace(TraceEvent::Kind::kLostSight);
}

SocketState Host::Inspect(Socket socket) const {
  const Endpoint& endpoint = At(socket);
  SocketState state{.readable = endpoint.state.readable, .writable = endpoint.state.writable};
  if (endpoint.kind == Kind::kListener)
    state.waiting = static_cast<const Listener&>(endpoint).backlog.size();
  if (endpoint.kind == Kind::kDatagram)
    state.waiting = static_cast<const DatagramSocket&>(endpoint).inbox.size();
  if (endpoint.kind != Kind::kStream) return state;
  const auto& end = static_cast<const StreamEnd&>(endpoint);
  state.unread = end.unread();
  state.room = end.room();
  state.unacknowledged = end.unacknowledged();
  state.blocks_peer = !end.far().state.writable;
  state.finished = end.finished();
  state.failure = end.failure();
  return state;
}

void Host::Configure(Socket socket, const TcpOptions& options) {
  DEJANET_CHECK(At(socket).kind == Kind::kStream);
  static_cast<StreamEnd&>(At(socket)).Configure(options);
}

void Host::LimitBacklog(Socket listener, size_t most) {
  DEJANET_CHECK(At(listener).kind == Kind::kListener);
  static_cast<Listener&>(At(listener)).limit = most;
}

bool Host::FinishWriting(Socket socket) {
  return At(socket).kind == Kind::kStream && static_cast<StreamEnd&>(At(socket)).FinishWriting();
}

bool Host::SendIsAdvancing(Socket socket) {
  return At(socket).kind == Kind::kStream && static_cast<StreamEnd&>(At(socket)).SendIsAdvancing();
}

void Host::SetPowered(bool powered) {
  if (powered == powered_) return;
  powered_ = powered;
  network_->AddObstacles(powered ? -1 : 1);
  if (powered) network_->Release(nullptr, this);
}

std::vector<StreamEnd*> Host::Connections() const {
  std::vector<StreamEnd*> connections;
  for (Endpoint* endpoint : sockets_) {
    if (endpoint == nullptr || endpoint->kind != Kind::kStream) continue;
    auto* end = static_cast<StreamEnd*>(endpoint);
    if (end->established() && !end->is_local()) connections.push_back(end);
  }
  return connections;
}

}  // namespace dejanet

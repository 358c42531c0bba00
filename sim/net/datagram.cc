#include "dejanet/sim/net/datagram.h"

#include <algorithm>
#include <cstring>

#include "dejanet/core/base/check.h"
#include "dejanet/sim/net/host.h"
#include "dejanet/sim/net/network.h"
#include "dejanet/sim/world.h"

namespace dejanet {
namespace {

constexpr size_t kLargestPayload = 65507;

struct Header {
  NodeIndex sender;
  uint16_t port;
  uint16_t size;
};

}  // namespace

Error DatagramSocket::SendTo(std::string_view bytes, const Address& to) const {
  if (bytes.size() > kLargestPayload) return Error::kTooLarge;
  Network& network = host->network();
  Host* target = network.Find(to);
  if (target == nullptr || to.port == 0) return Error::kUnreachable;
  World& world = host->world();
  world.trace().Add({.kind = TraceEvent::Kind::kSendDatagram,
                     .node = host->index(),
                     .peer = target->index(),
                     .value = to.port,
                     .bytes = bytes});
  const LinkOptions& link = network.LinkBetween(*host, target);
  if (network.DrawLosses(*host, target->index(), link, 1) != 0) return Error::kNone;
  const bool twice = world.Roll(Fault::kDuplicate, host->id()) != 0;
  if (twice) world.Struck(Fault::kDuplicate, host->index(), target->index());
  for (int copies = twice ? 2 : 1; copies > 0; --copies) {
    const Duration delay = link.latency + network.DrawLateness(*host, target->index(), link);
    network.TakeDatagram().Launch(*this, *target, to.port, bytes, delay);
  }
  return Error::kNone;
}

Result<size_t> DatagramSocket::ReceiveFrom(std::span<char> out, Address& from) {
  if (inbox.empty()) return Error::kWouldBlock;
  Header header{};
  std::memcpy(&header, inbox.view().data(), sizeof(header));
  const size_t count =
      inbox.view().substr(sizeof(header), header.size).copy(out.data(), out.size());
  inbox.Consume(sizeof(header) + header.size);
  state.readable = !inbox.empty();
  from = Network::AddressOf(header.sender, header.port);
  host->world().trace().Add({.kind = TraceEvent::Kind::kReceiveDatagram,
                             .node = host->index(),
                             .peer = header.sender,
                             .value = port,
                             .bytes = {out.data(), count}});
  return count;
}

void Datagram::Launch(const DatagramSocket& from, Host& to, uint16_t port, std::string_view bytes,
                      Duration delay) {
  World& world = to.world();
  from_ = from.host;
  from_port_ = from.port;
  to_ = &to;
  to_port_ = port;
  cause_ = world.choices().cause();
  bytes_.assign(bytes);
  world.AddWork(1);
  world.scheduler().ScheduleSoon(*this, world.now() + delay);
}

void Datagram::OnDue() {
  Network& network = to_->network();
  to_->world().AddWork(-1);
  network.Recycle(*this);
  DatagramSocket* socket = to_->FindDatagramSocket(to_port_);
  if (socket == nullptr || !network.CanReach(*from_, *to_)) return;
  if (socket->peer.port != 0 && socket->peer != Network::AddressOf(from_->index(), from_port_))
    return;
  if (socket->inbox.size() >= network.LinkBetween(*from_, to_).buffer) return;
  const Header header{from_->index(), from_port_, static_cast<uint16_t>(bytes_.size())};
  DEJANET_CHECK(socket->inbox.Append({reinterpret_cast<const char*>(&header), sizeof(header)}));
  DEJANET_CHECK(socket->inbox.Append(bytes_));
  socket->state.readable = true;
  to_->world().choices().set_cause(cause_);
  to_->Notify(*socket);
}

}  // namespace dejanet

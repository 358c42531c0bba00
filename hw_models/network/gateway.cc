#include "dejanet/hw_models/network/gateway.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "absl/strings/str_cat.h"
#include "dejanet/core/base/check.h"
#include "dejanet/sim/sim.h"

namespace dejanet::hw {
namespace {

constexpr uint16_t kDnsPort = 53;
constexpr uint16_t kSntpPort = 123;
constexpr size_t kLargestDatagram = kLargestPacket - 28;
constexpr size_t kMostFlows = 256;
constexpr size_t kMostUdpPorts = 256;

// A broadcast or a multicast, as far as that shows without the board's netmask.
bool IsForMany(IpAddress address) { return address >> 28 >= 14 || (address & 255) == 255; }

Address AddressFor(IpAddress ip) {
  Address address = Network::AddressOf(0, 0);
  std::ranges::copy(Put32(ip), address.ip.end() - 4);
  return address;
}

FlowId IdOf(const IpPacket& from_board, const TcpSegment& segment) {
  return {from_board.source, from_board.destination, segment.source_port, segment.destination_port};
}

std::optional<TcpSegment> TcpIn(const std::optional<IpPacket>& packet) {
  return packet && packet->protocol == Protocol::kTcp ? ParseTcp(packet->payload) : std::nullopt;
}

}  // namespace

Gateway::Gateway(Node& node, Downlink& link, GatewayOptions options)
    : node_(&node),
      link_(&link),
      options_(std::move(options)),
      dhcp_(node),
      last_traffic_(node.sim().now()) {
  // Bytes stay unread in a socket for a while, and what comes after them must wake the node too.
  node.host().EmulateLinux();
  for (const uint16_t port : options_.listens) {
    const Result<Socket> stream = node.host().Listen(Transport::kStream, "", port);
    if (stream.ok()) listeners_[port] = *stream;
    const Result<Socket> datagrams = node.host().Listen(Transport::kDatagram, "", port);
    if (datagrams.ok()) udp_ports_[port] = {*datagrams};
  }
}

void Gateway::OnLeaving(std::string_view bytes) {
  const std::optional<IpPacket> packet = ParseIp(bytes);
  const std::optional<TcpSegment> segment = TcpIn(packet);
  if (!segment) return;
  const auto flow = flows_.find(IdOf(*packet, *segment));
  if (flow != flows_.end()) flow->second.OnLeaving(*segment);
}

void Gateway::OnDelivered(std::string_view bytes) {
  const std::optional<IpPacket> packet = ParseIp(bytes);
  const std::optional<TcpSegment> segment = TcpIn(packet);
  if (!segment) return;
  const auto flow = flows_.find(
      {packet->destination, packet->source, segment->destination_port, segment->source_port});
  if (flow != flows_.end()) flow->second.OnDelivered(*segment);
  RemoveClosedFlows();
}

void Gateway::OnPacket(std::string_view bytes) {
  std::string_view flaw;
  const std::optional<IpPacket> packet = ParseIp(bytes, &flaw);
  if (!packet) return Drop(flaw);
  const std::optional<UdpDatagram> datagram =
      packet->protocol == Protocol::kUdp ? ParseUdp(packet->payload) : std::nullopt;
  const bool is_dhcp = datagram && datagram->destination_port == DhcpServer::kPort;
  if (dhcp_.HasExpired(packet->source) && !is_dhcp) {
    Drop("from an address whose lease has run out");
    return HoldUpUntil(node_->sim().now());
  }
  if (packet->source != 0) board_address_ = packet->source;
  if (datagram) return OnUdp(*packet, *datagram);
  if (const std::optional<TcpSegment> segment = TcpIn(packet)) return OnTcp(*packet, *segment);
  if (packet->protocol == Protocol::kIcmp) return OnPing(*packet);
  const bool is_known = packet->protocol == Protocol::kTcp || packet->protocol == Protocol::kUdp;
  Drop(is_known ? "a malformed packet"
                : absl::StrCat("IP protocol ", static_cast<int>(packet->protocol)));
}

void Gateway::Drop(std::string_view what) {
  if (!dropped_.emplace(what).second) return;
  node_->Note(std::string("sends ").append(what).append(", which the gateway drops"));
}

Host* Gateway::Route(IpAddress destination) const {
  const Network& network = node_->sim().network();
  if (Host* host = network.Find(AddressFor(destination))) return host;
  return IsForMany(destination) ? nullptr : network.Find(options_.default_host);
}

Lookup Gateway::LookUp(const std::string& name) {
  Network& network = node_->sim().network();
  if (network.LookupFails(node_->host())) return {Lookup::Outcome::kServerFailure};
  const Host* host = network.Find(name);
  if (host == nullptr) host = network.Find(options_.default_host);
  if (host != nullptr) return {.address = Ipv4Of(host->index())};
  node_->sim().trace().Add(
      {.kind = TraceEvent::Kind::kUnknownName, .node = node_->index(), .bytes = name});
  return {Lookup::Outcome::kNoSuchName};
}

// A node that can be reached answers at once.
void Gateway::OnPing(const IpPacket& packet) {
  const Network& network = node_->sim().network();
  const Host* host = Route(packet.destination);
  const bool is_there = packet.destination == kGatewayAddress ||
                        (host != nullptr && network.CanReach(node_->host(), *host) &&
                         network.CanReach(*host, node_->host()));
  const std::optional<std::string> answer = AnswerPing(packet.payload);
  if (is_there && answer)
    link_->Send({packet.destination, packet.source, Protocol::kIcmp, *answer});
}

void Gateway::OnUdp(const IpPacket& packet, const UdpDatagram& datagram) {
  const uint16_t port = datagram.destination_port;
  if (port == DhcpServer::kPort) {
    const std::optional<DhcpServer::Reply> reply = dhcp_.Answer(datagram.payload);
    if (!reply) return;
    if (dhcp_.lease_end() != kNever) board_address_ = dhcp_.address();
    return link_->Send({kGatewayAddress, reply->destination, Protocol::kUdp,
                        Serialize(UdpDatagram{port, DhcpServer::kClientPort, reply->payload})});
  }
  if (port != kDnsPort && port != kSntpPort) return Relay(packet, datagram);
  // Firmware often has a public server's address built in, so any address will do.
  const Sim& sim = node_->sim();
  const std::optional<std::string> answer =
      port == kDnsPort
          ? AnswerDns(datagram.payload, [this](const std::string& name) { return LookUp(name); })
          : AnswerSntp(datagram.payload, sim.date() + sim.now().time_since_epoch());
  if (!answer) return Drop(absl::StrCat("a malformed request to port ", port));
  link_->Send({IsForMany(packet.destination) ? kGatewayAddress : packet.destination, packet.source,
               Protocol::kUdp, Serialize(UdpDatagram{port, datagram.source_port, *answer})});
}

void Gateway::Relay(const IpPacket& packet, const UdpDatagram& datagram) {
  const Host* peer = Route(packet.destination);
  if (peer == nullptr) {
    return Drop(IsForMany(packet.destination) ? "a broadcast or a multicast"
                                              : "to an address that is no node's");
  }
  if (datagram.source_port == 0 || datagram.destination_port == 0) return Drop("UDP on port 0");
  Host& host = node_->host();
  if (!udp_ports_.contains(datagram.source_port)) {
    if (udp_ports_.size() >= kMostUdpPorts + listeners_.size()) {
      const auto spare = std::ranges::find_if(
          udp_ports_, [&](const auto& each) { return !listeners_.contains(each.first); });
      host.Close(udp_ports_.extract(spare).mapped().socket);
    }
    const Result<Socket> socket = host.Listen(Transport::kDatagram, "", datagram.source_port);
    DEJANET_CHECK(socket.ok());
    udp_ports_[datagram.source_port] = {*socket};
  }
  UdpPort& port = udp_ports_[datagram.source_port];
  if (peer->id().text() == options_.default_host) port.alias = packet.destination;
  const Address to = Network::AddressOf(peer->index(), datagram.destination_port);
  DEJANET_CHECK(host.SendTo(port.socket, datagram.payload, to) == Error::kNone);
}

void Gateway::OnTcp(const IpPacket& packet, const TcpSegment& segment) {
  const FlowId id = IdOf(packet, segment);
  const bool opens = segment.has(TcpSegment::kSyn) && !segment.has(TcpSegment::kAck) &&
                     !segment.has(TcpSegment::kReset);
  const auto flow = flows_.find(id);
  if (flow != flows_.end() && (!opens || flow->second.BeganWith(segment))) {
    flow->second.OnSegment(segment);
    return RemoveClosedFlows();
  }
  if (flow != flows_.end()) flow->second.Abandon();
  RemoveClosedFlows();
  if (opens && flows_.size() < kMostFlows) return Connect(id, segment);
  if (opens) node_->Note(absl::StrCat("is refused, as it has ", kMostFlows, " connections"));
  if (segment.has(TcpSegment::kReset)) return;
  link_->Send({id.peer, id.board, Protocol::kTcp, Serialize(ResetFor(segment))});
}

void Gateway::Connect(const FlowId& id, const TcpSegment& syn) {
  const Host* peer = Route(id.peer);
  if (peer == nullptr) return Drop("to an address that is no node's");
  for (auto& [other, flow] : flows_) {
    if (other.peer == id.peer && other.peer_port == id.peer_port) flow.NoteSuccessor();
  }
  const Result<Socket> socket =
      node_->host().Connect(Transport::kStream, peer->id().text(), id.peer_port, /*token=*/0);
  DEJANET_CHECK(socket.ok());
  flows_.try_emplace(id, *node_, *link_, id, *socket, *peer, syn);
}

Time Gateway::Poll() {
  // Each flow looks at its own socket. This only takes the news that is reported once.
  node_->host().Wait({});
  if (node_->sim().now() >= dhcp_.lease_end()) ExpireLease();
  AcceptConnections();
  ReceiveDatagrams();
  Time next = dhcp_.lease_end();
  for (auto& [id, flow] : flows_) next = std::min(next, flow.Poll());
  RemoveClosedFlows();
  return next;
}

void Gateway::AcceptConnections() {
  Host& host = node_->host();
  for (const auto& [port, listener] : listeners_) {
    for (Result<Socket> socket = host.Accept(listener); socket.ok();
         socket = host.Accept(listener)) {
      const Address peer = host.PeerAddress(*socket);
      const FlowId id{board_address_, Ipv4Of(peer), port, peer.port};
      if (board_address_ == 0 || flows_.contains(id) || flows_.size() >= kMostFlows) {
        host.Configure(*socket, {.aborts = true});
        host.Close(*socket);
      } else {
        flows_.try_emplace(id, *node_, *link_, id, *socket, *host.network().Find(peer));
      }
    }
  }
}

void Gateway::ReceiveDatagrams() {
  Host& host = node_->host();
  for (const auto& [number, port] : udp_ports_) {
    while (host.Inspect(port.socket).waiting > 0) {
      std::string bytes(kLargestDatagram + 1, '\0');
      Address from;
      bytes.resize(*host.ReceiveFrom(port.socket, bytes, from));
      if (bytes.size() > kLargestDatagram) {
        node_->Note("misses a datagram that is too large for one frame");
      } else if (board_address_ != 0) {
        const bool has_alias =
            port.alias != 0 && host.network().Find(from)->id().text() == options_.default_host;
        link_->Send({has_alias ? port.alias : Ipv4Of(from), board_address_, Protocol::kUdp,
                     Serialize(UdpDatagram{from.port, number, bytes})});
      }
    }
  }
}

void Gateway::ExpireLease() {
  dhcp_.Expire();
  if (dhcp_.HasExpired(board_address_)) board_address_ = 0;
  for (auto& [id, flow] : flows_) {
    if (dhcp_.HasExpired(id.board)) flow.Abandon();
  }
  HoldUpUntil(node_->sim().now());
}

void Gateway::RemoveClosedFlows() {
  const auto is_over = [](const auto& each) { return each.second.is_over(); };
  if (std::erase_if(flows_, is_over) > 0) last_traffic_ = node_->sim().now();
}

void Gateway::HoldUpUntil(Time time) {
  for (auto& [id, flow] : flows_) {
    if (!flow.is_over()) flow.HoldUpUntil(time);
  }
  // What it does to get a connection is held up as well.
  node_->sim().trace().Add({.kind = TraceEvent::Kind::kHeldUp, .node = node_->index()});
}

void Gateway::ReadDelivered() {
  for (auto& [id, flow] : flows_) flow.ReadDelivered();
}

void Gateway::Heal() {
  dhcp_.Heal();
  for (auto& [id, flow] : flows_) flow.Prod();
}

bool Gateway::connected() const {
  return std::ranges::any_of(flows_, [](const auto& each) { return each.second.is_open(); });
}

Time Gateway::last_traffic() const {
  Time last = last_traffic_;
  for (const auto& [id, flow] : flows_) last = std::max(last, flow.last_traffic());
  return last;
}

}  // namespace dejanet::hw

#include "dejanet/scenarios/swarm/caller.h"

#include "dejanet/core/mqtt/codec.h"
#include "dejanet/scenarios/subjects/wrapping.h"
#include "dejanet/scenarios/swarm/packets.h"

namespace dejanet::swarm {
namespace {

// Its size if it is a whole CONNACK that accepts, whatever its properties are, or else zero.
size_t SizeOfAcceptance(std::string_view bytes) {
  if (bytes.size() < 4 || bytes[0] != 0x20 || bytes[3] != 0) return 0;
  const size_t size = 2 + static_cast<uint8_t>(bytes[1]);
  return size < 130 && size <= bytes.size() ? size : 0;
}

}  // namespace

Caller::Caller(Sim& sim, MqttTransport transport)
    : sim_(&sim),
      transport_(transport),
      node_(&sim.AddNode(
          "probe-of-" + std::string(kTransportNames.at(static_cast<size_t>(transport))),
          [](Node&) {})) {}

std::optional<mqtt::Connack> Caller::Connect(const std::string& host, uint16_t port,
                                             const ConnectOptions& options) {
  Disconnect();
  host_ = host;
  port_ = port;
  version_ = options.version;
  reached_ = false;
  received_.clear();
  node_->Run([this] {
    const Result<Connection*> made = node_->loop().Connect(host_, port_, *this);
    if (made.ok()) id_ = (*made)->id();
  });
  if (!RunUntil([this] { return reached_; })) return std::nullopt;
  Send(BytesOf(options));
  return Await<mqtt::Connack>();
}

void Caller::Send(std::string_view bytes) {
  node_->Run([this, copy = std::string(bytes)] {
    if (connection() != nullptr) (void)connection()->Send(copy);
  });
}

void Caller::Disconnect() {
  if (connection() == nullptr) return;
  Send(BytesOf(mqtt::Disconnect{}, version_));
  sim_->RunFor(20ms);
  node_->Run([this] {
    if (connection() != nullptr) connection()->Close();
  });
  RunUntil([] { return false; });
}

void Caller::OnEvent(Connection& connection, const Event& event) {
  if (Is<event::Open>(event)) WrapOutgoing(connection, *node_, transport_, host_, port_);
  reached_ |= Is<event::Connect>(event);
  if (!Is<event::Read>(event)) return;
  received_ += connection.received();
  connection.Consume(connection.received().size());
}

bool Caller::RunUntil(const std::function<bool()>& done) {
  constexpr Duration kPatience = 3s;
  Duration gap = 2ms;
  for (const Time end = sim_->now() + kPatience; !done(); gap += gap / 2) {
    if (connection() == nullptr || sim_->now() >= end || sim_->violation()) return false;
    sim_->RunFor(gap);
  }
  return true;
}

std::optional<mqtt::Packet> Caller::AwaitType(PacketType type) {
  std::optional<mqtt::Packet> found;
  RunUntil([&] {
    while (!found) {
      packet_ = received_;
      mqtt::Decoded decoded = mqtt::Decode(packet_, version_, mqtt::Sender::kServer);
      // A broker that lacks MQTT 5 refuses it in the only form that it knows.
      if (decoded.fault) decoded = mqtt::Decode(packet_, Version::k311, mqtt::Sender::kServer);
      // A faulty property must not pass for a lack of MQTT 5, or the search would never meet it.
      if (const size_t size = decoded.fault ? SizeOfAcceptance(packet_) : 0; size != 0) {
        decoded = {.packet = mqtt::Connack{}};
        decoded.complete = true;
        decoded.size = static_cast<uint32_t>(size);
      }
      if (!decoded.complete) return false;
      received_.erase(0, decoded.size);
      if (TypeOf(decoded.packet) == type) found = decoded.packet;
    }
    return true;
  });
  return found;
}

}  // namespace dejanet::swarm

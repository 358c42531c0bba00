#include "dejanet/scenarios/mqtt_topology.h"

#include <utility>
#include <variant>

#include "dejanet/core/mqtt/codec.h"

namespace dejanet {

void MqttTopology::Join(std::vector<std::string> names) {
  JoinedBroker& joined = joined_.emplace_back(*sim_, *environment_, std::move(names));
  sim_->OnSettling([&joined] { joined.AwaitRecovery(); });
}

bool MqttTopology::AddBroker(const Node& node, const BrokerPromise& promise,
                             const std::vector<uint16_t>& ports) {
  for (JoinedBroker& joined : joined_) {
    if (!joined.IsNamed(node.name())) continue;
    joined.Add(node, promise, ports);
    return true;
  }
  return false;
}

JoinedBroker* MqttTopology::JoinedBrokerOf(NodeIndex node) {
  for (JoinedBroker& joined : joined_) {
    if (joined.Has(node)) return &joined;
  }
  return nullptr;
}

template <class Teller>
void MqttTopology::TellMonitors(NodeIndex node, Teller tell) {
  tell(nodes_->monitor(), nodes_->At(node, environment_->ClockOf(node)));
  if (JoinedBroker* joined = JoinedBrokerOf(node)) tell(joined->monitor(), joined->At());
}

void MqttTopology::SetRunning(NodeIndex node, bool running) {
  if (JoinedBroker* joined = JoinedBrokerOf(node)) joined->SetRunning(node, running);
  if (running) bridges_.Restarted(node);
}

void MqttTopology::OnEvent(const TraceEvent& event) {
  for (JoinedBroker& joined : joined_) joined.OnEvent(event);
  if (event.kind == TraceEvent::Kind::kConnect) return OnConnect(event);
  bridges_.OnEvent(event);
  const auto inflow = event.initiator ? inflows_.find(event.stream) : inflows_.end();
  if (inflow != inflows_.end()) Follow(event, inflow->second);
}

void MqttTopology::OnFaultyFrame(const TraceEvent& event, const char* cause) {
  for (JoinedBroker& joined : joined_) joined.OnFaultyFrame(event, cause);
}

void MqttTopology::OnConnect(const TraceEvent& event) {
  inflows_.erase(event.stream);
  const JoinedBroker* joined = JoinedBrokerOf(event.node);
  if (!nodes_->IsBroker(event.node) || event.peer == event.node ||
      !nodes_->IsBrokerOn(event.peer, static_cast<uint16_t>(event.value)) ||
      (joined != nullptr && joined->Has(event.peer))) {
    return;
  }
  bridges_.Admit(event, std::string(sim_->node(event.node).name()));
  inflows_[event.stream] = {};
  TellMonitors(event.node,
               [](MqttMonitor& monitor, const Moment& at) { monitor.ExpectOtherSources(at); });
}

// A message that went out over one bridge may come back over another.
void MqttTopology::Follow(const TraceEvent& event, Inflow& inflow) {
  using Kind = TraceEvent::Kind;
  inflow.tapped |= event.kind == Kind::kTapped;
  if (event.kind != (inflow.tapped ? Kind::kPlainRead : Kind::kRead)) return;
  const auto on_packet = [&](mqtt::PacketType /*type*/, std::string_view packet) {
    // Read in the wrong version, it names a message that nobody has.
    for (const mqtt::Version version : {mqtt::Version::k311, mqtt::Version::k5}) {
      const mqtt::Decoded decoded = mqtt::Decode(packet, version, mqtt::Sender::kServer);
      const auto* publish = std::get_if<mqtt::Publish>(&decoded.packet);
      if (!decoded.complete || publish == nullptr) continue;
      TellMonitors(event.node, [&](MqttMonitor& monitor, const Moment& at) {
        monitor.ArrivedOtherwise(at, {publish->topic, publish->payload});
      });
    }
  };
  inflow.framer.Feed(event.bytes, mqtt::SetOf(mqtt::PacketType::kPublish), on_packet);
}

void MqttTopology::JudgeEnd(bool cut_off) {
  for (JoinedBroker& joined : joined_) joined.JudgeEnd(cut_off);
  bridges_.CutOff();
}

}  // namespace dejanet

#include "dejanet/scenarios/file/wire_client.h"

#include <variant>

#include "dejanet/core/mqtt/codec.h"

namespace dejanet::scenario {

WireClient::WireClient(FleetClient client) : client_(client) {
  node().sim().trace().Observe(*this);
}

void WireClient::Changed() const {
  if (on_change_) on_change_();
}

void WireClient::OnTrace(Time /*now*/, const TraceEvent& event) {
  using enum TraceEvent::Kind;
  using Type = mqtt::PacketType;
  if (event.node != node().index() || !event.initiator || event.peer == event.node) return;
  if (event.kind == kConnect) {
    streams_[event.stream] = {};
    ++stats_.attempts;
    return Changed();
  }
  Stream& stream = streams_[event.stream];
  stream.tapped |= event.kind == kTapped;
  const bool ends = event.kind == kBroken || event.kind == kClose || event.kind == kLostSight;
  if (ends && connected_on_ == event.stream) {
    connected_on_.reset();
    Changed();
  }
  const bool sent = event.kind == (stream.tapped ? kPlainWrite : kWrite);
  if (!sent && event.kind != (stream.tapped ? kPlainRead : kRead)) return;
  (sent ? stream.out : stream.in)
      .framer.Feed(event.bytes,
                   mqtt::SetOf(Type::kConnect, Type::kConnack, Type::kPublish, Type::kPubrel),
                   [&](mqtt::PacketType /*type*/, std::string_view packet) {
                     OnPacket(event.stream, sent, packet);
                   });
}

void WireClient::OnPacket(uint32_t stream, bool sent, std::string_view bytes) {
  Stream& own = streams_[stream];
  const mqtt::Decoded decoded =
      mqtt::Decode(bytes, own.version, sent ? mqtt::Sender::kClient : mqtt::Sender::kServer);
  if (!decoded.complete) return;
  const mqtt::Packet& packet = decoded.packet;
  if (const auto* connect = std::get_if<mqtt::Connect>(&packet)) own.version = connect->version;
  if (const auto* publish = std::get_if<mqtt::Publish>(&packet)) {
    OnPublish(*publish, sent, sent ? own.out : own.in);
  }
  if (const auto* pubrel = std::get_if<mqtt::Pubrel>(&packet); pubrel != nullptr && !sent) {
    unreleased_.erase(pubrel->packet_id);
  }
  const auto* connack = std::get_if<mqtt::Connack>(&packet);
  if (connack == nullptr || IsFailure(connack->reason)) return;
  if (!connack->session_present) unreleased_.clear();
  connected_on_ = stream;
  ++stats_.connections;
  Changed();
}

void WireClient::OnPublish(mqtt::Publish publish, bool sent, Direction& direction) {
  if (const auto alias = publish.properties.Number(mqtt::PropertyId::kTopicAlias)) {
    std::string& topic = direction.aliases[*alias];
    if (!publish.topic.empty()) topic = publish.topic;
    publish.topic = topic;
  }
  if (!sent && publish.qos == Qos::kExactlyOnce && !unreleased_.insert(publish.packet_id).second)
    return;
  ++(sent ? stats_.published : stats_.received);
  for (const MessageCallback& callback : sent ? on_sent_ : on_received_) callback(publish);
}

}  // namespace dejanet::scenario

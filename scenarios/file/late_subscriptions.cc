#include "dejanet/scenarios/file/late_subscriptions.h"

#include <algorithm>
#include <functional>
#include <set>
#include <variant>

#include "dejanet/core/mqtt/topic.h"
#include "dejanet/sim/fault.h"

namespace dejanet::scenario {
namespace {

using mqtt::PacketType;
using Kind = TraceEvent::Kind;

bool CanDelay(Fault fault) { return fault != Fault::kTickWrap && fault != Fault::kDrift; }

bool Covers(std::string_view filter, std::string_view topic) {
  const std::optional<mqtt::SharedFilter> shared = mqtt::SplitSharedFilter(filter);
  return mqtt::Matches(shared ? shared->filter : filter, topic);
}

}  // namespace

void LateSubscriptions::Watch(NodeIndex client, size_t filters) {
  if (subscribers_.empty()) trace_->Watch(*this);
  subscribers_[client].filters_to_come = filters;
  filters_to_come_ += filters;
}

void LateSubscriptions::Started(NodeIndex client) {
  std::optional<Place>& started = subscribers_.at(client).started;
  if (!started) started = log_.size();
}

void LateSubscriptions::OnTrace(Time /*now*/, const TraceEvent& event) {
  if (filters_to_come_ > 0) Follow(event);
}

// Apart, so that the rest of the run pays for no more than the test above.
[[gnu::noinline]] void LateSubscriptions::Follow(const TraceEvent& event) {
  if (event.kind == Kind::kFault) return OnFault(event);
  if (event.initiator) return;
  if (event.kind == Kind::kAccept) {
    if (event.stream >= ends_.size()) ends_.resize(event.stream + size_t{1});
    ends_[event.stream] = {};
  }
  if (event.stream >= ends_.size()) return;
  End& end = ends_[event.stream];
  end.tapped |= event.kind == Kind::kTapped;
  if (event.kind != (end.tapped ? Kind::kPlainRead : Kind::kRead)) return;
  // Every PUBLISH, since one before the first fault may set an alias.
  constexpr uint32_t kWanted = mqtt::SetOf(PacketType::kConnect) |
                               mqtt::SetOf(PacketType::kSubscribe) |
                               mqtt::SetOf(PacketType::kPublish);
  end.framer.Feed(event.bytes, kWanted, [&](PacketType /*type*/, std::string_view packet) {
    if (!packet.empty()) OnPacket(event, end, packet);
  });
}

void LateSubscriptions::OnFault(const TraceEvent& event) {
  if (!CanDelay(static_cast<Fault>(event.value))) return;
  if (event.peer == kNoNode) {
    node_faults_.try_emplace(event.node, log_.size());
    return;
  }
  link_faults_.try_emplace(event.node, log_.size());
  link_faults_.try_emplace(event.peer, log_.size());
}

void LateSubscriptions::OnPacket(const TraceEvent& event, End& end, std::string_view packet) {
  const mqtt::Decoded decoded = mqtt::Decode(packet, end.version, mqtt::Sender::kClient);
  if (decoded.fault) return;
  if (const auto* connect = std::get_if<mqtt::Connect>(&decoded.packet)) {
    end.version = connect->version;
  } else if (const auto* publish = std::get_if<mqtt::Publish>(&decoded.packet)) {
    OnPublish(event.node, end, *publish);
  } else if (const auto* subscribe = std::get_if<mqtt::Subscribe>(&decoded.packet)) {
    OnSubscribe(event, *subscribe);
  }
}

void LateSubscriptions::OnPublish(NodeIndex broker, End& end, const mqtt::Publish& publish) {
  std::string_view topic = publish.topic;
  if (const auto alias = publish.properties.Number(mqtt::PropertyId::kTopicAlias)) {
    std::string& known = end.aliases[*alias];
    if (!topic.empty()) known = topic;
    topic = known;
  }
  if (topic.empty() || (node_faults_.empty() && link_faults_.empty())) return;
  const std::hash<std::string_view> hash;
  log_.push_back({broker, std::string(topic), Mix(hash(topic), hash(publish.payload)), publish.dup,
                  publish.retain && !publish.payload.empty()});
}

void LateSubscriptions::OnSubscribe(const TraceEvent& event, const mqtt::Subscribe& subscribe) {
  const auto found = subscribers_.find(event.peer);
  if (found == subscribers_.end()) return;
  Subscriber& subscriber = found->second;
  subscriber.broker = event.node;
  for (const mqtt::Subscription& each : subscribe.subscriptions) {
    if (subscriber.filters_to_come == 0 || subscriber.arrivals.contains(each.filter)) continue;
    subscriber.arrivals.emplace(each.filter, log_.size());
    --subscriber.filters_to_come;
    --filters_to_come_;
  }
}

// A fault between the broker and some other client holds up nothing of this one's.
LateSubscriptions::Place LateSubscriptions::FirstFault(NodeIndex client, NodeIndex broker) const {
  const auto first = [this](const std::map<NodeIndex, Place>& faults, NodeIndex node) {
    const auto found = faults.find(node);
    return found == faults.end() ? log_.size() : found->second;
  };
  return std::min(
      {first(node_faults_, client), first(link_faults_, client), first(node_faults_, broker)});
}

uint64_t LateSubscriptions::MissedBy(NodeIndex client) const {
  const Subscriber& subscriber = subscribers_.at(client);
  Place end = 0;
  for (const auto& [filter, arrival] : subscriber.arrivals) end = std::max(end, arrival);
  uint64_t missed = 0;
  std::set<uint64_t> seen;
  std::set<std::string_view> retained_topics;
  for (Place place =
           std::max(subscriber.started.value_or(end), FirstFault(client, subscriber.broker));
       place < end; ++place) {
    const Message& message = log_[place];
    bool too_early = false;
    bool in_time = false;
    for (const auto& [filter, arrival] : subscriber.arrivals) {
      if (!Covers(filter, message.topic)) continue;
      too_early |= place < arrival;
      in_time |= place >= arrival;
    }
    if (message.broker != subscriber.broker || !too_early || in_time) continue;
    if (!seen.insert(message.identity).second && message.resent) continue;
    // One of a topic's retained messages comes with the subscription.
    if (!message.retained || !retained_topics.insert(message.topic).second) ++missed;
  }
  return missed;
}

}  // namespace dejanet::scenario

#include "dejanet/scenarios/mqtt_census.h"

#include <algorithm>
#include <optional>
#include <variant>

#include "dejanet/core/mqtt/codec.h"
#include "dejanet/core/mqtt/topic.h"
#include "dejanet/os/text.h"
#include "dejanet/scenarios/mqtt_protocol.h"

namespace dejanet {
namespace {

using mqtt::PacketType;
using Excuse = Gap::Excuse;
using Kind = TraceEvent::Kind;

constexpr Name kConnects = "mqtt-connects";
constexpr Name kReceives = "mqtt-receives";

// "sensor-" for sensor-7, and empty for a node of no group.
std::string_view GroupOf(std::string_view name) {
  const std::string_view stem = name.substr(0, name.find_last_not_of("0123456789") + 1);
  return stem.ends_with('-') && stem != name ? stem : std::string_view();
}

}  // namespace

// The reasons for which a subscriber in a sound scenario may be sent nothing.
class MqttCensus::Excuses {
 public:
  explicit Excuses(const MqttCensus& census) : census_(&census) {
    for (const Party& party : census.parties_) {
      if (!party.received) continue;
      if (const std::string_view group = GroupOf(party.name.text()); !group.empty())
        served_groups_.insert(group);
      for (const std::string& filter : party.filters) {
        if (mqtt::IsSharedFilter(filter)) served_shares_.insert(filter);
      }
    }
  }

  // The end of a sentence, or empty if there is none.
  std::string_view For(const Party& party) const {
    for (const std::string& filter : party.filters) {
      if (served_shares_.contains(filter)) return "; others that share the subscription were";
      if (AwaitsAWill(filter)) return "; it may be waiting for a will";
    }
    if (served_groups_.contains(GroupOf(party.name.text()))) return "; others of its group were";
    // A device listens for commands, whether or not this scenario is about them.
    if (party.role == Role::kFreeClient && party.published && census_->delivered_ > 0)
      return "; only its publishing was tested";
    return {};
  }

 private:
  bool AwaitsAWill(std::string_view filter) const {
    if (const auto shared = mqtt::SplitSharedFilter(filter)) filter = shared->filter;
    const auto& topics = census_->will_topics_;
    if (!mqtt::HasWildcard(filter)) return topics.contains(filter);
    std::string_view stem = filter.substr(0, filter.find_first_of("+#"));
    if (!stem.empty()) stem.remove_suffix(1);  // "a/#" matches "a".
    for (auto topic = topics.lower_bound(stem); topic != topics.end() && topic->starts_with(stem);
         ++topic) {
      if (mqtt::Matches(filter, *topic)) return true;
    }
    return false;
  }

  const MqttCensus* census_;
  std::set<std::string_view> served_groups_;
  std::set<std::string_view> served_shares_;
};

MqttCensus::Party& MqttCensus::PartyAt(NodeIndex node) {
  if (node >= parties_.size()) parties_.resize(node + size_t{1});
  return parties_[node];
}

void MqttCensus::Add(NodeIndex node, Name name, Role role) {
  Party& party = PartyAt(node);
  party.name = name;
  party.role = role;
}

void MqttCensus::Reach(const End& end, Progress progress) {
  Party& party = PartyAt(end.node);
  party.progress = std::max(party.progress, progress);
}

void MqttCensus::OnOpening(const TraceEvent& event, bool judged) {
  if (event.stream >= streams_.size()) streams_.resize(event.stream + size_t{1});
  Stream& stream = streams_[event.stream];
  if (event.initiator) stream = {};
  End& end = event.initiator ? stream.client : stream.broker;
  end = {.node = event.node, .stage = judged ? End::Stage::kBeforeConnect : End::Stage::kIgnored};
  if (judged) Reach(end, Progress::kOpened);
}

void MqttCensus::OnBytes(const TraceEvent& event, Stream& stream, End& end) {
  end.tapped |= event.kind == Kind::kTapped;
  if (end.tapped && (event.kind == Kind::kRead || event.kind == Kind::kWrite)) return;
  if (event.initiator == (event.kind == Kind::kWrite || event.kind == Kind::kPlainWrite)) {
    constexpr uint32_t kWanted =
        mqtt::SetOf(PacketType::kConnect) | mqtt::SetOf(PacketType::kSubscribe);
    end.to_broker.Feed(event.bytes, kWanted, [&](PacketType type, std::string_view packet) {
      OnClientPacket(stream, end, type, packet);
    });
  } else {
    end.to_client.Feed(event.bytes, mqtt::SetOf(PacketType::kConnack),
                       [&](PacketType type, std::string_view packet) {
                         OnBrokerPacket(stream, end, type, packet);
                       });
  }
}

inline void MqttCensus::OnClientPacket(Stream& stream, End& end, PacketType type,
                                       std::string_view packet) {
  if (end.stage == End::Stage::kBeforeConnect) return OnConnect(stream, end, packet);
  const bool at_client = &end == &stream.client;
  const bool counts = at_client || stream.client.stage != End::Stage::kReadable;
  if (end.stage != End::Stage::kReadable || !counts) return;
  if (type == PacketType::kSubscribe && at_client) return OnSubscribe(stream, packet);
  if (type != PacketType::kPublish) return;
  ++published_;
  if (at_client && !end.published) end.published = parties_[end.node].published = true;
}

inline void MqttCensus::OnBrokerPacket(Stream& stream, End& end, PacketType type,
                                       std::string_view packet) {
  if (end.stage != End::Stage::kReadable) return;
  if (type == PacketType::kConnack) return OnConnack(stream, end, packet);
  if (type != PacketType::kPublish) return;
  ++delivered_;
  if (&end == &stream.client && !end.received) end.received = parties_[end.node].received = true;
}

void MqttCensus::OnConnect(Stream& stream, End& end, std::string_view packet) {
  const mqtt::Decoded decoded = mqtt::Decode(packet, mqtt::Version::k5, mqtt::Sender::kClient);
  const auto* connect = std::get_if<mqtt::Connect>(&decoded.packet);
  if (decoded.fault || connect == nullptr) {
    end.stage = End::Stage::kIgnored;
    return Reach(end, Progress::kUnreadable);
  }
  end.stage = End::Stage::kReadable;
  stream.version = connect->version;
  Reach(end, Progress::kAsked);
  if (connect->will && !will_topics_.contains(connect->will->topic))
    will_topics_.emplace(connect->will->topic);
}

// Either end may see it, since a client need not wait for it and a broker may be unreadable.
void MqttCensus::OnConnack(Stream& stream, End& end, std::string_view packet) {
  if (stream.accepted) return;
  const mqtt::Decoded decoded = mqtt::Decode(packet, stream.version, mqtt::Sender::kServer);
  const auto* connack = std::get_if<mqtt::Connack>(&decoded.packet);
  stream.accepted = !decoded.fault && connack != nullptr && !mqtt::IsFailure(connack->reason);
  const Progress progress = stream.accepted ? Progress::kAccepted : Progress::kRefused;
  connections_ += stream.accepted ? 1 : 0;
  Reach(end, progress);
  if (stream.client.stage != End::Stage::kReadable) return;
  Reach(stream.client, progress);
  stream.broker.stage = End::Stage::kIgnored;  // It has nothing more to add.
}

void MqttCensus::OnSubscribe(const Stream& stream, std::string_view packet) {
  Party& party = parties_[stream.client.node];
  if (party.received || clients_drawn_) return;
  const mqtt::Decoded decoded = mqtt::Decode(packet, stream.version, mqtt::Sender::kClient);
  const auto* subscribe = std::get_if<mqtt::Subscribe>(&decoded.packet);
  if (decoded.fault || subscribe == nullptr) return;
  for (const mqtt::Subscription& each : subscribe->subscriptions)
    party.filters.emplace(each.filter);
}

void MqttCensus::ReportConnection(const Party& party, Coverage& coverage) const {
  if (party.progress == Progress::kAccepted) return coverage.Met(kConnects, party.name);
  // In the order of Progress.
  constexpr std::array kOfBroker = {
      "no client reached it",
      "it read no CONNECT",
      "it read nothing that could be seen as MQTT 3.1.1 or 5",
      "it answered no CONNECT",
      "it refused every client",
  };
  constexpr std::array kOfClient = {
      "it never tried to connect to its broker's port",
      "it tried to connect, but sent no CONNECT",
      "it sent nothing that could be seen as MQTT 3.1.1 or 5",
      "its CONNECT was never answered",
      "its broker refused it",
  };
  const auto& causes = party.role == Role::kBroker ? kOfBroker : kOfClient;
  Excuse excuse = clients_drawn_ ? Excuse::kLuck : Excuse::kWorkload;
  if (party.role == Role::kFreeClient && party.progress == Progress::kNone) excuse = Excuse::kNone;
  coverage.Missed(
      kConnects, party.name,
      std::string("was never judged: ") + causes.at(static_cast<size_t>(party.progress)), excuse);
}

void MqttCensus::Report(Coverage& coverage, bool had_faults) const {
  coverage.Count(kConnectionsCount, connections_);
  coverage.Count(kPublishedCount, published_);
  coverage.Count(kDeliveredCount, delivered_);
  std::optional<Excuses> excuses;  // Seldom needed.
  for (const Party& party : parties_) {
    if (party.role == Role::kNone || party.bystander) continue;
    if (clients_drawn_ && party.role == Role::kDrivenClient) continue;
    ReportConnection(party, coverage);
    if (party.received) coverage.Met(kReceives, party.name);
    if (party.received || party.filters.empty() || party.progress != Progress::kAccepted) continue;
    if (!excuses) excuses.emplace(*this);
    const std::string_view innocent = excuses->For(party);
    std::string reason = "subscribed to " + Quote(*party.filters.begin());
    if (party.filters.size() > 1) reason += " and " + Counted(party.filters.size() - 1, "other");
    reason.append(", but was never sent a message").append(innocent);
    const Excuse otherwise = had_faults ? Excuse::kLuck : Excuse::kWorkload;
    coverage.Missed(kReceives, party.name, reason,
                    innocent.empty() ? otherwise : Excuse::kHarmless);
  }
}

}  // namespace dejanet

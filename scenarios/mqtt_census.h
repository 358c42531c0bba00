// Says what the MQTT in a run amounted to: how much of it there was, whether each judged node ever
// had a connection that could be judged, and whether each subscriber was ever sent a message. It
// reads trace events and breaks no rule. For a message it costs a look at the fixed header.

#ifndef DEJANET_SCENARIOS_MQTT_CENSUS_H_
#define DEJANET_SCENARIOS_MQTT_CENSUS_H_

#include <array>
#include <cstdint>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "dejanet/core/mqtt/types.h"
#include "dejanet/scenarios/mqtt_framer.h"
#include "dejanet/sim/coverage.h"
#include "dejanet/sim/name.h"
#include "dejanet/sim/prefetch.h"
#include "dejanet/sim/trace.h"

namespace dejanet {

class MqttCensus {
 public:
  enum class Role : uint8_t {
    kNone,
    kBroker,
    kDrivenClient,  // The scenario tells it what to do.
    kFreeClient,    // It starts, publishes and subscribes of its own accord.
  };

  // The name's text must outlive the census.
  void Add(NodeIndex node, Name name, Role role);
  void AddBystander(NodeIndex node) { PartyAt(node).bystander = true; }
  void set_clients_drawn() { clients_drawn_ = true; }

  // For each kConnect and kAccept. `judged` says that this end is a judged node's, on its port.
  void OnOpening(const TraceEvent& event, bool judged);
  void Prefetch(uint32_t stream, bool initiator) const {
    if (stream >= streams_.size()) return;
    PrefetchObject(initiator ? streams_[stream].client : streams_[stream].broker);
  }
  // For every event but an opening.
  void OnEvent(const TraceEvent& event) {
    using enum TraceEvent::Kind;
    const bool is_of_bytes = event.kind == kRead || event.kind == kWrite ||
                             event.kind == kPlainRead || event.kind == kPlainWrite ||
                             event.kind == kTapped;
    if (!is_of_bytes || event.stream >= streams_.size()) return;
    Stream& stream = streams_[event.stream];
    End& end = event.initiator ? stream.client : stream.broker;
    if (end.stage != End::Stage::kIgnored) OnBytes(event, stream, end);
  }

  // `had_faults` says that any fault struck in the run.
  void Report(Coverage& coverage, bool had_faults) const;

 private:
  // The furthest that any of a node's connections came.
  enum class Progress : uint8_t { kNone, kOpened, kUnreadable, kAsked, kRefused, kAccepted };
  struct Party {
    Name name;
    Role role = Role::kNone;
    Progress progress = Progress::kNone;
    bool bystander = false;
    bool published = false;
    bool received = false;
    std::set<std::string> filters;  // Those that it asked for before its first message.
  };
  struct End {
    enum class Stage : uint8_t { kIgnored, kBeforeConnect, kReadable };

    MqttFramer to_broker;
    MqttFramer to_client;
    NodeIndex node = kNoNode;
    Stage stage = Stage::kIgnored;
    bool tapped = false;
    // Spare a message the way to its Party.
    bool published = false;
    bool received = false;
  };
  // Its messages are counted at the client's end if that is readable, and otherwise the broker's.
  struct Stream {
    End client;
    End broker;
    mqtt::Version version = mqtt::Version::k5;
    bool accepted = false;
  };
  class Excuses;

  Party& PartyAt(NodeIndex node);
  void Reach(const End& end, Progress progress);
  void OnBytes(const TraceEvent& event, Stream& stream, End& end);
  void OnClientPacket(Stream& stream, End& end, mqtt::PacketType type, std::string_view packet);
  void OnBrokerPacket(Stream& stream, End& end, mqtt::PacketType type, std::string_view packet);
  void OnConnect(Stream& stream, End& end, std::string_view packet);
  void OnConnack(Stream& stream, End& end, std::string_view packet);
  void OnSubscribe(const Stream& stream, std::string_view packet);
  void ReportConnection(const Party& party, Coverage& coverage) const;

  std::vector<Party> parties_;  // By node.
  std::vector<Stream> streams_;
  std::set<std::string, std::less<>> will_topics_;
  uint64_t connections_ = 0;
  uint64_t published_ = 0;
  uint64_t delivered_ = 0;
  bool clients_drawn_ = false;
};

}  // namespace dejanet

#endif  // DEJANET_SCENARIOS_MQTT_CENSUS_H_

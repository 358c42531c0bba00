// Counts the messages that a client could not get because a fault held up its first SUBSCRIBE. It
// reads the brokers' ends of all streams, and only until every watched filter has arrived.

#ifndef DEJANET_SCENARIOS_FILE_LATE_SUBSCRIPTIONS_H_
#define DEJANET_SCENARIOS_FILE_LATE_SUBSCRIPTIONS_H_

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "dejanet/core/mqtt/codec.h"
#include "dejanet/scenarios/mqtt_framer.h"
#include "dejanet/sim/trace.h"

namespace dejanet::scenario {

class LateSubscriptions final : private TraceObserver {
 public:
  explicit LateSubscriptions(Trace& trace) : trace_(&trace) {}

  // Call it at time zero. `filters` is how many different ones the client will ask for.
  void Watch(NodeIndex client, size_t filters);
  void Started(NodeIndex client);

  // Messages that match a filter, and that the broker read before that filter but after both the
  // client's start and a fault of the client or the broker. What is still retained is not missed.
  uint64_t MissedBy(NodeIndex client) const;

 private:
  // Moments are told by the length of `log_`.
  using Place = size_t;
  struct Message {
    NodeIndex broker = kNoNode;
    std::string topic;
    uint64_t identity = 0;
    bool resent = false;
    bool retained = false;
  };
  struct Subscriber {
    size_t filters_to_come = 0;
    NodeIndex broker = kNoNode;
    std::optional<Place> started;
    std::map<std::string, Place, std::less<>> arrivals;  // By filter.
  };
  struct End {
    MqttFramer framer;
    mqtt::Version version = mqtt::Version::k5;
    bool tapped = false;
    std::map<uint32_t, std::string> aliases;
  };

  void OnTrace(Time now, const TraceEvent& event) override;
  void Follow(const TraceEvent& event);
  void OnFault(const TraceEvent& event);
  void OnPacket(const TraceEvent& event, End& end, std::string_view packet);
  void OnPublish(NodeIndex broker, End& end, const mqtt::Publish& publish);
  void OnSubscribe(const TraceEvent& event, const mqtt::Subscribe& subscribe);
  Place FirstFault(NodeIndex client, NodeIndex broker) const;

  Trace* trace_;
  std::map<NodeIndex, Subscriber> subscribers_;
  size_t filters_to_come_ = 0;
  std::vector<End> ends_;                   // By stream.
  std::map<NodeIndex, Place> node_faults_;  // The first of the node as a whole.
  std::map<NodeIndex, Place> link_faults_;  // The first between it and one peer.
  std::vector<Message> log_;                // From the first fault on.
};

}  // namespace dejanet::scenario

#endif  // DEJANET_SCENARIOS_FILE_LATE_SUBSCRIPTIONS_H_

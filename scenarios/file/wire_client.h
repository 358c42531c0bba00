// What a client of any kind is seen to do, from its packets alone. Expectations rest on this where
// the client does not report.

#ifndef DEJANET_SCENARIOS_FILE_WIRE_CLIENT_H_
#define DEJANET_SCENARIOS_FILE_WIRE_CLIENT_H_

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "dejanet/core/mqtt/packet.h"
#include "dejanet/scenarios/fleet.h"
#include "dejanet/scenarios/mqtt_framer.h"

namespace dejanet::scenario {

class WireClient final : private TraceObserver {
 public:
  using MessageCallback = std::function<void(const mqtt::Publish&)>;

  explicit WireClient(FleetClient client);
  WireClient(const WireClient&) = delete;
  WireClient& operator=(const WireClient&) = delete;
  ~WireClient() = default;

  Node& node() const { return client_.node(); }
  bool started() const { return client_.subject().started(); }
  bool connected() const { return connected_on_.has_value(); }
  const ClientStats& stats() const { return stats_; }

  // As FleetClient::OnStateChange().
  void OnStateChange(std::function<void()> callback) { on_change_ = std::move(callback); }
  // For each PUBLISH that it writes, resends included.
  void OnSent(MessageCallback callback) { on_sent_.push_back(std::move(callback)); }
  // For each that it reads, but for a repeat at QoS 2, which it must not pass on.
  void OnReceived(MessageCallback callback) { on_received_.push_back(std::move(callback)); }

 private:
  struct Direction {
    MqttFramer framer;
    std::map<uint32_t, std::string> aliases;
  };
  struct Stream {
    Direction out;
    Direction in;
    mqtt::Version version = mqtt::Version::k5;
    bool tapped = false;
  };

  void OnTrace(Time now, const TraceEvent& event) override;
  void OnPacket(uint32_t stream, bool sent, std::string_view bytes);
  void OnPublish(mqtt::Publish publish, bool sent, Direction& direction);
  void Changed() const;

  FleetClient client_;
  ClientStats stats_;
  std::map<uint32_t, Stream> streams_;
  std::optional<uint32_t> connected_on_;
  std::set<uint16_t> unreleased_;
  std::function<void()> on_change_;
  std::vector<MessageCallback> on_sent_;
  std::vector<MessageCallback> on_received_;
};

}  // namespace dejanet::scenario

#endif  // DEJANET_SCENARIOS_FILE_WIRE_CLIENT_H_

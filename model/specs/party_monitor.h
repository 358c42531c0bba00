// The monitor of one party (mqtt_party.h), as a part of a state of its own. A monitor tells apart
// several times as many situations as the machine that it judges, and different calls of a machine
// often look alike to it. So each is run far less often apart than the pair would be together.

#ifndef DEJANET_MODEL_SPECS_PARTY_MONITOR_H_
#define DEJANET_MODEL_SPECS_PARTY_MONITOR_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "dejanet/core/broker/settings.h"
#include "dejanet/core/client/client_machine.h"
#include "dejanet/model/explore/encoder.h"
#include "dejanet/model/monitors/mqtt_monitor.h"
#include "dejanet/model/specs/judged.h"
#include "dejanet/model/specs/reporter.h"

namespace dejanet::specs {

// All the settings that a broker may have in one search. They are known by their indexes.
using SettingsList = std::shared_ptr<const std::vector<mqtt::BrokerSettings>>;

// The calls of MqttMonitor, as data.
namespace observed {

enum class Event : uint8_t {
  kStarted,
  kStopped,
  kStalled,
  kCrashed,
  kAttemptStarted,
  kAttemptFailed,
  kSettled,
};

struct Configured {
  size_t settings;
};

struct Traffic {
  enum Kind : uint8_t { kOpened, kRead, kWrote, kClosedByParty, kClosedByPeer };

  void Encode(explore::Encoder& out) const { out.Add(kind, connection, bytes); }

  Kind kind;
  uint32_t connection;
  std::string bytes;
};

struct Message {
  explicit Message(const MessageView& view)
      : topic(view.topic), payload(view.payload), qos(view.qos), properties(view.properties) {}
  MessageView view() const {
    return {.topic = topic, .payload = payload, .qos = qos, .properties = properties};
  }
  void Encode(explore::Encoder& out) const {
    out.Add(topic, payload, qos, properties.has_value(), properties.value_or(""));
  }

  std::string topic;
  std::string payload;
  uint8_t qos;
  std::optional<std::string> properties;
};

struct Reported {
  void Encode(explore::Encoder& out) const { out.Add(kind, message); }

  MessageReport::Kind kind;
  Message message;
};

struct Dropped {
  void Encode(explore::Encoder& out) const { out.Add(client_id, message, queue_full); }

  std::string client_id;
  Message message;
  bool queue_full;
};

}  // namespace observed

// A Duration is time that passes.
using Observation = std::variant<Duration, observed::Event, observed::Configured, observed::Traffic,
                                 observed::Reported, observed::Dropped>;
using Observations = std::vector<Observation>;

class PartyMonitor {
 public:
  // For a broker, whose first observation is Configured.
  explicit PartyMonitor(SettingsList settings) : settings_(std::move(settings)) {}
  // For a client, which has yet to start.
  PartyMonitor(const char* name, const mqtt::ClientOptions& options, Durability durability);

  Judged Observe(const Observations& observations);
  void Encode(explore::Encoder& out) const { EncodeAt(now_, out, monitor_); }

 private:
  void Observe(const Moment& at, Duration duration);
  void Observe(const Moment& at, observed::Event event);
  void Observe(const Moment& at, observed::Configured configured);
  void Observe(const Moment& at, const observed::Traffic& traffic);
  void Observe(const Moment& at, const observed::Reported& reported);
  void Observe(const Moment& at, const observed::Dropped& dropped);

  SettingsList settings_;
  Time now_;
  MqttMonitor monitor_;
};

}  // namespace dejanet::specs

#endif  // DEJANET_MODEL_SPECS_PARTY_MONITOR_H_

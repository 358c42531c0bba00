// Every numbered statement of MQTT 5 and 3.1.1, with the rule that judges it or the reason why none
// does. It speaks of somebody else's broker or client under the general search.

#ifndef DEJANET_MODEL_MONITORS_MQTT_STATEMENTS_H_
#define DEJANET_MODEL_MONITORS_MQTT_STATEMENTS_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "dejanet/core/mqtt/types.h"

namespace dejanet {

struct Judgement {
  enum class Extent : uint8_t {
    kJudged,  // The search provokes it, and a test shows the rule firing.
    kPartly,
    kMissing,
    kUnobservable,
    kNotApplicable,
  };

  Extent extent = Extent::kNotApplicable;
  std::string_view rule;    // If there is one.
  std::string_view reason;  // Why it is not judged, or not wholly.
};

struct MqttStatement {
  mqtt::Version version;
  std::string id;  // As in "MQTT-3.1.2-8".
  Judgement broker;
  Judgement client;
};

// In the order of the standards, MQTT 5 first.
std::vector<MqttStatement> MqttStatements();

std::string_view NameOf(Judgement::Extent extent);

// "3.1.2-4,6 3.1.4-4" gives MQTT-3.1.2-4, MQTT-3.1.2-6 and MQTT-3.1.4-4.
std::vector<std::string> StatementsIn(std::string_view list);

}  // namespace dejanet

#endif  // DEJANET_MODEL_MONITORS_MQTT_STATEMENTS_H_

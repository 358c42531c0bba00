// Where a check sends what it finds about one party, and when by that party's clock.

#ifndef DEJANET_MODEL_MONITORS_MQTT_REPORT_H_
#define DEJANET_MODEL_MONITORS_MQTT_REPORT_H_

#include <algorithm>
#include <chrono>
#include <concepts>
#include <string>
#include <string_view>

#include "dejanet/core/base/state_encoder.h"
#include "dejanet/core/base/time.h"
#include "dejanet/core/mqtt/types.h"
#include "dejanet/model/monitors/rule.h"

namespace dejanet::shadow {

// A port's clock may tick in milliseconds.
inline constexpr Duration kTick = std::chrono::milliseconds(1);

// For an encoding: a deadline that has passed is the same however long ago that was.
inline Time Clamped(Time deadline, const StateEncoder& out) {
  return std::max(deadline, out.now() - Duration(1));
}

// A rule whose statements are numbered apart in the two versions. As a Rule it cites MQTT 5.
class MqttRule : public Rule {
 public:
  constexpr MqttRule(std::string_view id, std::string_view in_5, std::string_view in_311,
                     std::string_view demand)
      : Rule{id, in_5, demand}, in_311_(in_311) {}

  constexpr Rule In(mqtt::Version version) const {
    return {name, version == mqtt::Version::k5 ? statement : in_311_, summary, variant};
  }
  constexpr MqttRule Because(std::string_view cause) const {
    MqttRule rule = *this;
    rule.variant = cause;
    return rule;
  }

 private:
  std::string_view in_311_;
};

struct Report {
  const std::string& name;
  Time now;
  Verdicts& verdicts;
  mqtt::Version version = mqtt::Version::k5;  // Whose statements a finding cites.

  // The words follow the party's name. They may be text, integers and durations.
  template <class... Words>
  [[gnu::cold, gnu::noinline]] void Broken(const MqttRule& rule, const Words&... words) const {
    verdicts.Blame(rule.In(version), name, Joined(words...));
  }
  // The same for a party that has not promised what the standard only recommends.
  template <class... Words>
  [[gnu::cold, gnu::noinline]] void BrokenIf(bool promised, const MqttRule& rule,
                                             const Words&... words) const {
    if (promised) return Broken(rule, words...);
    verdicts.Advise(rule.In(version), name, Joined(words...));
  }

 private:
  template <class... Words>
  static std::string Joined(const Words&... words) {
    std::string text;
    ((text += InWords(words)), ...);
    return text;
  }
  static std::string_view InWords(std::string_view text) { return text; }
  static std::string InWords(std::integral auto number) { return std::to_string(number); }
  static std::string InWords(Duration duration) {
    return std::to_string(std::chrono::round<std::chrono::milliseconds>(
                              std::min(duration, kForever - std::chrono::seconds(1)))
                              .count()) +
           " ms";
  }
};

}  // namespace dejanet::shadow

#endif  // DEJANET_MODEL_MONITORS_MQTT_REPORT_H_

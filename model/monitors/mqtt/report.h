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
#include "dejanet/model/monitors/rule.h"

namespace dejanet::shadow {

// For an encoding: a deadline that has passed is the same however long ago that was.
inline Time Clamped(Time deadline, const StateEncoder& out) {
  return std::max(deadline, out.now() - Duration(1));
}

struct Report {
  const std::string& name;
  Time now;
  Verdicts& verdicts;

  // The words follow the party's name. They may be text, integers and durations.
  template <class... Words>
  [[gnu::cold, gnu::noinline]] void Broken(const Rule& rule, const Words&... words) const {
    std::string detail(name);
    detail += ' ';
    ((detail += InWords(words)), ...);
    verdicts.Broken(rule, detail);
  }

 private:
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

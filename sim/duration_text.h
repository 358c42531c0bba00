// Durations as people write them: "250ms", "1m30s".

#ifndef DEJANET_SIM_DURATION_TEXT_H_
#define DEJANET_SIM_DURATION_TEXT_H_

#include <optional>
#include <string>
#include <string_view>

#include "core/base/time.h"

namespace dejanet {

std::string DurationText(Duration duration);

// Also takes "min" and "d", and spaces. Refuses a number without a unit (other than 0), anything
// negative, and anything over ten years.
std::optional<Duration> ParseDuration(std::string_view text);

}  // namespace dejanet

#endif  // DEJANET_SIM_DURATION_TEXT_H_

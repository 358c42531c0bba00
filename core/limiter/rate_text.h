// Rates as people write them: "10" (a second), "10/m", "5KB/2s", "infinity".

#ifndef DEJANET_CORE_LIMITER_RATE_TEXT_H_
#define DEJANET_CORE_LIMITER_RATE_TEXT_H_

#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "dejanet/core/limiter/options.h"

namespace dejanet {

// A rate may be "infinity" but not zero.
absl::StatusOr<Rate> ParseRate(std::string_view text);
// A burst may be zero, which turns it off, but not "infinity".
absl::StatusOr<Rate> ParseBurst(std::string_view text);

// Whether a rate that was built in code is one that could have been parsed.
absl::Status ValidateRate(const Rate& rate);

// Text that parses back to `rate`, which must be set.
std::string FormatRate(const Rate& rate);

}  // namespace dejanet

#endif  // DEJANET_CORE_LIMITER_RATE_TEXT_H_

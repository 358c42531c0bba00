// A rate that parses is valid, and prints as itself.

#include "core/base/check.h"
#include "core/limiter/rate_text.h"
#include "testing/fuzz/fuzz.h"

DEJANET_FUZZ(input) {
  for (const absl::StatusOr<Rate>& rate : {ParseRate(input), ParseBurst(input)}) {
    DEJANET_CHECK(rate.ok() || !rate.status().message().empty());
    if (!rate.ok() || !rate->is_set()) continue;
    DEJANET_CHECK(ValidateRate(*rate).ok());
    const absl::StatusOr<Rate> again = ParseRate(FormatRate(*rate));
    DEJANET_CHECK(again.ok() && *again == *rate);
  }
}

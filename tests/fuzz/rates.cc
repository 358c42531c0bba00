// A rate that parses is valid, and prints as itself.

#include "dejanet/core/base/check.h"
#include "dejanet/core/limiter/rate_text.h"
#include "dejanet/testing/fuzz/fuzz.h"

DEJANET_FUZZ(input) {
  for (const absl::StatusOr<Rate>& rate : {ParseRate(input), ParseBurst(input)}) {
    DEJANET_CHECK(rate.ok() || !rate.status().message().empty());
    if (!rate.ok() || !rate->is_set()) continue;
    DEJANET_CHECK(ValidateRate(*rate).ok());
    const absl::StatusOr<Rate> again = ParseRate(FormatRate(*rate));
    DEJANET_CHECK(again.ok() && *again == *rate);
  }
}

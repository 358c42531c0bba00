// The search behind Check().

#ifndef DEJANET_MODEL_EXPLORE_SEARCH_H_
#define DEJANET_MODEL_EXPLORE_SEARCH_H_

#include <cstdint>
#include <string_view>

#include "dejanet/model/explore/any_model.h"
#include "dejanet/model/explore/result.h"

namespace dejanet::explore {

// Stops at the first violation. Throws std::invalid_argument if the options do not suit the model,
// and passes on whatever the model throws.
Result Search(const AnyModel& model, const Options& options);

uint64_t FingerprintOf(std::string_view bytes);

}  // namespace dejanet::explore

#endif  // DEJANET_MODEL_EXPLORE_SEARCH_H_

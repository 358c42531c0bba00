// Finds the state in which a model crashed or hung during a search.

#ifndef DEJANET_MODEL_EXPLORE_RETRACE_H_
#define DEJANET_MODEL_EXPLORE_RETRACE_H_

#include <cstdint>

#include "dejanet/model/explore/any_model.h"
#include "dejanet/model/explore/result.h"
#include "dejanet/model/explore/walk.h"

namespace dejanet::explore {

// Searches again until `examined` states are done, as Options::proceed last heard, and then walks
// to each of the states that come next. So the model dies again, at the end of the observed walk.
void Retrace(const AnyModel& model, const Options& options, uint64_t examined,
             const Walk::Observer& observer);

}  // namespace dejanet::explore

#endif  // DEJANET_MODEL_EXPLORE_RETRACE_H_

// Search() for a scenario that runs in real time. It takes only the seeds of the plan.

#ifndef DEJANET_HARNESS_REAL_TIME_SEARCH_H_
#define DEJANET_HARNESS_REAL_TIME_SEARCH_H_

#include <cstddef>

#include "dejanet/harness/search.h"

namespace dejanet {

SearchOutcome SearchInRealTime(const Scenario& scenario, const SearchPlan& plan,
                               size_t side_by_side, const Investigation& investigation);

}  // namespace dejanet

#endif  // DEJANET_HARNESS_REAL_TIME_SEARCH_H_

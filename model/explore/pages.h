// Memory for tables whose probes land anywhere. With small pages, nearly each would miss the TLB.

#ifndef DEJANET_MODEL_EXPLORE_PAGES_H_
#define DEJANET_MODEL_EXPLORE_PAGES_H_

#include <cstddef>
#include <memory_resource>

namespace dejanet::explore {

inline constexpr size_t kHugePage = size_t{2} << 20;

// Gives zeroed pages straight from the kernel, and asks for huge ones wherever they fit.
std::pmr::memory_resource& Pages();

}  // namespace dejanet::explore

#endif  // DEJANET_MODEL_EXPLORE_PAGES_H_

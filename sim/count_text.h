// Counts as people write them.

#ifndef DEJANET_SIM_COUNT_TEXT_H_
#define DEJANET_SIM_COUNT_TEXT_H_

#include <cstdint>
#include <string>
#include <string_view>

namespace dejanet {

// "1 seed", "10,000 seeds".
std::string Counted(uint64_t count, std::string_view noun);
std::string WithCommas(uint64_t number);

}  // namespace dejanet

#endif  // DEJANET_SIM_COUNT_TEXT_H_

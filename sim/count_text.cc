#include "sim/count_text.h"

namespace dejanet {

std::string WithCommas(uint64_t number) {
  std::string text = std::to_string(number);
  for (size_t digits = text.size(); digits > 3; digits -= 3) text.insert(digits - 3, ",");
  return text;
}

std::string Counted(uint64_t count, std::string_view noun) {
  return WithCommas(count).append(" ").append(noun).append(count == 1 ? "" : "s");
}

}  // namespace dejanet

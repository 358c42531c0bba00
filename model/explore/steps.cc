#include "dejanet/model/explore/steps.h"

namespace dejanet::explore {

std::string Fill(std::string_view pattern, std::initializer_list<std::string> words) {
  std::string text;
  for (const std::string& word : words) {
    const size_t gap = pattern.find("{}");
    if (gap == std::string_view::npos) break;
    text.append(pattern.substr(0, gap)).append(word);
    pattern.remove_prefix(gap + 2);
  }
  return text.append(pattern);
}

}  // namespace dejanet::explore

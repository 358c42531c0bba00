#include "dejanet/scenarios/file/spec.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"

namespace dejanet::scenario {

const GroupSpec& GroupOf(const Spec& spec, uint32_t node) {
  const auto first_node = [](const GroupSpec& group) { return group.nodes.first; };
  return *(std::ranges::upper_bound(spec.groups, node, {}, first_node) - 1);
}

std::string NodeName(const GroupSpec& group, uint32_t number) {
  return group.numbered ? absl::StrCat(group.name, "-", number) : group.name;
}

std::string Expand(const std::string& text, const GroupSpec& group, uint32_t number) {
  return absl::StrReplaceAll(
      text, {{"{name}", NodeName(group, number)}, {"{number}", absl::StrCat(number)}});
}

uint64_t CountWithin(const Publishing& series, Duration time) {
  if (time < series.delay) return 0;
  if (series.every == Duration::zero()) return series.count;
  return std::min<uint64_t>(series.count, 1 + (time - series.delay) / series.every);
}

}  // namespace dejanet::scenario

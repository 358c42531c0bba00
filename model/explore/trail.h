// How a search first came to each state, in four bytes a state. States are numbered from zero in
// the order that they are added.

#ifndef DEJANET_MODEL_EXPLORE_TRAIL_H_
#define DEJANET_MODEL_EXPLORE_TRAIL_H_

#include <cstddef>
#include <cstdint>
#include <deque>
#include <span>
#include <stdexcept>
#include <vector>

namespace dejanet::explore {

class Trail {
 public:
  static constexpr uint64_t kNoParent = UINT64_MAX;
  static constexpr uint32_t kMostParents = 256;

  // One of a run of consecutive parents, and one of its steps.
  enum class Origin : uint32_t {};
  static Origin OriginOf(uint32_t parent, uint32_t step) {
    if (step > UINT32_MAX / kMostParents)
      throw std::invalid_argument("a state may have 16,777,216 steps at most");
    return Origin{step * kMostParents + parent};
  }

  // An initial state has kNoParent, and its place among the initial states as its step.
  void Add(uint64_t first_parent, std::span<const Origin> origins);
  uint64_t size() const { return origins_.size(); }

  // The initial state, and then each step.
  std::vector<uint32_t> ChoicesTo(uint64_t state) const;

 private:
  struct Run {
    uint64_t first_state;
    uint64_t first_parent;
  };

  std::deque<Run> runs_;
  std::deque<Origin> origins_;
};

}  // namespace dejanet::explore

#endif  // DEJANET_MODEL_EXPLORE_TRAIL_H_

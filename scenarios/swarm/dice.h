// Draws whose recorded answer is a place in a list of values, the plainest first. Replay files
// hold those places, so add values at the end of a list.

#ifndef DEJANET_SCENARIOS_SWARM_DICE_H_
#define DEJANET_SCENARIOS_SWARM_DICE_H_

#include <cstdint>
#include <initializer_list>
#include <iterator>

#include "dejanet/sim/choices.h"

namespace dejanet::swarm {

class Dice {
 public:
  Dice(Choices& choices, Name owner) : choices_(&choices), owner_(owner) {}

  bool Flip(Name purpose, Chance chance) const {
    return choices_->Maybe(purpose, owner_, chance) != 0;
  }
  uint32_t UpTo(Name purpose, uint32_t most) const {
    return static_cast<uint32_t>(choices_->Uniform(purpose, owner_, most));
  }
  // By `chance` one of the later values, and otherwise the first.
  template <class T>
  T Pick(Name purpose, Chance chance, std::initializer_list<T> values) const {
    return values.begin()[choices_->Maybe(purpose, owner_, chance, values.size() - 1)];
  }
  // All alike.
  template <class T>
  T Any(Name purpose, std::initializer_list<T> values) const {
    return values.begin()[UpTo(purpose, values.size() - 1)];
  }
  template <class List>
  const auto& AnyOf(Name purpose, const List& values) const {
    return values[UpTo(purpose, std::size(values) - 1)];
  }

 private:
  Choices* choices_;
  Name owner_;
};

}  // namespace dejanet::swarm

#endif  // DEJANET_SCENARIOS_SWARM_DICE_H_

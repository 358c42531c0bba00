// Finds leaks without a sanitizer. A step that leaves nothing behind must not make a subject hold
// more with each round. Growth over a few rounds is only a suspicion, since a cache or a pool may
// still be filling, so the step then goes on until the growth ends or has lasted too long.

#ifndef DEJANET_SCENARIOS_SWARM_GROWTH_H_
#define DEJANET_SCENARIOS_SWARM_GROWTH_H_

#include <array>
#include <cstdint>
#include <vector>

#include "dejanet/model/monitors/rule.h"
#include "dejanet/scenarios/subjects/subject.h"

namespace dejanet::swarm {

inline constexpr Rule kResourceGrows{
    "resource-grows", "",
    "Memory, sockets and timers level off under a repeated step that leaves nothing behind."};

class GrowthCheck {
 public:
  // What still grows in the second half of so many is a leak. By then a table is full that has an
  // entry for each packet id.
  static constexpr uint32_t kRoundsOfProof = 2 * 65'536;

  // `rounds` have been taken so far.
  GrowthCheck(const std::vector<const Subject*>& subjects, uint32_t rounds);

  // Call it each time that the rounds have doubled. True if they should double again.
  bool Suspects(uint32_t rounds);

 private:
  struct Watched {
    const Subject* subject;
    std::array<int64_t, 3> held;
    std::array<int, 3> streaks{};  // For how many doublings in a row each has grown.
  };

  std::vector<Watched> watched_;
  uint32_t rounds_;
};

}  // namespace dejanet::swarm

#endif  // DEJANET_SCENARIOS_SWARM_GROWTH_H_

#include "dejanet/scenarios/swarm/growth.h"

#include <string>
#include <utility>

#include "dejanet/harness/registry.h"

namespace dejanet::swarm {
namespace {

// Sockets and timers take memory too, so they come first.
constexpr std::array kResources = {"sockets", "timers", "memory"};

std::array<int64_t, 3> HeldBy(const Subject& subject) {
  Node& node = subject.node();
  if (!node.up()) return {};
  return {std::ssize(node.host().Connections()), static_cast<int64_t>(node.loop().timer_count()),
          static_cast<int64_t>(node.memory_in_use() + subject.HeapBytes())};
}

[[maybe_unused]] const bool kRegistered =
    Register({.name = "swarm", .order = 31, .rules = {kResourceGrows}});

}  // namespace

GrowthCheck::GrowthCheck(const std::vector<const Subject*>& subjects, uint32_t rounds)
    : rounds_(rounds) {
  for (const Subject* subject : subjects) watched_.push_back({subject, HeldBy(*subject)});
}

// The amounts are not in the text, since sizes differ between builds.
bool GrowthCheck::Suspects(uint32_t rounds) {
  const int64_t span = rounds - std::exchange(rounds_, rounds);
  bool suspects = false;
  for (auto& [subject, held, streaks] : watched_) {
    const std::array<int64_t, 3> before = std::exchange(held, HeldBy(*subject));
    for (size_t i = 0; i < held.size(); ++i) {
      streaks[i] = 2 * (held[i] - before[i]) >= span ? streaks[i] + 1 : 0;
      suspects |= streaks[i] > 0;
      if (streaks[i] < 2 || rounds < kRoundsOfProof) continue;
      subject->node().Blame(
          kResourceGrows.name,
          std::string("held more ") + kResources[i] +
              " with each round of a step that leaves nothing behind, still after " +
              std::to_string(rounds) + " rounds");
      return false;
    }
  }
  return suspects;
}

}  // namespace dejanet::swarm

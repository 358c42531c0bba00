// Two-phase commit, as Gray and Lamport give it in "Consensus on Transaction Commit". A coordinator
// commits once every resource manager has prepared; until then anybody may abort. A message, once
// sent, may be received any number of times.

#ifndef DEJANET_MODEL_SPECS_TWO_PHASE_H_
#define DEJANET_MODEL_SPECS_TWO_PHASE_H_

#include <algorithm>
#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "dejanet/model/explore/check.h"

namespace dejanet::specs {

struct TwoPhase {
  static constexpr int kMostManagers = 16;
  enum class Coordinator : uint16_t { kUndecided, kCommitted, kAborted, kCrashed };

  // Each set has one bit for each manager. The checker fingerprints these bytes as they are.
  struct State {
    uint16_t prepared = 0;  // Those that have ever said so.
    uint16_t heard = 0;     // Those that the coordinator knows to be prepared.
    uint16_t committed = 0;
    uint16_t aborted = 0;
    Coordinator coordinator = Coordinator::kUndecided;
  };

  std::vector<State> Initial() const { return {State()}; }

  void Next(const State& state, explore::Steps<State>& steps) const {
    if (state.coordinator == Coordinator::kUndecided) {
      if (state.heard == everyone())
        steps.Add("the coordinator commits").coordinator = Coordinator::kCommitted;
      steps.Add("the coordinator aborts").coordinator = Coordinator::kAborted;
      if (may_crash)
        steps.AddOptional("the coordinator crashes").coordinator = Coordinator::kCrashed;
      ForEach(state.prepared, [&](int manager, uint16_t bit) {
        steps.Add("the coordinator hears manager {}", manager).heard |= bit;
      });
    } else if (state.coordinator == Coordinator::kCommitted) {
      ForEach(everyone(), [&](int manager, uint16_t bit) {
        steps.Add("manager {} is told to commit", manager).committed |= bit;
      });
    } else if (state.coordinator == Coordinator::kAborted) {
      ForEach(everyone(), [&](int manager, uint16_t bit) {
        steps.Add("manager {} is told to abort", manager).aborted |= bit;
      });
    }
    const unsigned working = everyone() & ~(state.prepared | state.committed | state.aborted);
    ForEach(working, [&](int manager, uint16_t bit) {
      steps.Add("manager {} prepares", manager).prepared |= bit;
      steps.Add("manager {} gives up", manager).aborted |= bit;
    });
  }

  void Require(explore::Properties<State>& properties) const {
    properties.Always("agreement", [](const State& s) { return !(s.committed && s.aborted); });
    properties.Reachable("all-commit",
                         [this](const State& s) { return s.committed == everyone(); });
    properties.Reachable("all-abort", [this](const State& s) { return s.aborted == everyone(); });
    if (!must_decide) return;
    properties.Eventually(
        "all-decide", [this](const State& s) { return (s.committed | s.aborted) == everyone(); });
  }

  void Describe(const State& state, explore::Facts& facts) const {
    constexpr std::array kWords = {"undecided", "committed", "aborted", "crashed"};
    facts.Add("coordinator", kWords[static_cast<size_t>(state.coordinator)]);
    facts.Add("managers heard", __builtin_popcount(state.heard));
    ForEach(everyone(), [&](int manager, uint16_t bit) {
      facts.Add("manager " + std::to_string(manager), (state.committed & bit)  ? "committed"
                                                      : (state.aborted & bit)  ? "aborted"
                                                      : (state.prepared & bit) ? "prepared"
                                                                               : "working");
    });
  }

  // Managers are interchangeable, so sorting them gives one state for all their permutations.
  State Representative(const State& state) const {
    constexpr std::array kSets = {&State::prepared, &State::heard, &State::committed,
                                  &State::aborted};
    std::array<unsigned, kMostManagers> roles{};
    for (int manager = 0; manager < managers; ++manager) {
      for (size_t set = 0; set < kSets.size(); ++set)
        roles[manager] |= (state.*kSets[set] >> manager & 1U) << set;
    }
    std::ranges::sort(roles, std::ranges::greater());
    State sorted{.coordinator = state.coordinator};
    for (int manager = 0; manager < managers; ++manager) {
      for (size_t set = 0; set < kSets.size(); ++set)
        sorted.*kSets[set] |= (roles[manager] >> set & 1U) << manager;
    }
    return sorted;
  }

  unsigned everyone() const { return (1U << managers) - 1; }

  template <class Visit>
  static void ForEach(unsigned set, Visit visit) {
    for (; set != 0; set &= set - 1) visit(__builtin_ctz(set) + 1, set & -set);
  }

  int managers = 3;
  bool may_crash = false;
  bool must_decide = false;
};

}  // namespace dejanet::specs

#endif  // DEJANET_MODEL_SPECS_TWO_PHASE_H_

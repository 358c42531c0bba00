// What a run, or a whole sweep, has tested and has not. Judges report it, for any protocol.
//
//   sim.engine().OnCoverage([this](Coverage& coverage) {
//     coverage.Count("requests", requests_);
//     if (requests_ > 0) return coverage.Met("serves", server_->id());
//     coverage.Missed("serves", server_->id(), "was never asked anything");
//   });
//
// A goal is met for a sweep once any of its runs meets it. A sweep that misses one has no verdict.

#ifndef DEJANET_SIM_COVERAGE_H_
#define DEJANET_SIM_COVERAGE_H_

#include <algorithm>
#include <bitset>
#include <cstdint>
#include <iterator>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "dejanet/sim/fault.h"
#include "dejanet/sim/name.h"

namespace dejanet {

// A goal that was missed.
struct Gap {
  // What may explain it, from the most innocent to the least.
  enum class Excuse : uint8_t {
    kHarmless,  // A sound scenario may well miss it. It is only ever a warning.
    kLuck,      // Other seeds may meet it.
    kWorkload,  // It needs steps, which shrinking may have left out.
    kNone,
  };

  // One run is enough to show that a gap is harmless, or that luck does not explain it.
  void Merge(const Gap& again) {
    if (excuse == Excuse::kHarmless) return;
    if (again.excuse == Excuse::kHarmless || again.excuse > excuse) *this = again;
  }

  std::string subject;
  std::string reason;  // Follows the subject in a sentence.
  Excuse excuse = Excuse::kWorkload;
};

struct Coverage {
  void Count(std::string_view name, uint64_t amount) {
    const auto known = std::ranges::find(
        counts, name, [](const auto& each) { return std::string_view(each.first); });
    if (known == counts.end()) {
      counts.emplace_back(name, amount);
    } else {
      known->second += amount;
    }
  }

  // A run reports each goal of a subject once at most, as one or the other.
  void Met(Name goal, Name subject) { met.push_back(KeyOf(goal, subject)); }
  void Missed(Name goal, Name subject, std::string reason,
              Gap::Excuse excuse = Gap::Excuse::kWorkload) {
    gaps[KeyOf(goal, subject)] = {std::string(subject.text()), std::move(reason), excuse};
  }
  static uint64_t KeyOf(Name goal, Name subject) {
    return Mix(Mix(goal.hash(), 0), subject.hash());
  }

  // Adds a run to a sweep.
  void Add(const Coverage& run) {
    for (const auto& [name, count] : run.counts) Count(name, count);
    for (const auto& [what, count] : run.not_judged) not_judged[what] += count;
    enabled_faults |= run.enabled_faults;
    if (!std::ranges::includes(met, run.met)) {
      std::vector<uint64_t> both;
      std::ranges::set_union(met, run.met, std::back_inserter(both));
      met = std::move(both);
      for (const uint64_t key : run.met) gaps.erase(key);
    }
    for (const auto& [key, gap] : run.gaps) {
      if (!std::ranges::binary_search(met, key))
        gaps.try_emplace(key, gap).first->second.Merge(gap);
    }
  }

  std::vector<std::pair<std::string, uint64_t>> counts;  // In order of their first mention.
  // Goals go by a hash, since nearly all are met and a fleet has many. Add() needs `met` sorted.
  std::vector<uint64_t> met;
  std::map<uint64_t, Gap> gaps;
  // How often, by reason and then by subject. The subject is empty for the run as a whole.
  std::map<std::pair<std::string, std::string>, uint64_t> not_judged;
  std::bitset<kMostFaults> enabled_faults;
};

}  // namespace dejanet

#endif  // DEJANET_SIM_COVERAGE_H_

#include "dejanet/sim/drivers/shrink.h"

#include <algorithm>
#include <bit>
#include <map>
#include <span>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "dejanet/sim/drivers/isolated.h"

namespace dejanet {
namespace {

// Every attempt that still hangs costs this much.
constexpr Duration kBriefHangLimit = std::chrono::milliseconds(40);

// A search ends after this many attempts in a row that gain nothing. A failure that needs a
// thousand steps reads no better for the proof that each of them is needed.
constexpr int kPatience = 200;

// A step, or one of its answers.
struct Place {
  size_t step = 0;
  size_t series = 0;
  size_t index = 0;
};

// Places that are edited together.
using Group = std::vector<Place>;

uint64_t& AnswerAt(Recording& record, const Place& place) {
  return record.steps[place.step].series[place.series].answers[place.index];
}

template <class Visit>
void ForEachDeparture(const Recording& record, Visit visit) {
  for (size_t step = 0; step < record.steps.size(); ++step) {
    const std::vector<Recording::Series>& all = record.steps[step].series;
    for (size_t series = 0; series < all.size(); ++series) {
      for (size_t index = 0; index < all[series].answers.size(); ++index) {
        if (all[series].answers[index] != 0) visit(Place{step, series, index}, all[series]);
      }
    }
  }
}

// Smaller is simpler.
std::tuple<size_t, size_t, __uint128_t> CostOf(const Recording& record) {
  const size_t steps = std::count_if(record.steps.begin(), record.steps.end(),
                                     [](const auto& step) { return step.taken; });
  size_t departures = 0;
  __uint128_t sum = 0;
  ForEachDeparture(record, [&](const Place& place, const Recording::Series& series) {
    ++departures;
    sum += series.answers[place.index];
  });
  return {steps, departures, sum};
}

// Collects places into groups by name, in order of first appearance. No name means a group of one.
class Grouper {
 public:
  void Add(const Place& place, const std::string* name) {
    const size_t position =
        name == nullptr ? groups_.size() : positions_.emplace(*name, groups_.size()).first->second;
    if (position == groups_.size()) groups_.emplace_back();
    groups_[position].push_back(place);
  }
  std::vector<Group> Take() { return std::move(groups_); }

 private:
  std::map<std::string, size_t> positions_;
  std::vector<Group> groups_;
};

// Replays a candidate and records what the run makes of it. Steps that are left out by default are
// not recorded: soon they are nearly all.
class Attempt final : public ChoiceSource {
 public:
  explicit Attempt(const Recording& candidate)
      : replay_(candidate), others_taken_(candidate.others_taken) {}

  uint64_t Answer(const Question& question) override { return recorder_.Answer(question); }
  bool Takes(const Step& step) override {
    return (others_taken_ || replay_.Takes(step)) && recorder_.Takes(step);
  }

  const Recording& record() const { return recorder_.record(); }

 private:
  ReplaySource replay_;
  RecordingSource recorder_{replay_};
  bool others_taken_;
};

class Shrinker {
 public:
  Shrinker(const Scenario& scenario, Recording record, const Violation& violation,
           const ShrinkOptions& options)
      : scenario_(&scenario), violation_(&violation), options_(&options), best_(std::move(record)) {
    best_.others_taken = options.keep_workload;
  }

  Recording Run() {
    const auto leave_out = [](Recording& record, const Place& place) {
      record.steps[place.step].taken = false;
    };
    const auto calm = [](Recording& record, const Place& place) { AnswerAt(record, place) = 0; };
    for (auto before = CostOf(best_); !stopped_; before = CostOf(best_)) {
      Bisect([&] { return Departures(/*by_purpose=*/true); }, calm);
      Bisect([&] { return Steps(/*by_owner=*/true); }, leave_out);
      Bisect([&] { return Steps(/*by_owner=*/false); }, leave_out);
      const bool needs_many_steps = !patient();
      Bisect([&] { return Departures(/*by_purpose=*/false); }, calm);
      if (needs_many_steps) break;
      if (CostOf(best_) < before) continue;
      LeaveOutPairs();
      if (CostOf(best_) == before) Lower();
      // Lower answers are worth another round only if they let something go.
      if (lowered_ && std::get<0>(CostOf(best_)) == std::get<0>(before)) break;
      lowered_ = true;
    }
    return std::move(best_);
  }

  bool Fails(ChoiceSource& source, Duration hang_limit) const {
    const std::optional<Violation> violation =
        RunIsolated(*scenario_, source, nullptr, hang_limit).violation;
    return violation && violation->finding() == violation_->finding() &&
           (!options_->is_same_failure || options_->is_same_failure(*violation));
  }

 private:
  std::vector<Group> Steps(bool by_owner) const {
    Grouper grouper;
    for (size_t i = 0; i < best_.steps.size(); ++i) {
      const Recording::StepRecord& step = best_.steps[i];
      if (step.kind.empty() || !step.taken ||
          (options_->keep_workload && step.owner != kFaultOwner.text()))
        continue;
      grouper.Add({i}, by_owner ? &step.owner : nullptr);
    }
    return grouper.Take();
  }

  std::vector<Group> Departures(bool by_purpose) const {
    Grouper grouper;
    ForEachDeparture(best_, [&](const Place& place, const Recording::Series& series) {
      grouper.Add(place, by_purpose ? &series.purpose : nullptr);
    });
    return grouper.Take();
  }

  // Tries `edit` on all the groups, then on halves, and so on down to each one, from the end.
  template <class List, class Edit>
  void Bisect(List list, Edit edit) {
    std::vector<Group> groups = list();
    misses_ = 0;
    for (size_t size = std::bit_ceil(groups.size()); size > 0 && patient(); size /= 2) {
      for (size_t end = groups.size(); end > 0 && patient();) {
        const size_t start = end - std::min(size, end);
        Recording candidate = best_;
        for (const Group& group : std::span(groups).subspan(start, end - start)) {
          for (const Place& place : group) edit(candidate, place);
        }
        if (Try(candidate)) groups = list();
        end = std::min(start, groups.size());
      }
    }
  }

  // Some steps can only go together, such as a stop and the start that undoes it.
  void LeaveOutPairs() {
    constexpr size_t kFewestWorthIt = 6;
    constexpr size_t kMostAffordable = 32;
    const std::vector<Group> steps = Steps(/*by_owner=*/false);
    if (steps.size() < kFewestWorthIt || steps.size() > kMostAffordable) return;
    for (size_t a = 0; a < steps.size(); ++a) {
      for (size_t b = a + 1; b < steps.size() && !stopped_; ++b) {
        Recording candidate = best_;
        candidate.steps[steps[a][0].step].taken = candidate.steps[steps[b][0].step].taken = false;
        if (Try(candidate)) return;
      }
    }
  }

  // A smaller window or count often needs fewer steps to reach the same corner.
  void Lower() {
    constexpr int kMostHalvings = 6;
    std::vector<Group> departures = Departures(/*by_purpose=*/false);
    misses_ = 0;
    for (size_t i = 0; i < departures.size() && patient(); ++i) {
      const auto try_lower = [&](auto lower) {
        if (i >= departures.size() || AnswerAt(best_, departures[i][0]) == 1) return false;
        Recording candidate = best_;
        uint64_t& answer = AnswerAt(candidate, departures[i][0]);
        answer = lower(answer);
        if (!Try(candidate)) return false;
        departures = Departures(/*by_purpose=*/false);
        return true;
      };
      if (try_lower([](uint64_t) { return 1; })) continue;
      for (int n = 0;
           n < kMostHalvings && try_lower([](uint64_t answer) { return (answer + 1) / 2; });)
        ++n;
    }
  }

  bool Try(const Recording& candidate) {
    stopped_ = stopped_ || (options_->proceed && !options_->proceed());
    if (stopped_) return false;
    Attempt attempt(candidate);
    if (!Fails(attempt, violation_->rule == kHangRule ? kBriefHangLimit : kHangLimit) ||
        CostOf(attempt.record()) >= CostOf(best_)) {
      ++misses_;
      return false;
    }
    best_ = attempt.record();
    best_.others_taken = candidate.others_taken;
    misses_ = 0;
    return true;
  }

  bool patient() const { return !stopped_ && misses_ < kPatience; }

  const Scenario* scenario_;
  const Violation* violation_;
  const ShrinkOptions* options_;
  Recording best_;
  int misses_ = 0;  // In a row.
  bool lowered_ = false;
  bool stopped_ = false;
};

// Whether the record's workload passes with no fault and no departure.
bool PassesCalmly(const Scenario& scenario, Recording record) {
  for (Recording::StepRecord& step : record.steps) {
    step.taken &= step.owner != kFaultOwner.text();
    step.series.clear();
  }
  record.others_taken = false;
  ReplaySource source(record);
  return !RunIsolated(scenario, source, nullptr, kHangLimit).violation;
}

Recording CutWorkload(const Scenario& scenario, Recording whole, const Violation& violation,
                      ShrinkOptions options) {
  if ((options.proceed && !options.proceed()) || !PassesCalmly(scenario, {})) return whole;
  options.keep_workload = false;
  Recording cut = Shrinker(scenario, whole, violation, options).Run();
  const bool sound = CostOf(cut) < CostOf(whole) && PassesCalmly(scenario, cut);
  return sound ? cut : whole;
}

}  // namespace

Recording Shrink(const Scenario& scenario, const Recording& record, const Violation& violation,
                 const ShrinkOptions& options) {
  Shrinker shrinker(scenario, record, violation, options);
  Recording shrunk = shrinker.Run();
  if (options.keep_workload && violation.rule != kHangRule) {
    shrunk = CutWorkload(scenario, std::move(shrunk), violation, options);
  }
  if (violation.rule != kHangRule) return shrunk;
  // The brief limit may have mistaken slow code for a hang.
  ReplaySource source(shrunk);
  return shrinker.Fails(source, kHangLimit) ? shrunk : record;
}

}  // namespace dejanet

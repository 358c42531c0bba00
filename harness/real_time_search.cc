#include "dejanet/harness/real_time_search.h"

#include <algorithm>
#include <chrono>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "dejanet/harness/real_time.h"
#include "dejanet/os/text.h"

namespace dejanet {

SearchOutcome SearchInRealTime(const Scenario& scenario, const SearchPlan& plan,
                               size_t side_by_side, const Investigation& investigation) {
  using Clock = std::chrono::steady_clock;
  static constexpr Duration kLongestShrinking = std::chrono::minutes(1);
  const Clock::time_point start = Clock::now();
  const auto elapsed = [start]() -> Duration { return Clock::now() - start; };
  std::string activity = "0 seeds";
  const ProgressLine progress([&] { return activity; });

  const auto may_search = [&](const SweepResult& so_far) {
    activity = Counted(so_far.seeds, "seed") + ", " + Counted(so_far.failures.size(), "finding");
    const bool will_shrink = investigation.shrink && !so_far.failures.empty();
    const Duration kept_back =
        will_shrink ? std::min(kLongestShrinking, plan.time_limit / 3) : Duration();
    return !Interrupted() && elapsed() < plan.time_limit - kept_back;
  };
  RealTimeSweep sweep = SweepInRealTime(scenario, plan.sweep, {side_by_side, may_search});
  SearchOutcome outcome{.runs = std::move(sweep.runs)};
  outcome.complete = IsComplete(outcome.runs, plan);
  outcome.shortfall = ShortfallOf(outcome.runs, plan.extent);

  std::vector<Playback*> to_shrink;
  outcome.findings.reserve(sweep.playbacks.size());
  for (size_t i = 0; i < sweep.playbacks.size(); ++i) {
    Finding& finding = outcome.findings.emplace_back(Finding{outcome.runs.failures[i]});
    if (finding.failure.violation.is_error()) continue;
    Playback& playback = finding.playback.emplace(std::move(sweep.playbacks[i]));
    finding.steps_before = playback.timeline.steps();
    finding.record = playback.record;
    SaveAsNew(investigation, absl::StrCat("seed", finding.failure.seed), finding);
    if (investigation.shrink && outcome.runs.Error() == nullptr) to_shrink.push_back(&playback);
  }

  activity = "Shrinking " + Counted(to_shrink.size(), "finding");
  const Duration end = std::min(plan.time_limit, elapsed() + kLongestShrinking);
  const auto may_shrink = [&](const SweepResult& /*none*/) {
    return !Interrupted() && elapsed() < end;
  };
  ShrinkInRealTime(scenario, to_shrink, {side_by_side, may_shrink});
  for (Finding& finding : outcome.findings) {
    if (!finding.playback || finding.playback->record == finding.record) continue;
    finding.failure.violation = finding.playback->result.violation.value();
    finding.record = finding.playback->record;
    SaveAgain(investigation, finding);
  }
  return outcome;
}

}  // namespace dejanet

#include "cli/report/search.h"

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "cli/report/progress_line.h"
#include "cli/report/summary.h"
#include "model/explore/search.h"
#include "sim/drivers/bytes_source.h"
#include "sim/drivers/process/interrupt.h"

namespace dejanet {
namespace {

using Clock = std::chrono::steady_clock;

class Searcher {
 public:
  Searcher(const Scenario& scenario, const SearchPlan& plan,
           const std::function<Investigation(const Violation&)>& investigation)
      : scenario_(&scenario), plan_(&plan), investigation_(&investigation) {}

  SearchOutcome Run() {
    if (plan_->fuzz_input) {
      RunInput(*plan_->fuzz_input);
    } else if (plan_->enumerate) {
      RunEnumeration(*plan_->enumerate);
    } else {
      RunSweep(plan_->sweep);
    }
    ShrinkAll();
    return std::move(outcome_);
  }

 private:
  void RunInput(const std::string& input) {
    outcome_.unit = "input";
    BytesSource source(input);
    outcome_.runs.Add(1, RunIsolated(*scenario_, source));
    for (const SweepFailure& failure : outcome_.runs.failures) {
      outcome_.findings.push_back(
          Save(failure, BytesSource(input), HashText(explore::FingerprintOf(input))));
    }
  }

  void RunEnumeration(EnumerateOptions options) {
    outcome_.unit = "run";
    options.proceed = [this](const SweepResult& so_far) { return Proceed(so_far); };
    Enumeration enumeration = Enumerate(*scenario_, options);
    outcome_.runs = std::move(enumeration.runs);
    outcome_.complete = enumeration.complete;
    if (enumeration.sampled) {
      outcome_.caveat =
          absl::StrCat("Draws with more than ", options.width,
                       " answers, such as delays, were tried at ", options.width, " of them.");
    }
    if (!enumeration.failing_run) return;
    const SweepFailure& failure = outcome_.runs.failures.front();
    outcome_.findings.push_back(
        Save(failure, ReplaySource(*enumeration.failing_run), absl::StrCat(failure.seed)));
  }

  void RunSweep(SweepOptions options) {
    options.proceed = [this](const SweepResult& so_far) {
      SaveNewFailures(so_far);
      return Proceed(so_far);
    };
    outcome_.runs = Sweep(*scenario_, options);
    const SweepResult& runs = outcome_.runs;
    outcome_.complete = runs.seeds == options.seeds.count ||
                        (plan_->open_ended && runs.seeds > 0 && !process::Interrupted());
    SaveNewFailures(runs);
    for (size_t i = 0; i < runs.failures.size(); ++i) {
      Finding& finding = outcome_.findings[i];
      PreferSimplest(runs.failures[i], finding);
      finding.failure.count = runs.failures[i].count;
    }
  }

  void SaveNewFailures(const SweepResult& so_far) {
    while (outcome_.findings.size() < so_far.failures.size())
      outcome_.findings.push_back(SaveSeed(so_far.failures[outcome_.findings.size()]));
  }

  // A rule's first seed has been saved, and the sweep may have come to a simpler one since.
  void PreferSimplest(const SweepFailure& simplest, Finding& finding) {
    if (simplest.seed == finding.failure.seed || process::Interrupted()) return;
    Finding simpler = SaveSeed(simplest);
    if (simpler.replay_file.empty()) return;
    if (finding.file_is_new) std::remove(finding.replay_file.c_str());
    finding = std::move(simpler);
  }

  Finding SaveSeed(const SweepFailure& failure) {
    return Save(failure, SeededSource(failure.seed), absl::StrCat(failure.seed));
  }

  template <class Source>
  Finding Save(const SweepFailure& failure, Source source, const std::string& number) {
    activity_ = "Saving a run that broke " + Printable(failure.violation.rule);
    const Investigation investigation = (*investigation_)(failure.violation);
    Finding finding =
        SaveFinding(*scenario_, failure, source, investigation, outcome_.unit + number);
    if (finding.playback && investigation.shrink) ++to_shrink_;
    activity_.clear();
    return finding;
  }

  // Each finding gets an equal share of the time that is left.
  void ShrinkAll() {
    auto waiting = std::ssize(outcome_.findings);
    for (Finding& finding : outcome_.findings) {
      const Violation& violation = finding.failure.violation;
      activity_ = "Shrinking a run that broke " + Printable(violation.rule);
      const Duration share = (plan_->time_limit - Elapsed()) / waiting--;
      const Duration end = Elapsed() + std::min<Duration>(share, kLongestShrink);
      ShrinkFinding(
          *scenario_, (*investigation_)(violation), [&] { return HasTime(end); }, finding);
    }
  }

  // Keeps up to a quarter of the time back, or a search that goes on would leave none to shrink in.
  bool Proceed(const SweepResult& so_far) {
    runs_ = so_far.seeds;
    const Duration wanted = kLongestShrink * to_shrink_;
    return HasTime(plan_->time_limit - std::min(wanted, plan_->time_limit / 4));
  }

  Duration Elapsed() const { return Clock::now() - start_; }
  bool HasTime(Duration end) const { return !process::Interrupted() && Elapsed() < end; }

  std::string ProgressText() const {
    if (!activity_.empty()) return activity_;
    const bool counts_seeds = outcome_.unit == "seed" && !plan_->open_ended;
    const double rate =
        static_cast<double>(runs_) / std::chrono::duration<double>(Elapsed()).count();
    return absl::StrCat(counts_seeds
                            ? WithCommas(runs_) + " of " + Counted(plan_->sweep.seeds.count, "seed")
                            : Counted(runs_, outcome_.unit),
                        ", ", WithCommas(static_cast<uint64_t>(rate)), " a second, ",
                        Counted(outcome_.findings.size(), "rule"), " broken");
  }

  const Scenario* scenario_;
  const SearchPlan* plan_;
  const std::function<Investigation(const Violation&)>* investigation_;
  Clock::time_point start_ = Clock::now();
  SearchOutcome outcome_;
  uint64_t runs_ = 0;
  int to_shrink_ = 0;
  std::string activity_;  // Empty while it searches.
  ProgressLine progress_{[this] { return ProgressText(); }};
};

}  // namespace

std::string SearchOutcome::NameOf(const Finding& finding) const {
  std::string name = absl::StrCat(unit, " ", finding.failure.seed);
  name[0] = absl::ascii_toupper(name[0]);
  return name;
}

SearchOutcome Search(const Scenario& scenario, const SearchPlan& plan,
                     const std::function<Investigation(const Violation&)>& investigation) {
  return Searcher(scenario, plan, investigation).Run();
}

}  // namespace dejanet

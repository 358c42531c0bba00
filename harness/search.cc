#include "dejanet/harness/search.h"

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "dejanet/harness/report/text.h"
#include "dejanet/os/files.h"
#include "dejanet/os/terminal.h"
#include "dejanet/os/text.h"
#include "dejanet/sim/drivers/bytes_source.h"
#include "xxhash.h"

namespace dejanet {
namespace {

using Clock = std::chrono::steady_clock;

constexpr uint64_t kLongStory = 20;  // Steps.

std::string DigestOf(std::string_view bytes) {
  return HashText(XXH3_64bits(bytes.data(), bytes.size()));
}

bool HasSameSubject(const std::string& path, const ReplayFile& subject) {
  const absl::StatusOr<ReplayFile> old = ReadReplayFile(ReadWholeFile(path).value_or(""), path);
  return old.ok() && old->test == subject.test && old->scenario == subject.scenario &&
         old->files == subject.files;
}

// Two scenarios may have one name. The second to come gets a digest of its files as well.
void ChooseFile(const Investigation& investigation, const std::string& run, Finding& finding) {
  const ReplayFile& subject = investigation.subject;
  const std::string name =
      subject.test.empty() ? std::filesystem::path(subject.scenario).stem().string() : subject.test;
  const std::string stem = investigation.folder /
                           (FileStem(name + "-" + finding.failure.violation.finding()) + "-" + run);
  std::error_code ignored;  // Writing the file reports the same cause.
  std::filesystem::create_directories(investigation.folder, ignored);
  finding.replay_file = stem + ".replay";
  finding.file_is_new = CreateNewFile(finding.replay_file);
  if (finding.file_is_new || !std::filesystem::exists(finding.replay_file, ignored) ||
      HasSameSubject(finding.replay_file, subject)) {
    return;
  }
  finding.replay_file = absl::StrCat(stem, "-", DigestOf(WriteReplayFile(subject)), ".replay");
  finding.file_is_new = CreateNewFile(finding.replay_file);
}

absl::Status Write(const Finding& finding, ReplayFile replay) {
  replay.seed = finding.failure.seed;
  replay.rule = finding.failure.violation.rule;
  replay.record = finding.record;
  return WriteWholeFile(finding.replay_file, WriteReplayFile(replay));
}

bool Breaks(const Playback& playback, const Violation& violation) {
  return playback.result.violation && playback.result.violation->finding() == violation.finding();
}

// Runs the failure again from `source`, and saves it as a replay file. `run` goes into the file's
// name, and tells the run from the subject's others: "seed7".
Finding SaveFinding(const Scenario& scenario, const SweepFailure& failure, ChoiceSource& source,
                    const Investigation& investigation, const std::string& run) {
  Finding finding{failure};
  Violation& violation = finding.failure.violation;
  if (violation.rule == kNondeterminismRule || violation.is_error()) return finding;
  Playback playback = Play(scenario, source);
  if (const std::optional<Violation>& again = playback.result.violation;
      again && again->is_error()) {
    finding.saved = absl::AbortedError("cannot save the finding: " + again->detail);
    return finding;
  }
  if (!Breaks(playback, violation)) {
    violation.detail +=
        "\nThe seed did not break this rule again, so something in the run is not deterministic.";
    return finding;
  }
  violation = *playback.result.violation;
  finding.steps_before = playback.timeline.steps();
  finding.record = playback.record;
  finding.playback = std::move(playback);
  SaveAsNew(investigation, run, finding);
  return finding;
}

// Shrinks it while `proceed` allows, if the investigation asks for that, and saves it again.
void ShrinkFinding(const Scenario& scenario, const Investigation& investigation,
                   const std::function<bool()>& proceed, Finding& finding) {
  if (!finding.playback || !investigation.shrink || !proceed()) return;
  Violation& violation = finding.failure.violation;
  ShrinkOptions options = *investigation.shrink;
  options.proceed = proceed;
  Recording shrunk = Shrink(scenario, finding.record, violation, options);
  ReplaySource source(shrunk);
  Playback shorter = Play(scenario, source);
  if (!Breaks(shorter, violation)) return;
  violation = *shorter.result.violation;
  finding.record = std::move(shrunk);
  finding.playback = std::move(shorter);
  SaveAgain(investigation, finding);
}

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
    outcome_.shortfall =
        ShortfallOf(outcome_.runs, plan_->fuzz_input ? Extent::kPart : plan_->extent);
    ShrinkAll();
    return std::move(outcome_);
  }

 private:
  void RunInput(const std::string& input) {
    outcome_.unit = "input";
    BytesSource source(input);
    outcome_.runs.Add(1, RunIsolated(*scenario_, source));
    for (const SweepFailure& failure : outcome_.runs.failures) {
      outcome_.findings.push_back(Save(failure, BytesSource(input), DigestOf(input)));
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
    outcome_.complete = IsComplete(runs, *plan_);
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
    if (simplest.seed == finding.failure.seed || Interrupted()) return;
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
      const Investigation investigation = (*investigation_)(violation);
      const auto proceed = [&] { return HasTime(end); };
      ShrinkFinding(*scenario_, investigation, proceed, finding);
      if (investigation.shrink && outcome_.unit == "seed" && !plan_->sweep.keep_going &&
          finding.steps() > kLongStory) {
        TryLaterSeeds(investigation, proceed, finding);
      }
    }
  }

  // A failure may rest on so many accidents of timing that little can be left out, while another
  // seed comes to it sooner.
  void TryLaterSeeds(const Investigation& investigation, const std::function<bool()>& proceed,
                     Finding& finding) {
    constexpr uint64_t kFailuresWanted = 20;
    const SeedRange& all = plan_->sweep.seeds;
    const uint64_t done = outcome_.runs.seeds;
    if (done >= all.count || !proceed()) return;
    const SweepResult later =
        Sweep(*scenario_,
              {.seeds = {all[done], std::min(all.count - done, kFailuresWanted * done), all.stride},
               .jobs = plan_->sweep.jobs,
               .keep_going = true,
               .hang_limit = plan_->sweep.hang_limit,
               .proceed = [&](const SweepResult& /*so_far*/) { return proceed(); }});
    const auto same = std::ranges::find(later.failures, finding.failure.violation.finding(),
                                        [](const auto& each) { return each.violation.finding(); });
    if (same == later.failures.end() || 2 * same->faults >= finding.failure.faults) return;
    Finding other = SaveSeed(*same);
    other.failure.count = finding.failure.count;
    ShrinkFinding(*scenario_, investigation, proceed, other);
    if (!other.replay_file.empty() && other.steps() < finding.steps()) std::swap(finding, other);
    if (other.file_is_new) std::remove(other.replay_file.c_str());
  }

  // Keeps up to a quarter of the time back, or a search that goes on would leave none to shrink in.
  bool Proceed(const SweepResult& so_far) {
    runs_ = so_far.seeds;
    const Duration wanted = kLongestShrink * to_shrink_;
    return HasTime(plan_->time_limit - std::min(wanted, plan_->time_limit / 4));
  }

  Duration Elapsed() const { return Clock::now() - start_; }
  bool HasTime(Duration end) const { return !Interrupted() && Elapsed() < end; }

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

void SaveAsNew(const Investigation& investigation, const std::string& run, Finding& finding) {
  ChooseFile(investigation, run, finding);
  finding.saved = Write(finding, investigation.subject);
  if (finding.saved.ok()) return;
  if (finding.file_is_new) std::remove(finding.replay_file.c_str());
  finding.replay_file.clear();
}

void SaveAgain(const Investigation& investigation, Finding& finding) {
  if (!finding.replay_file.empty()) finding.saved = Write(finding, investigation.subject);
}

bool IsComplete(const SweepResult& runs, const SearchPlan& plan) {
  return runs.seeds > 0 &&
         (runs.seeds == plan.sweep.seeds.count || (plan.open_ended && !Interrupted()));
}

std::string FindingText(const Finding& finding, std::string_view what, const Palette& palette) {
  constexpr size_t kMostLines = 48;
  std::string text =
      std::string(what) + " broke " + ViolationText(finding.failure.violation, palette);
  if (finding.failure.count > 1)
    text += "So did " + Counted(finding.failure.count - 1, "other seed") + ".\n";
  if (!finding.saved.ok()) text += Printable(std::string(finding.saved.message())) + "\n";
  if (!finding.playback) return text;
  const uint64_t steps = finding.steps();
  absl::StrAppend(
      &text, "In ", Counted(steps, "step"),
      steps < finding.steps_before ? ", cut down from " + WithCommas(finding.steps_before) : "",
      ":\n",
      TimelineText(finding.playback->timeline, finding.failure.violation,
                   {.most_lines = kMostLines, .palette = palette}));
  return text;
}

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

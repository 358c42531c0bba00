#include "dejanet/harness/search.h"

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <list>
#include <memory>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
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
// Shrinking is budgeted in runs. This ends it only where each of those takes long.
constexpr Duration kLongestShrink = std::chrono::minutes(2);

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
  return playback.result.violation && IsSameCause(playback.result.violation->finding(), violation);
}

// Runs the failure again from `source`, and saves it as a replay file. `run` goes into the file's
// name, and tells the run from the subject's others: "seed7".
Finding SaveFinding(const Scenario& scenario, const SweepFailure& failure, ChoiceSource& source,
                    const Investigation& investigation, const std::string& run) {
  Finding finding{failure};
  Violation& violation = finding.failure.violation;
  if (violation.rule == kNondeterminismRule || violation.is_error()) return finding;
  TolerantSource tolerant(
      source, [own = violation.finding()](std::string_view other) { return other != own; });
  Playback playback = Play(scenario, tolerant);
  if (const std::optional<Violation>& again = playback.result.violation;
      again && again->is_error()) {
    finding.saved = absl::AbortedError("cannot save the finding: " + again->detail);
    return finding;
  }
  // Damaged memory may take its toll elsewhere in another process.
  const bool crashes_again = violation.rule == kCrashRule && playback.result.violation &&
                             playback.result.violation->rule == kCrashRule;
  if (!crashes_again && !Breaks(playback, violation)) {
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

// Takes the shorter run for the finding's own, if a process of its own agrees that it fails.
void Adopt(const Scenario& scenario, const Investigation& investigation, const Recording& shrunk,
           const std::string& run, Finding& finding) {
  Violation& violation = finding.failure.violation;
  ReplaySource source(shrunk);
  Playback shorter = Play(scenario, source);
  if (!Breaks(shorter, violation)) return;
  const bool renamed = shorter.result.violation.value().finding() != violation.finding();
  violation = shorter.result.violation.value();
  finding.record = shrunk;
  finding.playback = std::move(shorter);
  if (!renamed) return SaveAgain(investigation, finding);
  if (finding.file_is_new) std::remove(finding.replay_file.c_str());
  SaveAsNew(investigation, run, finding);
}

// Shrinking may have shown that two are one, whose circumstances were beside the point.
void MergeAlike(std::vector<Finding>& findings) {
  std::vector<Finding> merged;
  for (Finding& finding : findings) {
    const auto same =
        std::ranges::find(merged, finding.failure.violation.finding(),
                          [](const Finding& each) { return each.failure.violation.finding(); });
    if (same == merged.end()) {
      merged.push_back(std::move(finding));
      continue;
    }
    const uint64_t count = same->failure.count + finding.failure.count;
    if (finding.playback && finding.steps() < same->steps()) std::swap(*same, finding);
    same->failure.count = count;
    if (finding.file_is_new && finding.replay_file != same->replay_file)
      std::remove(finding.replay_file.c_str());
  }
  findings = std::move(merged);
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
      RunSweep();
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
      BytesSource again(input);
      outcome_.findings.push_back(Save(failure, again, DigestOf(input)));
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
    ReplaySource source(*enumeration.failing_run);
    outcome_.findings.push_back(Save(failure, source, absl::StrCat(failure.seed)));
  }

  void RunSweep() {
    if (plan_->corpus) {
      absl::StatusOr<std::unique_ptr<Guide>> guide =
          GuideWithCorpus(*plan_->corpus, outcome_.corpus);
      outcome_.corpus = guide.status();
      outcome_.complete = guide.ok();
      if (!guide.ok()) return;
      guide_ = *std::move(guide);
      sweep_.guide = guide_.get();
    }
    SweepOptions options = sweep_;
    options.proceed = [this](const SweepResult& so_far) {
      SaveNewFailures(so_far);
      return Proceed(so_far);
    };
    outcome_.runs = Sweep(*scenario_, options);
    const SweepResult& runs = outcome_.runs;
    outcome_.complete = IsComplete(runs, *plan_);
    if (guide_) {
      outcome_.caveat = absl::StrCat("Guided: ", Counted(guide_->states(), "state"),
                                     " reached, and ", Counted(guide_->kept(), "run"), " kept.");
    }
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
    Finding finding = Save(failure, *SourceOf(sweep_, failure.seed), absl::StrCat(failure.seed));
    finding.seed_replays = IsPlainSeed(sweep_, failure.seed) && finding.record.passed_over.empty();
    return finding;
  }

  Finding Save(const SweepFailure& failure, ChoiceSource& source, const std::string& number) {
    activity_ = "Saving a run that broke " + Printable(failure.violation.rule);
    const Investigation investigation = (*investigation_)(failure.violation);
    Finding finding =
        SaveFinding(*scenario_, failure, source, investigation, outcome_.unit + number);
    shrinks_ |= finding.playback && investigation.shrink;
    activity_.clear();
    return finding;
  }

  void ShrinkAll() {
    std::vector<Finding*> all;
    for (Finding& finding : outcome_.findings) all.push_back(&finding);
    Shrink(all);
    const bool may_look_further = outcome_.unit == "seed" && !plan_->sweep.keep_going && !guide_;
    for (Finding& finding : outcome_.findings) {
      if (shrinks_ && may_look_further && finding.steps() > kLongStory) TryLaterSeeds(finding);
    }
    MergeAlike(outcome_.findings);
  }

  // One on each core. Each gets an equal share of the time that is left.
  void Shrink(const std::vector<Finding*>& findings) {
    struct Job {
      Finding* finding;
      Investigation investigation;
      Duration end;
      std::unique_ptr<Shrinking> shrinking;
    };
    const int cores = JobCount(plan_->sweep.jobs);
    std::list<Job> jobs;
    for (auto next = findings.begin();
         !jobs.empty() || (next != findings.end() && HasTime(plan_->time_limit));) {
      if (next != findings.end() && std::ssize(jobs) < cores && HasTime(plan_->time_limit)) {
        const Duration share =
            (plan_->time_limit - Elapsed()) / ((findings.end() - next + cores - 1) / cores);
        Finding& finding = **next++;
        const Violation& violation = finding.failure.violation;
        const Investigation investigation = (*investigation_)(violation);
        if (!finding.playback || !investigation.shrink) continue;
        activity_ = "Shrinking a run that broke " + Printable(violation.rule);
        jobs.push_back({&finding, investigation, Elapsed() + std::min(share, kLongestShrink),
                        std::make_unique<Shrinking>(*scenario_, finding.record, violation,
                                                    *investigation.shrink)});
      }
      jobs.remove_if([&](Job& job) {
        if (job.shrinking->Advance(std::chrono::milliseconds(2)) && HasTime(job.end)) return false;
        const Recording best = job.shrinking->best();
        job.shrinking.reset();
        Finding& finding = *job.finding;
        if (best != finding.record) {
          Adopt(*scenario_, job.investigation, best,
                absl::StrCat(outcome_.unit, finding.failure.seed), finding);
        }
        return true;
      });
    }
  }

  // A failure may rest on so many accidents of timing that little can be left out, while another
  // seed comes to it sooner.
  void TryLaterSeeds(Finding& finding) {
    constexpr uint64_t kFailuresWanted = 20;
    const SeedRange& all = plan_->sweep.seeds;
    const uint64_t done = outcome_.runs.seeds;
    const Duration end = std::min(plan_->time_limit, Elapsed() + kLongestShrink / 4);
    if (done >= all.count || !HasTime(end)) return;
    const SweepResult later =
        Sweep(*scenario_,
              {.seeds = {all[done], std::min(all.count - done, kFailuresWanted * done), all.stride},
               .jobs = plan_->sweep.jobs,
               .keep_going = true,
               .hang_limit = plan_->sweep.hang_limit,
               .proceed = [&](const SweepResult& /*so_far*/) { return HasTime(end); }});
    const auto same = std::ranges::find(later.failures, finding.failure.violation.finding(),
                                        [](const auto& each) { return each.violation.finding(); });
    const uint64_t faults = outcome_.runs.failures.front().violation.faults;
    if (same == later.failures.end() || 2 * same->violation.faults >= faults) return;
    Finding other = SaveSeed(*same);
    other.failure.count = finding.failure.count;
    Shrink({&other});
    if (!other.replay_file.empty() && other.steps() < finding.steps()) std::swap(finding, other);
    if (other.file_is_new) std::remove(other.replay_file.c_str());
  }

  // Keeps up to half of the time back, or a search that goes on would leave none to shrink in.
  bool Proceed(const SweepResult& so_far) {
    constexpr int64_t kUsualRunsToShrink = 300;
    runs_ = so_far.seeds;
    if (!shrinks_) return HasTime(plan_->time_limit);
    const Duration one = Elapsed() / static_cast<int64_t>(runs_) * kUsualRunsToShrink;
    const Duration wanted = std::chrono::seconds(1) + one * std::ssize(outcome_.findings);
    return HasTime(plan_->time_limit - std::min(wanted, plan_->time_limit / 2));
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
                        Counted(outcome_.findings.size(), "finding"));
  }

  const Scenario* scenario_;
  const SearchPlan* plan_;
  const std::function<Investigation(const Violation&)>* investigation_;
  std::unique_ptr<Guide> guide_;
  SweepOptions sweep_ = plan_->sweep;  // With the guide.
  Clock::time_point start_ = Clock::now();
  SearchOutcome outcome_;
  uint64_t runs_ = 0;
  bool shrinks_ = false;  // There is a finding to shrink.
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
  if (!finding.record.passed_over.empty()) {
    text += "The run had gone on after " +
            Printable(absl::StrJoin(finding.record.passed_over, " and ")) + ".\n";
  }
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

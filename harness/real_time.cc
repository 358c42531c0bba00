#include "dejanet/harness/real_time.h"

#include <sys/mman.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <list>
#include <memory>
#include <new>
#include <optional>
#include <thread>
#include <utility>

#include "dejanet/sim/drivers/isolated.h"

namespace dejanet {
namespace {

using std::chrono::milliseconds;

constexpr char kCutShort[] = "cut-short";

struct Job {
  uint64_t seed = 0;
  std::optional<Recording> record;  // In place of the seed.
  Time latest = kNever;             // It is of no interest after this.
  // Not called for a run that is cut short.
  std::function<void(Playback)> done;
};

// Tells every process of a pool to end its run.
class StopFlag {
 public:
  StopFlag()
      : flag_(static_cast<std::atomic<bool>*>(mmap(nullptr, sizeof(*flag_), PROT_READ | PROT_WRITE,
                                                   MAP_SHARED | MAP_ANONYMOUS, -1, 0))) {
    if (flag_ == MAP_FAILED) throw std::bad_alloc();
  }
  StopFlag(const StopFlag&) = delete;
  StopFlag& operator=(const StopFlag&) = delete;
  ~StopFlag() { munmap(flag_, sizeof(*flag_)); }

  void Raise() const { *flag_ = true; }
  bool raised() const { return *flag_; }

  void Watch(Sim& sim, Time latest) const {
    if (raised() || sim.now() > latest) return sim.GiveUp(kCutShort, "");
    sim.InBackground(milliseconds(100), [this, &sim, latest] { Watch(sim, latest); });
  }

 private:
  std::atomic<bool>* flag_;
};

class Attempt {
 public:
  Attempt(const Scenario& scenario, Job job, const StopFlag& stop)
      : job_(std::move(job)),
        source_(job_.record ? std::unique_ptr<ChoiceSource>(new ReplaySource(*job_.record))
                            : std::make_unique<SeededSource>(job_.seed)),
        recorder_(*source_),
        run_(
            [&](Sim& sim) {
              stop.Watch(sim, job_.latest);
              scenario(sim);
            },
            recorder_, &playback_.timeline) {}

  // True once it is over.
  bool Advance() {
    std::optional<RunResult> result = run_.Await(Duration::zero());
    if (!result) return false;
    if (result->violation && result->violation->rule == kCutShort) return true;
    playback_.result = *std::move(result);
    playback_.record = recorder_.record();
    job_.done(std::move(playback_));
    return true;
  }

 private:
  Job job_;
  std::unique_ptr<ChoiceSource> source_;
  RecordingSource recorder_;
  Playback playback_;
  IsolatedRun run_;
};

// Until `next` has no job and none is under way, or `proceed` says no.
void RunJobs(const Scenario& scenario, size_t side_by_side,
             const std::function<std::optional<Job>()>& next,
             const std::function<bool()>& proceed) {
  const StopFlag stop;
  std::list<Attempt> attempts;
  for (;;) {
    if (!proceed()) stop.Raise();
    // One at a time, so that a broker meets no sudden crowd.
    const bool has_room = !stop.raised() && attempts.size() < side_by_side;
    if (std::optional<Job> job = has_room ? next() : std::nullopt) {
      attempts.emplace_back(scenario, *std::move(job), stop);
    }
    if (attempts.empty()) return;
    std::this_thread::sleep_for(milliseconds(10));
    attempts.remove_if([](Attempt& attempt) { return attempt.Advance(); });
  }
}

// Two kinds of round take turns. The first leaves out each step alone. The second leaves out
// together those that could go, and ever fewer of them in case that is too many.
class Shrinker {
 public:
  explicit Shrinker(Playback& best) : best_(&best) { BeginSingles(); }

  std::optional<Job> Next() {
    if (waiting_.empty()) return std::nullopt;
    std::vector<size_t> gone = std::move(waiting_.back());
    waiting_.pop_back();
    Recording record = base_;
    for (const size_t step : gone) record.steps[step].taken = false;
    // Whatever happens to the job, the last copy of this ends its part in the round.
    const std::shared_ptr<void> ticket(nullptr, [this](void* /*none*/) { OnEnded(); });
    ++under_way_;
    return Job{.record = std::move(record),
               .latest = best_->result.violation.value().time + std::chrono::seconds(1),
               .done = [this, ticket, gone](Playback run) { OnResult(gone, std::move(run)); }};
  }

 private:
  void BeginSingles() {
    base_ = best_->record;
    base_.others_taken = false;
    singles_ = true;
    for (size_t i = 0; i < base_.steps.size(); ++i) {
      if (base_.steps[i].taken && !base_.steps[i].kind.empty()) waiting_.push_back({i});
    }
  }

  void OnResult(const std::vector<size_t>& gone, Playback run) {
    const std::optional<Violation>& found = run.result.violation;
    if (!found || found->finding() != best_->result.violation.value().finding()) return;
    if (singles_) spare_.push_back(gone.front());
    if (TakenIn(run.record) < TakenIn(best_->record)) *best_ = std::move(run);
  }

  void OnEnded() {
    if (--under_way_ > 0 || !waiting_.empty()) return;
    if (!std::exchange(singles_, false)) return BeginSingles();
    std::vector<size_t> spare = std::exchange(spare_, {});
    std::ranges::sort(spare);
    for (size_t count = spare.size(); count > 1; count = count * 3 / 4) {
      waiting_.emplace_back(spare.begin(), spare.begin() + static_cast<ptrdiff_t>(count));
      if (count < spare.size())
        waiting_.emplace_back(spare.end() - static_cast<ptrdiff_t>(count), spare.end());
    }
  }

  static ptrdiff_t TakenIn(const Recording& record) {
    return std::ranges::count_if(record.steps, &Recording::StepRecord::taken);
  }

  Playback* best_;
  Recording base_;
  std::vector<std::vector<size_t>> waiting_;  // Each is a set of steps to leave out.
  std::vector<size_t> spare_;
  int under_way_ = 0;
  bool singles_ = true;
};

}  // namespace

RealTimeSweep SweepInRealTime(const Scenario& scenario, const SweepOptions& plan,
                              const RealTimeOptions& options) {
  const SeedRange& seeds = plan.seeds;
  RealTimeSweep sweep;
  const auto take = [&](uint64_t seed, Playback playback) {
    sweep.runs.Add(seed, playback.result, plan.baseline);
    const std::vector<SweepFailure>& failures = sweep.runs.failures;
    sweep.playbacks.resize(failures.size());
    const auto own = std::ranges::find(failures, seed, &SweepFailure::seed);
    if (own != failures.end()) sweep.playbacks[own - failures.begin()] = std::move(playback);
  };
  uint64_t begun = 0;
  const auto next = [&]() -> std::optional<Job> {
    if (begun == seeds.count) return std::nullopt;
    const uint64_t seed = seeds[begun++];
    return Job{.seed = seed, .done = [&take, seed](Playback run) { take(seed, std::move(run)); }};
  };
  RunJobs(scenario, options.side_by_side, next, [&] {
    const SweepResult& runs = sweep.runs;
    return options.proceed(runs) && runs.Error() == nullptr &&
           (plan.keep_going || runs.failures.empty());
  });
  return sweep;
}

void ShrinkInRealTime(const Scenario& scenario, std::span<Playback* const> failures,
                      const RealTimeOptions& options) {
  std::list<Shrinker> shrinkers;
  for (Playback* failure : failures) shrinkers.emplace_back(*failure);
  const auto next = [&]() -> std::optional<Job> {
    for (size_t i = 0; i < shrinkers.size(); ++i) {
      shrinkers.splice(shrinkers.end(), shrinkers, shrinkers.begin());
      if (std::optional<Job> job = shrinkers.back().Next()) return job;
    }
    return std::nullopt;
  };
  RunJobs(scenario, options.side_by_side, next, [&] { return options.proceed({}); });
}

}  // namespace dejanet

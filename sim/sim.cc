#include "dejanet/sim/sim.h"

#include <algorithm>

#include "dejanet/core/base/prefetch.h"
#include "dejanet/os/text.h"

namespace dejanet {
namespace {

constexpr Duration kSpinWindow = std::chrono::milliseconds(1);
constexpr int kMostSettleLimits = 48;
constexpr Duration kLongestBacklogCheckGap = std::chrono::seconds(10);

// What the first backlog that is left has to say for itself, if any has.
std::string Explain(const auto& backlogs, std::string otherwise) {
  for (const auto& backlog : backlogs) {
    if (backlog.explain && backlog.count() > 0) return backlog.explain();
  }
  return otherwise;
}

}  // namespace

Sim::Sim(ChoiceSource& source) : world_(source), network_(world_), faults_(*this) {}

Sim::~Sim() {
  world_.trace().DropObservers();
  world_.ClearOdds();
  for (size_t i = 0; i < nodes_.size(); ++i) {
    nodes_[i].set_machine(nullptr);  // Or it would run on, up to the present.
    nodes_[i].CutPower();
  }
}

Node& Sim::AddNode(std::string name, Node::BootFunction boot) {
  Node& node = nodes_.Add(*this, std::move(name), std::move(boot));
  world_.scheduler().set_crowded(nodes_.size() >= kCrowd);
  faults_.Boot(node);
  return node;
}

std::shared_ptr<LoopObserver> Sim::MakeLoopObserver(Node& node) const {
  return loop_observers_ ? loop_observers_(node) : nullptr;
}

void Sim::BeginWork(Duration length) {
  world_.AddWork(1);
  last_action_due_ = std::max(last_action_due_, dejanet::After(now(), length));
}

void Sim::After(Duration delay, std::function<void()> action) {
  BeginWork(delay);
  world_.scheduler().Post(dejanet::After(now(), delay), [this, action = std::move(action)] {
    choices().set_cause({});
    EndWork();
    action();
  });
}

void Sim::InBackground(Duration delay, std::function<void()> action) {
  world_.scheduler().Post(dejanet::After(now(), delay), [this, action = std::move(action)] {
    choices().set_cause({});
    action();
  });
}

bool Sim::BeginStep(const Node& node, Name kind) {
  const uint64_t ordinal = node.CountStep(kind);
  if (!choices().BeginStep({kind, node.id(), ordinal})) return false;
  trace().Add({.kind = TraceEvent::Kind::kStep,
               .node = node.index(),
               .value = static_cast<int64_t>(ordinal),
               .bytes = kind.text()});
  return true;
}

void Sim::Sometimes(Name name, bool condition) {
  auto mark = std::partition_point(marks_.begin(), marks_.end(), [&](const auto& known) {
    return known.first.hash() < name.hash();
  });
  if (mark == marks_.end() || mark->first.hash() != name.hash())
    mark = marks_.emplace(mark, name, false);
  mark->second = mark->second || condition;
}

std::vector<std::pair<std::string_view, bool>> Sim::Marks() const {
  std::vector<std::pair<std::string_view, bool>> marks;
  marks.reserve(marks_.size());
  for (const auto& [name, reached] : marks_) marks.emplace_back(name.text(), reached);
  return marks;
}

Peaks Sim::ReadPeaks() const {
  Peaks peaks;
  for (const auto& reader : peak_readers_) reader(peaks);
  return peaks;
}

void Sim::Fail(std::string_view rule, std::string detail) {
  if (violation_) return;
  if (std::ranges::count(waived_, rule) > 0)
    return trace().CountNotJudged(kNoNode, std::string(rule) + " broke, but is waived");
  violation_ = {std::string(rule), std::move(detail), now()};
}

void Sim::GiveUp(std::string_view label, std::string detail) {
  if (violation_) return;
  violation_ = {std::string(label), std::move(detail), now(), RunOutcome::kNotSimulated};
}

bool Sim::RunNext(Time limit) {
  if (violation_ || !world_.scheduler().RunNext(limit)) return false;
  if (++events_ >= next_spin_check_) CheckForSpin();
  return true;
}

// Over a window and not at one instant, so that creeping on by nanoseconds is caught too.
void Sim::CheckForSpin() {
  const uint64_t allowance = 500'000 + 200 * (nodes_.size() + network_.stream_count());
  if (now() < last_spin_check_ + kSpinWindow) {
    // The world may have grown since the allowance was set.
    if (events_ < last_spin_events_ + allowance) {
      next_spin_check_ = last_spin_events_ + allowance;
      return;
    }
    waived_.clear();  // Or the run would never end.
    return Fail(kSpinRule, std::to_string(events_ - last_spin_events_) + " events ran within " +
                               DurationText(kSpinWindow) +
                               " of virtual time: some code keeps itself busy without waiting");
  }
  last_spin_check_ = now();
  last_spin_events_ = events_;
  next_spin_check_ = events_ + allowance;
}

void Sim::RunTo(Time end) {
  running_to_ = end;
  while (RunNext(end)) {
  }
  if (!violation_) world_.scheduler().AdvanceTo(end);
  choices().set_cause({});
}

void Sim::RunFor(Duration duration) {
  RunTo(dejanet::After(now(), std::max(duration, Duration::zero())));
}

uint64_t Sim::Backlog() const {
  uint64_t total = 0;
  for (const BacklogSource& backlog : backlogs_) total += backlog.count();
  return total;
}

bool Sim::AwaitIdle() {
  Time give_up = dejanet::After(std::max(now(), last_action_due_), settle_limit_);
  // A backlog may fall for ever, as when a livelock's traffic is counted as progress.
  Time last_chance = give_up;
  for (int i = 1; i < kMostSettleLimits; ++i)
    last_chance = dejanet::After(last_chance, settle_limit_);
  uint64_t least_backlog = UINT64_MAX;
  // Backlogs may be costly to count, so ask ever less often.
  for (Duration gap = kSpinWindow; !violation_; gap = std::min(gap * 2, kLongestBacklogCheckGap)) {
    RunTo(now());
    while (world_.has_work() && RunNext(give_up)) RunTo(now());
    const uint64_t backlog = Backlog();
    if (backlog == 0 && !world_.has_work()) return true;
    const bool nearer = backlog > 0 && backlog < least_backlog;
    if (nearer && now() >= last_chance) {
      // Said here, or the judges would blame somebody for work that is still being done.
      Fail(kNeverIdleRule, "the run was still at work after " + std::to_string(kMostSettleLimits) +
                               " times " + DurationText(settle_limit_) + ": " +
                               Explain(backlogs_, "its backlog falls, but does not end"));
      return false;
    }
    if (nearer) {
      least_backlog = backlog;
      give_up = std::max(give_up, dejanet::After(now(), settle_limit_));
    } else if (world_.has_work() || now() >= give_up) {
      // Keepalives can keep a large fleet's network busy for ever; its backlog knows better.
      return backlog == 0 && !backlogs_.empty() && last_action_due_ <= now();
    }
    RunFor(gap);
  }
  return false;
}

void Sim::FailAsNeverIdle() {
  const char* symptom = world_.has_work() ? "bytes are always in transit, or actions never end"
                                          : "work is left that nothing is doing";
  Fail(kNeverIdleRule, "the run came no nearer to idle in " + DurationText(settle_limit_) + ": " +
                           Explain(backlogs_, symptom));
}

void Sim::RunUntilIdle() {
  if (!AwaitIdle()) FailAsNeverIdle();
}

void Sim::HealAndSettle() {
  if (violation_) return;
  faults_.Heal();
  for (const std::function<void()>& action : on_settling_) action();
  const bool idle = AwaitIdle();
  // The judges go first, since they can say what is stuck.
  for (const std::function<void()>& judge : judges_) {
    if (!violation_) judge();
  }
  if (!idle) FailAsNeverIdle();
}

}  // namespace dejanet

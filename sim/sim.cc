#include "dejanet/sim/sim.h"

#include <algorithm>
#include <numeric>

#include "dejanet/os/text.h"
#include "dejanet/sim/prefetch.h"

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

Sim::Sim(ChoiceSource& source) : engine_(source), network_(engine_), faults_(*this) {}

Sim::~Sim() {
  engine_.trace().DropObservers();
  engine_.ClearOdds();
  for (size_t i = 0; i < nodes_.size(); ++i) {
    nodes_[i].set_machine(nullptr);  // Or it would run on, up to the present.
    nodes_[i].CutPower();
  }
}

Node& Sim::AddNode(std::string name, Node::BootFunction boot) {
  Node& node = nodes_.Add(*this, std::move(name), std::move(boot));
  engine_.scheduler().set_crowded(nodes_.size() >= kCrowd);
  node.host().clock().StepWall(date_.time_since_epoch() - NodeClock::kWallEpoch);
  faults_.Boot(node);
  return node;
}

void Sim::After(Duration delay, std::function<void()> action) {
  engine_.BeginWork(delay);
  engine_.scheduler().Post(dejanet::After(now(), delay), [this, action = std::move(action)] {
    choices().set_cause({});
    engine_.EndWork();
    action();
  });
}

void Sim::InBackground(Duration delay, std::function<void()> action) {
  engine_.scheduler().Post(dejanet::After(now(), delay), [this, action = std::move(action)] {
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

bool Sim::IsWaived(const Violation& violation) {
  if (std::ranges::count(waived_, violation.rule) == 0) return false;
  trace().CountNotJudged(kNoNode, violation.rule + " broke, but is waived");
  return true;
}

Violation Sim::Dated(Violation violation) {
  violation.time = now();
  violation.events = trace().size();
  violation.faults = std::accumulate(engine_.struck().begin(), engine_.struck().end(), uint64_t{0});
  return violation;
}

void Sim::Fail(Violation violation) {
  if (violation_ || IsWaived(violation)) return;
  if (tainted_ && (violation.rule == kNeverIdleRule || violation.rule.starts_with("expect"))) {
    return trace().CountNotJudged(kNoNode, violation.rule + ", after another finding");
  }
  violation_ = Dated(std::move(violation));
}

bool Sim::FailOrGoOn(Violation violation, bool taints) {
  if (violation_ || IsWaived(violation)) return false;
  const std::string finding = violation.finding();
  const bool is_new = std::ranges::count(passed_over_, finding, &Violation::finding) == 0;
  if (is_new && !choices().PassesOver(finding)) {
    violation_ = Dated(std::move(violation));
    return false;
  }
  if (is_new) passed_over_.push_back(Dated(std::move(violation)));
  tainted_ |= taints;
  return true;
}

void Sim::Advise(Violation violation) {
  if (violation_ || std::ranges::count(waived_, violation.rule) > 0 ||
      std::ranges::count(advice_, violation.rule, &Violation::rule) > 0) {
    return;
  }
  advice_.push_back(Dated(std::move(violation)));
}

void Sim::GiveUp(std::string_view label, std::string detail) {
  if (violation_) return;
  violation_ = {std::string(label), std::move(detail), now(), RunOutcome::kNotSimulated};
}

bool Sim::RunNext(Time limit) {
  if (violation_ || !engine_.RunNext(limit)) return false;
  if (engine_.events() >= next_spin_check_) CheckForSpin();
  return true;
}

// Over a window and not at one instant, so that creeping on by nanoseconds is caught too.
void Sim::CheckForSpin() {
  const uint64_t events = engine_.events();
  const uint64_t allowance = 500'000 + 200 * (nodes_.size() + network_.stream_count());
  if (now() < last_spin_check_ + kSpinWindow) {
    // The world may have grown since the allowance was set.
    if (events < last_spin_events_ + allowance) {
      next_spin_check_ = last_spin_events_ + allowance;
      return;
    }
    waived_.clear();  // Or the run would never end.
    return Fail(kSpinRule, std::to_string(events - last_spin_events_) + " events ran within " +
                               DurationText(kSpinWindow) +
                               " of virtual time: some code keeps itself busy without waiting");
  }
  last_spin_check_ = now();
  last_spin_events_ = events;
  next_spin_check_ = events + allowance;
}

void Sim::RunTo(Time end) {
  engine_.set_running_to(end);
  while (RunNext(end)) {
  }
  if (!violation_) engine_.scheduler().AdvanceTo(end);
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
  Time give_up = dejanet::After(std::max(now(), engine_.last_work_due()), settle_limit_);
  // A backlog may fall for ever, as when a livelock's traffic is counted as progress.
  Time last_chance = give_up;
  for (int i = 1; i < kMostSettleLimits; ++i)
    last_chance = dejanet::After(last_chance, settle_limit_);
  uint64_t least_backlog = UINT64_MAX;
  // Backlogs may be costly to count, so ask ever less often.
  for (Duration gap = kSpinWindow; !violation_; gap = std::min(gap * 2, kLongestBacklogCheckGap)) {
    RunTo(now());
    while (engine_.has_work() && RunNext(give_up)) RunTo(now());
    const uint64_t backlog = Backlog();
    if (backlog == 0 && !engine_.has_work()) return true;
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
    } else if (engine_.has_work() || now() >= give_up) {
      // Keepalives can keep a large fleet's network busy for ever; its backlog knows better.
      return backlog == 0 && !backlogs_.empty() && engine_.last_work_due() <= now();
    }
    RunFor(gap);
  }
  return false;
}

void Sim::FailAsNeverIdle() {
  const char* symptom = engine_.has_work() ? "bytes are always in transit, or actions never end"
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

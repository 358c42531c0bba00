#include "dejanet/sim/node.h"

#include "dejanet/core/base/check.h"
#include "dejanet/sim/disk.h"
#include "dejanet/sim/machine.h"
#include "dejanet/sim/prefetch.h"
#include "dejanet/sim/sim.h"

namespace dejanet {

using EventKind = TraceEvent::Kind;

Node::Node(Sim& sim, std::string name, BootFunction boot)
    : world_(&sim.engine()),
      nearby_({&nearby_bytes_[0], kNearbyBytes}, sim.engine().memory()),
      host_(sim.engine(), sim.network(), std::move(name), *this, nearby_),
      sim_(&sim),
      boot_(std::move(boot)) {}

Node::~Node() = default;

bool Node::stalled() const { return world_->now() < stalled_until_ || !deferred_.empty(); }

Hardware* Node::hardware() const { return machine_ != nullptr ? machine_->hardware() : nullptr; }

void Node::Blame(std::string_view rule, std::string_view deed) {
  const std::string subject(name());
  sim_->Fail(
      {.rule = std::string(rule), .detail = subject + " " + std::string(deed), .subject = subject});
}

void Node::Note(std::string_view text) {
  world_->trace().Add({.kind = EventKind::kNote, .node = index(), .bytes = text});
}

void Node::Boot(Duration uptime) {
  if (loop_.has_value()) return;
  host_.SetPowered(true);
  host_.clock().StepMonotonic(Time(uptime) - Now());
  world_->trace().Add({.kind = EventKind::kBoot, .node = index()});
  loop_observer_ = sim_->engine().MakeLoopObserver(*this);
  loop_.emplace(host_, loop_observer_.get());
  polling_ = true;
  boot_(*this);
  polling_ = false;
  if (crash_pending_) Discard();
}

void Node::Stop(bool powered) {
  if (!up()) return;
  if (machine_ != nullptr) machine_->Halt();
  host_.SetPowered(powered);
  if (machine_ != nullptr && !powered) machine_->OnPowerLoss();
  crash_pending_ = true;
  if (!polling_) Discard();
}

void Node::Discard() {
  world_->trace().Add({.kind = EventKind::kCrash, .node = index()});
  deferred_.clear();
  gauges_ = nullptr;
  memory_.Clear();
  loop_.reset();
  loop_observer_.reset();
  host_.CloseAllSockets();
  if (host_.has_disk()) disk().OnProcessEnded();
  world_->scheduler().Cancel(wake_up_);
  wake_up_for_ = kNever;
  stalled_until_ = {};
  crash_pending_ = false;
}

void Node::Stall(Duration duration) {
  if (!up()) return;
  ++disturbances_;
  stalled_until_ = After(world_->now(), duration);
  world_->trace().Add({.kind = EventKind::kStall, .node = index(), .value = duration.count()});
  host_.Wake();
}

void Node::StepClock(Duration by) {
  ++disturbances_;
  host_.clock().StepMonotonic(by);
  world_->trace().Add({.kind = EventKind::kClockStep, .node = index(), .value = by.count()});
  wake_up_for_ = Time::min();
  host_.Wake();
}

void Node::StepWallClock(Duration by) {
  host_.clock().StepWall(by);
  if (machine_ != nullptr) host_.Wake();  // It may be waiting for a date.
}

void Node::SetDrift(int32_t ppm) {
  if (hardware() != nullptr) hardware()->SetDrift(ppm);
  host_.clock().SetDrift(world_->now(), ppm);
  wake_up_for_ = Time::min();
  host_.Wake();
}

uint64_t Node::CountStep(const Name& kind) const {
  for (StepCount& steps : steps_) {
    if (steps.kind == kind.hash()) return ++steps.count;
  }
  DEJANET_CHECK(steps_.PushBack({kind.hash(), 1}));
  return 1;
}

void Node::Prefetch(int hops) const {
  if (hops == 0) return PrefetchBetween(this, nearby_bytes_);
  host_.PrefetchLatestStream(hops - 1);
  if (hops == 1) PrefetchBytes(owner_, 128);
  if (hops == 2) nearby_.Prefetch();
}

void Node::WakeUp::OnDue() {
  node_->wake_up_for_ = kNever;
  if (!node_->scheduled()) node_->OnDue();
}

void Node::OnDue() {
  if (!loop_.has_value()) return;
  if (world_->now() < stalled_until_) {
    wake_up_for_ = Time::min();
    return world_->scheduler().Schedule(wake_up_, stalled_until_);
  }
  world_->choices().set_cause(host_.cause());
  world_->trace().AddPoll(index());
  polling_ = true;
  if (!deferred_.empty()) {
    for (const std::function<void()>& action : std::exchange(deferred_, {})) action();
  }
  if (machine_ != nullptr) return PollMachine();
  loop_->Poll(Duration::zero());
  polling_ = false;
  if (crash_pending_) return Discard();
  ScheduleNextPoll();
}

void Node::PollMachine() {
  world_->scheduler().Cancel(
      wake_up_);  // Or it would seem to be an event that the machine must heed.
  const Time next = machine_->Poll();
  polling_ = false;
  if (crash_pending_) return Discard();
  if (host_.HasReadySocket()) return host_.Wake();
  world_->scheduler().Schedule(wake_up_, next);
}

void Node::ScheduleNextPoll() {
  const Time deadline = loop_->NextDeadline();
  if (host_.HasReadySocket() || deadline == Time::min()) return host_.Wake();
  if (deadline == wake_up_for_) return;
  wake_up_for_ = deadline;
  world_->scheduler().Schedule(wake_up_, host_.clock().WhenItReads(deadline));
}

}  // namespace dejanet

#include "dejanet/scenarios/event_loop/timers.h"

#include <algorithm>
#include <string>

#include "dejanet/os/text.h"
#include "dejanet/scenarios/event_loop/rules.h"

namespace dejanet::event_loop {

void Timers::Add(const TimerPlan& plan) {
  Timer& timer = timers_.emplace_back(
      Timer{.plan = plan,
            .due = node_->Now() + (plan.mode.run_now ? Duration() : plan.period),
            .disturbances = node_->disturbances()});
  timer.id = *node_->loop().AddTimer(plan.period, plan.mode, [this, &timer] { Fire(timer); });
}

void Timers::Fire(Timer& timer) {
  if (!timer.live) return Fail(timer, "fired after its end");
  if (IsUndisturbed(timer) && node_->Now() != timer.due) Fail(timer, "fired");
  timer.due += timer.plan.period;
  if (!timer.plan.mode.repeat) {
    timer.live = false;
  } else if (--timer.plan.firings == 0) {
    Stop(timer);
  }
  if (timer.plan.deed == TimerPlan::Deed::kAddOneShot) {
    Add({.period = timer.plan.period / 2});
  } else if (timer.plan.deed != TimerPlan::Deed::kNothing) {
    node_->sim().Sometimes("a timer cancels another", live() > 1);
    Cancel(timer.plan.deed == TimerPlan::Deed::kCancelNewest);
  }
}

void Timers::Cancel(bool newest) {
  Timer* chosen = nullptr;
  for (Timer& timer : timers_) {
    if (timer.live && (newest || chosen == nullptr)) chosen = &timer;
  }
  // With none live, a stale id must do no harm.
  if (!timers_.empty()) Stop(chosen != nullptr ? *chosen : timers_.back());
}

void Timers::Stop(Timer& timer) {
  timer.live = false;
  node_->loop().CancelTimer(timer.id);
}

void Timers::Forget() {
  for (Timer& timer : timers_) timer.live = false;
}

void Timers::CheckNoneOverdue() const {
  for (const Timer& timer : timers_) {
    if (timer.live && IsUndisturbed(timer) && timer.due < node_->Now())
      Fail(timer, "had not fired");
  }
}

size_t Timers::live() const { return std::ranges::count_if(timers_, &Timer::live); }

bool Timers::IsUndisturbed(const Timer& timer) const {
  return timer.disturbances == node_->disturbances();
}

void Timers::Fail(const Timer& timer, const char* what) const {
  node_->sim().Fail(kTimerOffBeat.name,
                    "on " + std::string(node_->name()) + ", a timer of period " +
                        DurationText(timer.plan.period) + " that was due at " +
                        DurationText(timer.due.time_since_epoch()) + " " + what + " at " +
                        DurationText(node_->Now().time_since_epoch()));
}

}  // namespace dejanet::event_loop

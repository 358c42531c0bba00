#include "dejanet/scenarios/confirm/stage.h"

#include <chrono>
#include <string>
#include <thread>

#include "dejanet/core/posix/poller.h"

namespace dejanet::confirm {
namespace {

using std::chrono::milliseconds;

// Turns come often while bytes may be on their way, so that hasty steps race as they did.
constexpr Duration kBusyGap = std::chrono::microseconds(250);
constexpr Duration kBusyFor = milliseconds(3);
constexpr Duration kIdleGap = milliseconds(10);
// Later sleeps make up for less than this. Otherwise each late waking would stretch a long wait.
constexpr Duration kLeastLag = milliseconds(50);

}  // namespace

void Stage::Open(Sim& sim) {
  sim_ = &sim;
  opened_ = BootTime();
  sim.trace().Observe(*this);
}

Duration Stage::Lag() const {
  return BootTime() - opened_ - lateness_ - sim_->now().time_since_epoch();
}

Duration Stage::Lateness() {
  if (const Duration lag = Lag(); lag > kLeastLag) lateness_ += lag;
  return lateness_;
}

void Stage::GiveUp(const absl::Status& status) {
  if (sim_->violation()) return;
  status_ = status;
  sim_->GiveUp("no-verdict", std::string(status.message()));
}

void Stage::OnDue() {
  std::this_thread::sleep_for(-Lag());
  for (RealPart* part : parts_) part->Pump();
  if (scheduled()) return;
  const Time now = sim_->now();
  sim_->engine().scheduler().Schedule(*this,
                                      now + (now < latest_event_ + kBusyFor ? kBusyGap : kIdleGap));
}

void Stage::OnTrace(Time now, const TraceEvent& /*event*/) {
  latest_event_ = now;
  sim_->engine().scheduler().ScheduleLast(*this);
}

}  // namespace dejanet::confirm

#include "scenarios/loop_judge.h"

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "model/monitors/close_order_monitor.h"
#include "model/monitors/timer_monitor.h"

namespace dejanet {
namespace {

using Delivery = CloseOrderMonitor::Delivery;
using Ending = CloseOrderMonitor::Ending;

// Lives for one boot of one node.
class LoopJudge final : public LoopObserver, private Verdicts {
 public:
  explicit LoopJudge(Node& node) : node_(&node), disturbances_(node.disturbances()) {}

  void OnPoll(Time now) override {
    const bool punctual =
        std::exchange(disturbances_, node_->disturbances()) == node_->disturbances();
    if (!punctual) order_.ClockDisturbed();
    order_.Polled(*this);
    timers_.Polled(now, punctual, *this);
  }

  void OnTimerAdded(TimerId id, Duration period, TimerMode mode) override {
    timers_.Added(SlotOf(id), period, mode.repeat, mode.run_now);
  }
  void OnTimerCancelled(TimerId id) override { timers_.Cancelled(SlotOf(id), *this); }
  void OnTimerFired(const TimerQueue::Firing& firing) override {
    if (firing.successor) timers_.Prefetch(*firing.successor);
    timers_.Fired(SlotOf(firing.id), *this);
  }

  void OnDeliver(const Connection& connection, const Event& event, uint32_t serial,
                 Recipient recipient) override {
    if (Is<event::User>(event)) return;  // The user decides when those come.
    order_.Delivered({.connection = SlotOf(connection.id()),
                      .kind = KindOf(event),
                      .serial = serial,
                      .to_handler = recipient == Recipient::kHandler,
                      .closing = connection.closing(),
                      .unread = connection.unread()},
                     *this);
  }

  void OnDrain(const Connection& connection) override {
    order_.DrainRequested(SlotOf(connection.id()),
                          After(connection.loop().now(), connection.options().drain_timeout));
  }

  void OnShut(const Connection& connection) override {
    const CloseCause cause = connection.lifecycle().close_cause();
    const Ending ending = cause == CloseCause::kDrained        ? Ending::kDrained
                          : cause == CloseCause::kDrainTimeout ? Ending::kDrainTimeout
                                                               : Ending::kOther;
    order_.Shut(SlotOf(connection.id()), connection.loop().now(), ending, connection.unread(),
                connection.unsent(), *this);
  }

  void OnShutdownBegin() override { timers_.AllCancelled(); }
  void OnShutdownEnd() override { order_.ShutDown(*this); }

  void OnSettled() {
    if (node_->stalled()) return;
    timers_.Settled(node_->Now(), *this);
    order_.Settled(node_->Now(), *this);
  }

 private:
  static Delivery::Kind KindOf(const Event& event) {
    if (Is<event::Open>(event)) return Delivery::Kind::kOpen;
    if (Is<event::Failure>(event)) return Delivery::Kind::kError;
    return Is<event::Close>(event) ? Delivery::Kind::kClose : Delivery::Kind::kOther;
  }

  void Broken(const Rule& rule, std::string detail) override {
    node_->sim().Fail(rule.name, "on " + std::string(node_->name()) + ", " + detail);
  }

  Node* node_;
  uint32_t disturbances_;
  CloseOrderMonitor order_;
  TimerMonitor timers_;
};

}  // namespace

void JudgeLoops(Sim& sim) {
  auto& judges = sim.Make<std::vector<std::weak_ptr<LoopJudge>>>();
  sim.ObserveLoops([&judges](Node& node) {
    auto judge = std::make_shared<LoopJudge>(node);
    if (node.index() >= judges.size()) judges.resize(node.index() + 1);
    judges[node.index()] = judge;
    return judge;
  });
  sim.OnSettled([&judges] {
    for (const std::weak_ptr<LoopJudge>& weak : judges) {
      if (const std::shared_ptr<LoopJudge> judge = weak.lock()) judge->OnSettled();
    }
  });
}

std::function<void(Sim&)> WithLoopsJudged(std::function<void(Sim&)> scenario) {
  return [scenario = std::move(scenario)](Sim& sim) {
    JudgeLoops(sim);
    scenario(sim);
  };
}

}  // namespace dejanet

// Tells the timer and close-order monitors all that one event loop does.

#ifndef DEJANET_MODEL_MONITORS_LOOP_WATCH_H_
#define DEJANET_MODEL_MONITORS_LOOP_WATCH_H_

#include <cstdint>

#include "dejanet/core/loop/loop.h"
#include "dejanet/model/monitors/close_order_monitor.h"
#include "dejanet/model/monitors/timer_monitor.h"

namespace dejanet {

// A subclass calls Polled() from OnPoll(), since only it knows whether the loop was held up.
class LoopWatch : public LoopObserver {
 public:
  explicit LoopWatch(Verdicts& verdicts, Allocator& allocator = Heap())
      : verdicts_(&verdicts), order_(allocator) {}

  void OnTimerAdded(TimerId id, Duration period, TimerMode mode) final {
    timers_.Added(SlotOf(id), period, mode.repeat, mode.run_now);
  }
  void OnTimerCancelled(TimerId id) final { timers_.Cancelled(SlotOf(id), *verdicts_); }
  void OnTimerFired(const TimerQueue::Firing& firing) final {
    if (firing.successor) timers_.Prefetch(*firing.successor);
    timers_.Fired(SlotOf(firing.id), *verdicts_);
  }

  void OnDeliver(const Connection& connection, const Event& event, uint32_t serial,
                 Recipient recipient) final {
    const bool to_handler = recipient == Recipient::kHandler;
    if (Is<event::User>(event)) return;  // The user decides when those come.
    if (KindOf(event) == Kind::kOther &&
        order_.DeliveredInOrder(SlotOf(connection.id()), serial, to_handler)) {
      return;
    }
    Examine(connection, event, serial, to_handler);
  }

  void OnDrain(const Connection& connection) final {
    order_.DrainRequested(SlotOf(connection.id()),
                          After(connection.loop().now(), connection.options().drain_timeout));
  }

  void OnShut(const Connection& connection) final {
    using Ending = CloseOrderMonitor::Ending;
    const CloseCause cause = connection.lifecycle().close_cause();
    Ending ending = cause == CloseCause::kDrained ? Ending::kDrained : Ending::kOther;
    if (cause == CloseCause::kDrainTimeout) {
      ending = connection.lifecycle().lingering() ? Ending::kLingerTimeout : Ending::kDrainTimeout;
    }
    order_.Shut(SlotOf(connection.id()), connection.loop().now(), ending, connection.unread(),
                connection.unsent(), *verdicts_);
  }

  void OnShutdownBegin() final { timers_.AllCancelled(); }
  void OnShutdownEnd() final { order_.ShutDown(*verdicts_); }

  // The loop has had every chance to poll until `now`.
  void Settled(Time now) const {
    timers_.Settled(now, *verdicts_);
    order_.Settled(now, *verdicts_);
  }

  // Between polls only.
  void Encode(StateEncoder& out) const { out.Add(order_, timers_); }

 protected:
  ~LoopWatch() = default;

  void Polled(Time now, bool punctual) {
    if (!punctual) order_.ClockDisturbed();
    order_.Polled(*verdicts_);
    timers_.Polled(now, punctual, *verdicts_);
  }

 private:
  using Kind = CloseOrderMonitor::Delivery::Kind;

  static Kind KindOf(const Event& event) {
    if (Is<event::Open>(event)) return Kind::kOpen;
    if (Is<event::Failure>(event)) return Kind::kError;
    return Is<event::Close>(event) ? Kind::kClose : Kind::kOther;
  }

  [[gnu::noinline]] void Examine(const Connection& connection, const Event& event, uint32_t serial,
                                 bool to_handler) {
    order_.Delivered({.connection = SlotOf(connection.id()),
                      .kind = KindOf(event),
                      .serial = serial,
                      .to_handler = to_handler,
                      .closing = connection.closing(),
                      .unread = connection.unread()},
                     *verdicts_);
  }

  Verdicts* verdicts_;
  CloseOrderMonitor order_;
  TimerMonitor timers_;
};

}  // namespace dejanet

#endif  // DEJANET_MODEL_MONITORS_LOOP_WATCH_H_

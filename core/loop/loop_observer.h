// A tap on everything that a loop does to its users, for the monitors and the trace.

#ifndef DEJANET_CORE_LOOP_LOOP_OBSERVER_H_
#define DEJANET_CORE_LOOP_LOOP_OBSERVER_H_

#include <cstdint>

#include "dejanet/core/base/time.h"
#include "dejanet/core/loop/event.h"
#include "dejanet/core/loop/lifecycle.h"
#include "dejanet/core/loop/timer_queue.h"

namespace dejanet {

class Connection;

class LoopObserver {
 public:
  enum class Recipient : uint8_t { kLayer, kHandler };

  virtual void OnPoll(Time now) = 0;
  virtual void OnTimerAdded(TimerId id, Duration period, TimerMode mode) = 0;
  virtual void OnTimerCancelled(TimerId id) = 0;
  virtual void OnTimerFired(const TimerQueue::Firing& firing) = 0;

  // `event` is about to be given to one of the connection's layers, or to its handler. `serial`
  // tells it from the connection's other events.
  virtual void OnDeliver(const Connection& connection, const Event& event, uint32_t serial,
                         Recipient recipient) = 0;
  virtual void OnDrain(const Connection& connection) = 0;
  // The socket is about to be shut, and CLOSE is next.
  virtual void OnShut(const Connection& connection) = 0;
  virtual void OnShutdownBegin() = 0;
  virtual void OnShutdownEnd() = 0;

 protected:
  ~LoopObserver() = default;
};

}  // namespace dejanet

#endif  // DEJANET_CORE_LOOP_LOOP_OBSERVER_H_

// One node's timers in the event loop's search, held to the node's own clock.

#ifndef DEJANET_SCENARIOS_EVENT_LOOP_TIMERS_H_
#define DEJANET_SCENARIOS_EVENT_LOOP_TIMERS_H_

#include <cstdint>
#include <deque>

#include "dejanet/sim/sim.h"

namespace dejanet::event_loop {

struct TimerPlan {
  enum class Deed : uint8_t { kNothing, kCancelOldest, kCancelNewest, kAddOneShot };

  Duration period{};
  TimerMode mode;
  uint32_t firings = 1;  // After these, a repeating timer cancels itself.
  Deed deed = Deed::kNothing;
};

class Timers {
 public:
  explicit Timers(Node& node) : node_(&node) {}

  void Add(const TimerPlan& plan);
  void Cancel(bool newest);
  // The loop has shut down.
  void Forget();
  void CheckNoneOverdue() const;
  size_t live() const;

 private:
  struct Timer {
    TimerPlan plan;
    TimerId id{};
    Time due;
    uint32_t disturbances = 0;
    bool live = true;
  };

  void Fire(Timer& timer);
  void Stop(Timer& timer);
  bool IsUndisturbed(const Timer& timer) const;
  void Fail(const Timer& timer, const char* what) const;

  Node* node_;
  std::deque<Timer> timers_;
};

}  // namespace dejanet::event_loop

#endif  // DEJANET_SCENARIOS_EVENT_LOOP_TIMERS_H_

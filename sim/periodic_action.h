// Internal. A workload of evenly spaced actions on one node, which cost no allocation each.

#ifndef DEJANET_SIM_PERIODIC_ACTION_H_
#define DEJANET_SIM_PERIODIC_ACTION_H_

#include <cstdint>

#include "dejanet/core/base/time.h"
#include "dejanet/sim/node.h"
#include "dejanet/sim/scheduler.h"

namespace dejanet {

// Make it with sim.Make(). The run is not idle until the last action has run.
class PeriodicAction : private Schedulable {
 protected:
  // `count` is at least one. The first is due after `delay`. `user` is an object that each action
  // reads, which is fetched along with the node.
  PeriodicAction(Node& node, Duration delay, Duration every, uint64_t count, const void* user);
  ~PeriodicAction() = default;

  // Runs outside the node's own code. `index` counts from zero.
  virtual void Act(uint64_t index) = 0;

 private:
  void Wait(Duration time);
  void OnDue() final;
  void Prefetch(int hops) const final;

  Node* node_;
  const void* user_;
  Duration every_;
  uint64_t count_;
  uint64_t done_ = 0;
};

}  // namespace dejanet

#endif  // DEJANET_SIM_PERIODIC_ACTION_H_

// The general search for the event loop alone: two nodes with timers, layered connections, wakeups
// and shutdowns, under stalls and clock steps. Run it with JudgeLoops(), as DEJANET_TEST does.

#ifndef DEJANET_SCENARIOS_EVENT_LOOP_EVENT_LOOP_H_
#define DEJANET_SCENARIOS_EVENT_LOOP_EVENT_LOOP_H_

#include <cstdint>

#include "dejanet/sim/sim.h"

namespace dejanet::event_loop {

struct Options {
  uint32_t most_steps = 30;
};

// One whole run, which ends by healing and settling.
void Run(Sim& sim, const Options& options = {});

}  // namespace dejanet::event_loop

#endif  // DEJANET_SCENARIOS_EVENT_LOOP_EVENT_LOOP_H_

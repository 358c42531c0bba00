// Has the timer and close-order monitors judge every node's event loop. DEJANET_TEST and the
// command line do this for each run.

#ifndef DEJANET_HARNESS_LOOP_JUDGE_H_
#define DEJANET_HARNESS_LOOP_JUDGE_H_

#include <functional>

#include "dejanet/sim/sim.h"

namespace dejanet {

// Call before adding nodes.
void JudgeLoops(Sim& sim);

std::function<void(Sim&)> WithLoopsJudged(std::function<void(Sim&)> scenario);

}  // namespace dejanet

#endif  // DEJANET_HARNESS_LOOP_JUDGE_H_

// Descriptors with which a program wakes itself: pipes, socket pairs, event counters and timers.

#ifndef DEJANET_SIM_GUEST_SHIM_PIPES_H_
#define DEJANET_SIM_GUEST_SHIM_PIPES_H_

#include <sys/timerfd.h>

#include "dejanet/sim/guest/shim/kernel.h"

namespace dejanet::shim {

Word OpenPipe(int* ends, int flags);
Word OpenSocketPair(int type, int* ends);
Word OpenCounter(unsigned count, int flags);
Word OpenTimer(clockid_t clock, int flags);
Word SetTimer(int descriptor, int flags, const itimerspec* value, itimerspec* old);

}  // namespace dejanet::shim

#endif  // DEJANET_SIM_GUEST_SHIM_PIPES_H_

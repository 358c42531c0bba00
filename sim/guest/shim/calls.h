// Serves a system call of the guest's, whether the kernel trapped it or a replaced function of the
// C library brought it.

#ifndef DEJANET_SIM_GUEST_SHIM_CALLS_H_
#define DEJANET_SIM_GUEST_SHIM_CALLS_H_

#include "dejanet/sim/guest/shim/kernel.h"

namespace dejanet::shim {

Word Serve(const Call& call);

}  // namespace dejanet::shim

#endif  // DEJANET_SIM_GUEST_SHIM_CALLS_H_

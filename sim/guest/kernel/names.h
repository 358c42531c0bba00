// The calls that take a path: those that look at a file, and those that make, move or remove a
// name.

#ifndef DEJANET_SIM_GUEST_KERNEL_NAMES_H_
#define DEJANET_SIM_GUEST_KERNEL_NAMES_H_

#include "dejanet/sim/guest/shim/call.h"

namespace dejanet::shim {

Answer ServeNames(const Call& call);

}  // namespace dejanet::shim

#endif  // DEJANET_SIM_GUEST_KERNEL_NAMES_H_

// read(), write() and their kin, which wait where a description would only say -EAGAIN.

#ifndef DEJANET_SIM_GUEST_KERNEL_TRANSFERS_H_
#define DEJANET_SIM_GUEST_KERNEL_TRANSFERS_H_

#include "dejanet/sim/guest/shim/call.h"

namespace dejanet::shim {

Answer ServeTransfers(const Call& call);

}  // namespace dejanet::shim

#endif  // DEJANET_SIM_GUEST_KERNEL_TRANSFERS_H_

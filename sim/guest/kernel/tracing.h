// As much of ptrace() as LeakSanitizer needs to stop a program's threads and read their registers.

#ifndef DEJANET_SIM_GUEST_KERNEL_TRACING_H_
#define DEJANET_SIM_GUEST_KERNEL_TRACING_H_

#include "dejanet/sim/guest/shim/call.h"

namespace dejanet::shim {

// Nothing unless `id` is a thread that a tracer holds.
Answer WaitForTracee(int id, int* status);
Answer ServeTracing(const Call& call);

}  // namespace dejanet::shim

#endif  // DEJANET_SIM_GUEST_KERNEL_TRACING_H_

// The shim's globals and heap, which hold the model of the kernel. They are private to the guest's
// first process until it starts another, and then shared: only one thread ever runs, so no locks.

#ifndef DEJANET_SIM_GUEST_SHIM_STATE_H_
#define DEJANET_SIM_GUEST_SHIM_STATE_H_

#include <cstddef>

namespace dejanet::shim {

// Zeroed only if it is new. It is never given back.
void* Reserve(size_t size);

// Call it before a fork or an exec.
void ShareState();
// After an exec, on a stack that is not part of the state.
void JoinState(bool (*is_alone)());
bool IsStateShared();

}  // namespace dejanet::shim

#endif  // DEJANET_SIM_GUEST_SHIM_STATE_H_

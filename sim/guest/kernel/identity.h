// What a guest learns of its user and its machine, which is the same on every host, and randomness.

#ifndef DEJANET_SIM_GUEST_KERNEL_IDENTITY_H_
#define DEJANET_SIM_GUEST_KERNEL_IDENTITY_H_

#include <span>

#include "dejanet/sim/guest/shim/call.h"

namespace dejanet::shim {

inline constexpr Word kMemorySize = Word{8} << 30;

Word FillRandom(std::span<char> out);
Answer ServeIdentity(const Call& call);

}  // namespace dejanet::shim

#endif  // DEJANET_SIM_GUEST_KERNEL_IDENTITY_H_

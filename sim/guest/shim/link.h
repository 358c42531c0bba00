// The shim's end of the mailbox.

#ifndef DEJANET_SIM_GUEST_SHIM_LINK_H_
#define DEJANET_SIM_GUEST_SHIM_LINK_H_

#include <cstdint>
#include <string_view>

#include "dejanet/sim/guest/mailbox.h"
#include "dejanet/sim/guest/shim/call.h"
#include "dejanet/sim/guest/shim/entry.h"

namespace dejanet::shim {

using guest::Op;

inline guest::Mailbox& TheMailbox() {
  return *static_cast<guest::Mailbox*>(Argument{kMailboxAddress});
}
inline guest::Mailbox::Header& Header() { return TheMailbox().header; }
inline guest::SocketView& ViewOf(uint16_t socket) {
  return static_cast<guest::SocketView*>(Argument{kMailboxAddress + guest::kViewsOffset})[socket];
}

void MapMailbox();
void Ring(guest::Bell& bell);
void AwaitRing(guest::Bell& bell);

// Call it before anything that differs from seed to seed, or that changes a file. Until then this
// process can serve as the original that later seeds are copied from.
void LeaveOriginal();
// An open file's position would be shared by all copies.
void CountOpenFiles(int change);

// For a request that needs no answer.
void Post(Op op, uint16_t socket, int64_t value = 0, std::string_view bytes = {});
// `bytes` is cut to Mailbox::kLargestRequest.
Word Ask(Op op, uint16_t socket = 0, int64_t value = 0, std::string_view bytes = {});
// Lets time pass, up to the deadline at most.
void Idle(int64_t deadline);

template <class T>
std::string_view BytesOf(const T& value) {
  return {reinterpret_cast<const char*>(&value), sizeof(value)};
}

// Ends the run with an error. The words continue a sentence that begins with the guest's name.
[[noreturn]] void GiveUp(std::string_view words);
[[noreturn]] void GiveUpOnCall(std::string_view call, Word detail);

}  // namespace dejanet::shim

#endif  // DEJANET_SIM_GUEST_SHIM_LINK_H_

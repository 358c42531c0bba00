// The small indexes by which the broker's parts name each other's things.

#ifndef DEJANET_CORE_BROKER_IDS_H_
#define DEJANET_CORE_BROKER_IDS_H_

#include <cstdint>

namespace dejanet::mqtt {

// A network connection. The machine's caller picks it, keeps it small, and may use it again once
// the connection has closed.
enum class PeerId : uint32_t {};
// Counts from zero in the order in which listeners first appeared in the settings.
enum class ListenerId : uint32_t {};
enum class SessionId : uint32_t {};

// Whatever the settings say: the queue of deadlines has room for no more.
inline constexpr uint32_t kMaxSessions = 5'000'000;

}  // namespace dejanet::mqtt

#endif  // DEJANET_CORE_BROKER_IDS_H_

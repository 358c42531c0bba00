// Whether other machines could reach a port of this one.

#ifndef DEJANET_SCENARIOS_CONFIRM_EXPOSURE_H_
#define DEJANET_SCENARIOS_CONFIRM_EXPOSURE_H_

#include <cstdint>

namespace dejanet::confirm {

// By the kernel's tables of TCP sockets.
bool ListensBeyondLoopback(uint16_t port);

// For one line of /proc/net/tcp or /proc/net/tcp6.
bool ListensBeyondLoopback(const char* line, uint16_t port);

}  // namespace dejanet::confirm

#endif  // DEJANET_SCENARIOS_CONFIRM_EXPOSURE_H_

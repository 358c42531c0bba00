// poll(), select() and epoll. A real file is always ready.

#ifndef DEJANET_SIM_GUEST_SHIM_POLLING_H_
#define DEJANET_SIM_GUEST_SHIM_POLLING_H_

#include <poll.h>
#include <sys/epoll.h>
#include <sys/select.h>

#include <cstdint>
#include <span>

#include "dejanet/sim/guest/shim/kernel.h"

namespace dejanet::shim {

Word Poll(std::span<pollfd> requests, int64_t deadline);
Word Select(int count, fd_set* reading, fd_set* writing, fd_set* urgent, int64_t deadline);

Word OpenEpoll(int flags);
Word ControlEpoll(int epoll, int operation, int descriptor, const epoll_event* event);
Word AwaitEpoll(int epoll, epoll_event* out, int most, int64_t deadline);

}  // namespace dejanet::shim

#endif  // DEJANET_SIM_GUEST_SHIM_POLLING_H_

// Unix sockets, among the processes of one guest. None reaches a service of the host, and a name
// outside the guest's folder makes no file there.

#ifndef DEJANET_SIM_GUEST_KERNEL_UNIX_H_
#define DEJANET_SIM_GUEST_KERNEL_UNIX_H_

#include <memory>
#include <string_view>
#include <utility>

#include "dejanet/sim/guest/kernel/sockets.h"

namespace dejanet::shim {

std::shared_ptr<Socket> NewUnixSocket(int type);
std::pair<std::shared_ptr<Socket>, std::shared_ptr<Socket>> NewUnixPair(int type);

// These take a path as the guest gave it.
bool IsSocketName(std::string_view path);
bool RemoveSocketName(std::string_view path);

}  // namespace dejanet::shim

#endif  // DEJANET_SIM_GUEST_KERNEL_UNIX_H_

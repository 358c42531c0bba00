// The files and folders that describe the simulated machine, in place of the host's.

#ifndef DEJANET_SIM_GUEST_KERNEL_MADE_UP_H_
#define DEJANET_SIM_GUEST_KERNEL_MADE_UP_H_

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace dejanet::shim {

std::optional<std::string> MadeUpText(std::string_view path);
std::optional<std::vector<std::string>> MadeUpListing(std::string_view path);

}  // namespace dejanet::shim

#endif  // DEJANET_SIM_GUEST_KERNEL_MADE_UP_H_

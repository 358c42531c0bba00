// Between the paths that a guest uses and the host's. Its folder has the same name in every run,
// and what would tell one host from another is hidden or made up.

#ifndef DEJANET_SIM_GUEST_KERNEL_PATHS_H_
#define DEJANET_SIM_GUEST_KERNEL_PATHS_H_

#include <optional>
#include <string>
#include <string_view>

namespace dejanet::shim {

std::string RealPath(std::string_view path);
std::string GuestPath(std::string_view real_path);
// Of a real descriptor.
std::string GuestPathOf(int descriptor);
// With the links in its folders followed. Empty if one of those does not exist.
std::string WholePath(int folder, std::string_view path);

// These two take a whole path.
bool IsInFolder(std::string_view path);
std::string_view WithinFolder(std::string_view path);

// The rest of a path within the calling process's own folder in /proc, from its slash on.
std::optional<std::string_view> WithinOwnProc(std::string_view path);

}  // namespace dejanet::shim

#endif  // DEJANET_SIM_GUEST_KERNEL_PATHS_H_

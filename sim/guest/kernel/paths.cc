#include "dejanet/sim/guest/kernel/paths.h"

#include <fcntl.h>
#include <linux/limits.h>

#include <algorithm>
#include <array>

#include "dejanet/sim/guest/kernel/processes.h"
#include "dejanet/sim/guest/shim/link.h"

namespace dejanet::shim {
namespace {

constexpr std::string_view kFolder = guest::kFolderPath;
constexpr std::string_view kDescriptors = "/proc/self/fd/";
// The JVM would leave a file there.
constexpr std::string_view kHidden[] = {"/proc/", "/sys/", "/tmp/hsperfdata_", "/etc/localtime"};
constexpr std::string_view kOwnAndTrue[] = {"/maps",    "/smaps", "/environ",
                                            "/cmdline", "/fd/",   "/cwd"};

constinit Immortal<std::string> true_folder;

std::optional<std::string_view> Below(std::string_view path, std::string_view folder) {
  if (!path.starts_with(folder) || (path.size() > folder.size() && path[folder.size()] != '/'))
    return std::nullopt;
  return path.substr(folder.size());
}

std::string LinkOf(int descriptor) {
  return std::string(kDescriptors) + std::to_string(descriptor);
}

std::string LinkToFolder() { return LinkOf(guest::kFolderDescriptor) + "/."; }

// Of a real path. The working folder is the guest's own.
bool MayLeadToFolder(std::string_view path) {
  return !path.empty() && (!path.starts_with('/') || path.starts_with("/proc/self/cwd") ||
                           path.starts_with(LinkToFolder()));
}

std::string TruePathOf(int descriptor) {
  std::array<char, PATH_MAX> path;  // NOLINT(*-member-init)
  const Word size = Real(SYS_readlink, LinkOf(descriptor).c_str(), path.data(), path.size());
  return {path.data(), static_cast<size_t>(std::max<Word>(size, 0))};
}

std::string Translate(std::string_view path) {
  if (const auto rest = Below(path, kFolder)) return LinkToFolder().append(*rest);
  const auto starts = [](std::string_view text) {
    return [text](std::string_view start) { return text.starts_with(start); };
  };
  if (const auto rest = WithinOwnProc(path)) {
    if (*rest == "/exe") return Translate(self->process->executable);
    if (rest->empty() || std::ranges::any_of(kOwnAndTrue, starts(*rest)))
      return "/proc/self" + std::string(*rest);
  }
  return std::string(std::ranges::any_of(kHidden, starts(path)) ? "/proc/nothing/here" : path);
}

}  // namespace

std::optional<std::string_view> WithinOwnProc(std::string_view path) {
  if (!path.starts_with("/proc/")) return std::nullopt;
  if (const auto rest = Below(path, "/proc/self")) return rest;
  if (const auto rest = Below(path, "/proc/thread-self")) return rest;
  return Below(path, "/proc/" + std::to_string(self->process->id));
}

std::string RealPath(std::string_view path) {
  std::string real = Translate(path);
  if (Header().files_vary && MayLeadToFolder(real)) LeaveOriginal();
  return real;
}

std::string GuestPath(std::string_view real_path) {
  if (true_folder->empty()) *true_folder = TruePathOf(guest::kFolderDescriptor);
  auto rest = Below(real_path, *true_folder);
  if (!rest) rest = Below(real_path, LinkToFolder());
  return rest ? std::string(kFolder).append(*rest) : std::string(real_path);
}

std::string GuestPathOf(int descriptor) { return GuestPath(TruePathOf(descriptor)); }

std::string WholePath(int folder, std::string_view path) {
  path = path.substr(0, path.find_last_not_of('/') + 1);
  const size_t name = path.rfind('/') + 1;
  const Word parent =
      Real(SYS_openat, folder, RealPath(name == 0 ? "." : path.substr(0, name)).c_str(), O_PATH);
  if (parent < 0) return "";
  std::string whole = GuestPathOf(static_cast<int>(parent));
  Real(SYS_close, parent);
  return whole.append(whole.ends_with('/') ? "" : "/").append(path.substr(name));
}

bool IsInFolder(std::string_view path) { return Below(path, kFolder).has_value(); }

std::string_view WithinFolder(std::string_view path) {
  return path.substr(std::min(path.size(), kFolder.size() + 1));
}

}  // namespace dejanet::shim

#include "dejanet/cli/privileges.h"

#include <grp.h>
#include <linux/capability.h>
#include <pwd.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdint>
#include <cstring>

#include "absl/strings/str_cat.h"

namespace dejanet::cli {
namespace {

bool KeepOnlyLowPorts() {
  __user_cap_header_struct header{.version = _LINUX_CAPABILITY_VERSION_3};
  std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3> sets{};
  if (syscall(SYS_capget, &header, sets.data()) != 0) return false;
  const uint32_t kept = sets[0].permitted & CAP_TO_MASK(CAP_NET_BIND_SERVICE);
  sets = {{{.effective = kept, .permitted = kept}}};
  return syscall(SYS_capset, &header, sets.data()) == 0;
}

bool Become(const passwd& user) {
  const uid_t uid = user.pw_uid;
  const gid_t gid = user.pw_gid;
  // A supervisor may count on this signal, which a change of user clears.
  int parent_death_signal = 0;
  return prctl(PR_GET_PDEATHSIG, &parent_death_signal) == 0 && prctl(PR_SET_KEEPCAPS, 1L) == 0 &&
         setgid(gid) == 0 && initgroups(user.pw_name, gid) == 0 && setuid(uid) == 0 &&
         KeepOnlyLowPorts() && prctl(PR_SET_NO_NEW_PRIVS, 1L, 0L, 0L, 0L) == 0 &&
         prctl(PR_SET_PDEATHSIG, int64_t{parent_death_signal}) == 0;
}

}  // namespace

absl::Status BecomeUser(const std::string& name) {
  const passwd* user = getpwnam(name.c_str());
  if (user == nullptr && name == "mosquitto") user = getpwnam("nobody");
  if (user == nullptr) return absl::NotFoundError(absl::StrCat("user ", name, ": no such user"));
  if (user->pw_uid == 0 || Become(*user)) return absl::OkStatus();
  // As in a user namespace that maps root alone.
  if (errno == EINVAL) return absl::NotFoundError(absl::StrCat("user ", name, ": no such id here"));
  return absl::PermissionDeniedError(
      absl::StrCat("user ", name, ": cannot change to it: ", std::strerror(errno)));
}

}  // namespace dejanet::cli

// A Linux program and what it starts with.

#ifndef DEJANET_SIM_GUEST_PROGRAM_H_
#define DEJANET_SIM_GUEST_PROGRAM_H_

#include <filesystem>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"

namespace dejanet {

inline constexpr std::string_view kGuestExitRule = "guest-exit";
inline constexpr std::string_view kMemoryRule = "memory-exceeded";
// The label of the error for a program that cannot be simulated.
inline constexpr std::string_view kGuestError = "guest-error";

}  // namespace dejanet

namespace dejanet::guest {

struct Program {
  // The first word is a path, or a name to find on PATH.
  std::vector<std::string> command;
  // Nothing of the caller's environment is passed on.
  std::map<std::string, std::string> environment;
  // What its working folder holds at first, by relative path.
  std::map<std::string, std::string> files;

  bool operator==(const Program&) const = default;
};

// With the environment that every guest has. `folder` takes the place of /guest in it, in the
// command and in the files.
Program MovedTo(Program program, const std::string& folder);

bool IsWithinFolder(const std::filesystem::path& path);
// An error continues a sentence that begins with the program's name.
absl::Status WriteFiles(const Program& program, const std::filesystem::path& folder);

}  // namespace dejanet::guest

#endif  // DEJANET_SIM_GUEST_PROGRAM_H_

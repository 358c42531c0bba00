#include "dejanet/sim/guest/program.h"

#include <algorithm>
#include <cerrno>
#include <fstream>

namespace dejanet::guest {

bool IsWithinFolder(const std::filesystem::path& path) {
  return path.is_relative() && path.has_filename() && std::ranges::count(path, "..") == 0;
}

absl::Status WriteFiles(const Program& program, const std::filesystem::path& folder) {
  for (const auto& [name, text] : program.files) {
    if (!IsWithinFolder(name))
      return absl::InvalidArgumentError("has a file that is not within its folder: " + name);
    const std::filesystem::path path = folder / name;
    if (std::error_code ignored; name.find('/') != std::string::npos)
      std::filesystem::create_directories(path.parent_path(), ignored);
    if (!(std::ofstream(path, std::ios::binary) << text << std::flush))
      return absl::ErrnoToStatus(errno, "cannot be given its file " + name);
  }
  return absl::OkStatus();
}

}  // namespace dejanet::guest

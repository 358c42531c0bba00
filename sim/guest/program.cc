#include "dejanet/sim/guest/program.h"

#include <algorithm>
#include <cerrno>
#include <fstream>

#include "absl/strings/ascii.h"

namespace dejanet::guest {

Program MovedTo(Program program, const std::string& folder) {
  const auto move = [&](std::string& text) {
    constexpr std::string_view kUsual = "/guest";
    if (text.find('\0') != std::string::npos) return;
    // Not within a longer name, as in /home/guest or /guests.
    for (size_t at = text.find(kUsual); at != std::string::npos; at = text.find(kUsual, at + 1)) {
      const bool begins = at == 0 || (!absl::ascii_isalnum(text[at - 1]) && text[at - 1] != '.');
      if (!begins || absl::ascii_isalnum(text[at + kUsual.size()])) continue;
      text.replace(at, kUsual.size(), folder);
      at += folder.size() - 1;
    }
  };
  for (std::string& word : program.command) move(word);
  for (auto& [name, value] : program.environment) move(value);
  for (auto& [name, text] : program.files) move(text);
  // None of them replaces the program's own. With these, the host's settings do not count.
  program.environment.insert(
      {{"HOME", folder},
       {"TMPDIR", folder},
       {"PATH", "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"},
       {"TZ", "UTC0"},
       {"OPENSSL_CONF", "/dev/null"},
       // A deployed program has long had these files, but here a power loss could tear them.
       {"PYTHONDONTWRITEBYTECODE", "1"},
       // So that each line shows when it is printed, as the preloaded library has C's do.
       {"PYTHONUNBUFFERED", "1"}});
  return program;
}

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

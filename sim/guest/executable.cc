#include "dejanet/sim/guest/executable.h"

#include <fcntl.h>
#include <gelf.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <memory>
#include <sstream>
#include <vector>

#include "absl/strings/str_split.h"

namespace dejanet::guest {
namespace {

std::string Variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

std::vector<std::string> SearchPath() {
  std::vector<std::string> folders = absl::StrSplit(Variable("PATH"), ':', absl::SkipEmpty());
  const std::string cache = Variable("XDG_CACHE_HOME");
  const std::string unpacked =
      (cache.empty() ? Variable("HOME") + "/.cache" : cache) + "/dejanet/unpacked";
  folders.insert(folders.end(), {"/usr/sbin", unpacked + "/usr/sbin", unpacked + "/usr/bin"});
  return folders;
}

bool IsExecutable(const std::string& path) {
  std::error_code ignored;
  return access(path.c_str(), X_OK) == 0 && std::filesystem::is_regular_file(path, ignored);
}

absl::Status CheckElf(int file, const std::string& path) {
  elf_version(EV_CURRENT);
  const std::unique_ptr<Elf, int (*)(Elf*)> owner(elf_begin(file, ELF_C_READ, nullptr), elf_end);
  Elf* elf = owner.get();
  GElf_Ehdr header;
  if (gelf_getehdr(elf, &header) == nullptr || header.e_machine != EM_X86_64 ||
      gelf_getclass(elf) != ELFCLASS64) {
    return absl::InvalidArgumentError(path + " is not a Linux program for x86-64");
  }
  return absl::OkStatus();
}

absl::Status Check(const std::string& path, bool may_be_script) {
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (file < 0) return absl::ErrnoToStatus(errno, "cannot read " + path);
  std::string start(256, '\0');
  start.resize(std::max<ssize_t>(pread(file, start.data(), start.size(), 0), 0));
  absl::Status as_elf = CheckElf(file, path);
  close(file);
  if (!may_be_script || !start.starts_with("#!")) return as_elf;
  std::string interpreter;
  std::istringstream(start.substr(2)) >> interpreter;
  return Check(interpreter, /*may_be_script=*/false);
}

}  // namespace

absl::StatusOr<std::string> FindExecutable(const std::string& name) {
  std::string path = name;
  if (name.find('/') == std::string::npos) {
    const std::vector<std::string> folders = SearchPath();
    const auto found = std::ranges::find_if(
        folders, [&](const std::string& folder) { return IsExecutable(folder + "/" + name); });
    if (found == folders.end())
      return absl::NotFoundError("there is no program named \"" + name + "\" on PATH");
    path = *found + "/" + name;
  } else if (!IsExecutable(path)) {
    return absl::NotFoundError(
        path + (access(path.c_str(), F_OK) == 0 ? " is not executable" : " does not exist"));
  }
  if (absl::Status status = Check(path, /*may_be_script=*/true); !status.ok()) return status;
  return std::filesystem::absolute(path).string();
}

}  // namespace dejanet::guest

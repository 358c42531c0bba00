#include "dejanet/os/files.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <fstream>
#include <system_error>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"

namespace dejanet {
namespace {

namespace fs = std::filesystem;

absl::Status WriteAndClose(std::ofstream& file, const fs::path& name, std::string_view contents) {
  if (file) file.write(contents.data(), static_cast<std::streamsize>(contents.size()));
  if (file) file.close();
  if (file) return absl::OkStatus();
  return absl::InvalidArgumentError("cannot write " + name.string() + ": " + std::strerror(errno));
}

absl::Status TooLarge(const fs::path& path, size_t limit) {
  return absl::InvalidArgumentError(
      absl::StrCat(path.string(), ": the file is over the limit of ", limit >> 20, " MB"));
}

// Reads in pieces, since a pipe has no size.
absl::StatusOr<std::string> ReadUpTo(const fs::path& path, size_t limit) {
  std::ifstream file(path, std::ios::binary);
  std::string contents;
  std::array<char, 4096> piece{};
  while (file && contents.size() <= limit) {
    file.read(piece.data(), piece.size());
    contents.append(piece.data(), file.gcount());
  }
  if (contents.size() > limit) return TooLarge(path, limit);
  if (!file.eof()) return absl::NotFoundError(path.string() + ": " + std::strerror(errno));
  return contents;
}

}  // namespace

absl::StatusOr<std::string> ReadWholeFile(const std::filesystem::path& path) {
  constexpr size_t kLimit = size_t{1} << 30;
  std::error_code error;
  const uintmax_t size = fs::file_size(path, error);
  if (error) return absl::NotFoundError(path.string() + ": " + error.message());
  if (size > kLimit) return TooLarge(path, kLimit);
  return ReadUpTo(path, kLimit);
}

absl::StatusOr<std::string> ReadTextFile(const std::string& path) {
  return ReadUpTo(path, 16 << 20);
}

std::string StartOfFile(const std::filesystem::path& path, size_t size) {
  if (std::error_code ignored; !fs::is_regular_file(path, ignored)) return "";
  std::string start(size, '\0');
  std::ifstream file(path, std::ios::binary);
  start.resize(file.read(start.data(), static_cast<std::streamsize>(size)).gcount());
  return start;
}

absl::Status WriteWholeFile(const std::filesystem::path& path, std::string_view contents) {
  std::error_code error;  // Opening the file reports the cause of any that matters.
  fs::create_directories(path.parent_path(), error);
  const fs::file_status old = fs::symlink_status(path, error);
  const bool replaceable =
      !fs::exists(old) || (fs::is_regular_file(old) && access(path.c_str(), W_OK) == 0);
  const fs::path draft = path.parent_path() / absl::StrCat(".dejanet-", getpid(), ".draft");
  if (replaceable && CreateNewFile(draft)) {
    std::ofstream file(draft, std::ios::binary);
    if (fs::exists(old)) fs::permissions(draft, old.permissions(), error);
    absl::Status written = WriteAndClose(file, path, contents);
    if (written.ok() && std::rename(draft.c_str(), path.c_str()) == 0) return written;
    fs::remove(draft, error);
    if (!written.ok()) return written;
  }
  // A device, a pipe, a link, a mount point, or a file in a folder that is not ours to change.
  std::ofstream file(path, std::ios::binary);
  return WriteAndClose(file, path, contents);
}

bool CreateNewFile(const std::filesystem::path& path) {
  const int file = open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, DEFFILEMODE);
  return file >= 0 && close(file) == 0;
}

void ReserveStandardDescriptors() {
  // open() takes the lowest number that is free.
  for (const int descriptor : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(descriptor, F_GETFD) < 0) open("/dev/null", O_RDONLY);
  }
}

std::string FileStem(std::string_view text) {
  constexpr size_t kLongest = 160;
  std::string stem(text.substr(0, kLongest));
  std::ranges::replace_if(
      stem, [](unsigned char c) { return !absl::ascii_isalnum(c) && c != '-' && c != '.'; }, '_');
  return stem;
}

}  // namespace dejanet

#include "cli/report/files.h"

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <fstream>
#include <system_error>

#include "absl/strings/ascii.h"

namespace dejanet {

absl::StatusOr<std::string> ReadWholeFile(const std::filesystem::path& path) {
  constexpr uintmax_t kLargest = uintmax_t{1} << 30;
  std::error_code error;
  const uintmax_t size = std::filesystem::file_size(path, error);
  if (error) return absl::NotFoundError(path.string() + ": " + error.message());
  if (size > kLargest)
    return absl::InvalidArgumentError(path.string() + ": larger than the limit of 1 GiB");
  std::string contents(size, '\0');
  if (!std::ifstream(path, std::ios::binary)
           .read(contents.data(), static_cast<std::streamsize>(size))) {
    return absl::NotFoundError(path.string() + ": " + std::strerror(errno));
  }
  return contents;
}

absl::Status WriteWholeFile(const std::filesystem::path& path, std::string_view contents) {
  std::error_code ignored;  // Opening the file reports the same cause.
  std::filesystem::create_directories(path.parent_path(), ignored);
  if (std::ofstream(path, std::ios::binary)
          .write(contents.data(), static_cast<std::streamsize>(contents.size()))
          .flush()) {
    return absl::OkStatus();
  }
  return absl::InvalidArgumentError("cannot write " + path.string() + ": " + std::strerror(errno));
}

std::string FileStem(std::string_view text) {
  constexpr size_t kLongest = 160;
  std::string stem(text.substr(0, kLongest));
  std::ranges::replace_if(
      stem, [](unsigned char c) { return !absl::ascii_isalnum(c) && c != '-' && c != '.'; }, '_');
  return stem;
}

}  // namespace dejanet

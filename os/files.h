// Whole files, with errors that name the path and the cause.

#ifndef DEJANET_OS_FILES_H_
#define DEJANET_OS_FILES_H_

#include <filesystem>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

namespace dejanet {

// A regular file of up to 1 GB.
absl::StatusOr<std::string> ReadWholeFile(const std::filesystem::path& path);
// For what a person writes, such as settings: a file or a pipe of up to 16 MB.
absl::StatusOr<std::string> ReadTextFile(const std::string& path);
// The first `size` bytes at most. Empty for anything but a regular file that can be read.
std::string StartOfFile(const std::filesystem::path& path, size_t size);
// Makes the folder if need be. Where it can, it replaces the file in one step, so that neither a
// full disk nor a kill leaves half of it.
absl::Status WriteWholeFile(const std::filesystem::path& path, std::string_view contents);
// Makes an empty file. False if the name is taken, so only one of two processes can succeed.
bool CreateNewFile(const std::filesystem::path& path);

// Fills the place of each standard descriptor that is closed, or the next file to be opened would
// be taken for it. Reading it gives nothing, and writing to it still fails with EBADF.
void ReserveStandardDescriptors();

// As much of the text as is safe in a file's name.
std::string FileStem(std::string_view text);

}  // namespace dejanet

#endif  // DEJANET_OS_FILES_H_

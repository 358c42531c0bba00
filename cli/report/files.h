// Whole files, with errors that name the path and the cause.

#ifndef DEJANET_CLI_REPORT_FILES_H_
#define DEJANET_CLI_REPORT_FILES_H_

#include <filesystem>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

namespace dejanet {

absl::StatusOr<std::string> ReadWholeFile(const std::filesystem::path& path);
// Makes the folder if need be.
absl::Status WriteWholeFile(const std::filesystem::path& path, std::string_view contents);

// As much of the text as is safe in a file's name.
std::string FileStem(std::string_view text);

}  // namespace dejanet

#endif  // DEJANET_CLI_REPORT_FILES_H_

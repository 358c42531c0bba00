#include <filesystem>
#include <iostream>

#include "absl/strings/str_replace.h"
#include "dejanet/cli/commands.h"
#include "dejanet/cli/output.h"
#include "dejanet/os/files.h"
#include "dejanet/os/text.h"

namespace dejanet::embedded {

extern const char kStarterScenario[];

}  // namespace dejanet::embedded

namespace dejanet::cli {

Exit InitCommand(const std::string& file, const std::string& program) {
  std::error_code ignored;  // Writing the file reports the same cause.
  if (std::filesystem::exists(file, ignored)) {
    return BadInput(absl::AlreadyExistsError(file + " exists already; give another name"));
  }
  const absl::Status written = WriteWholeFile(
      file, absl::StrReplaceAll(embedded::kStarterScenario, {{"THIS_FILE", ShellWord(file)}}));
  if (!written.ok()) return BadInput(written);
  std::cout << "Wrote " << Printable(file) << ". Run it:\n  " << program << " run "
            << ShellWord(file) << "\n";
  return Exit::kPassed;
}

}  // namespace dejanet::cli

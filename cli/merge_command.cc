#include <filesystem>
#include <iostream>

#include "dejanet/cli/commands.h"
#include "dejanet/cli/output.h"
#include "dejanet/cli/output_paths.h"
#include "dejanet/harness/report/summary.h"
#include "dejanet/os/files.h"

namespace dejanet::cli {

Exit MergeCommand(const std::vector<std::string>& files, const std::string& page) {
  if (const absl::Status outputs = CheckOutputs({page}, files); !outputs.ok())
    return BadInput(outputs);
  SweepSummary summary;
  for (const std::string& file : files) {
    const absl::StatusOr<std::string> json = ReadWholeFile(file);
    if (!json.ok()) return BadInput(json.status());
    const absl::Status added = summary.Add(*json, std::filesystem::path(file).parent_path());
    if (!added.ok())
      return BadInput(absl::InvalidArgumentError(file + ": " + std::string(added.message())));
  }
  std::cout << summary.Text() << summary.Headline() << "\n";
  if (!page.empty()) {
    const absl::Status saved =
        WriteWholeFile(page, summary.Html(std::filesystem::path(page).parent_path()));
    if (!saved.ok()) return BadInput(saved);
  }
  if (summary.failed()) return Exit::kRuleBroken;
  return summary.has_verdict() ? Exit::kPassed : Exit::kIncomplete;
}

}  // namespace dejanet::cli

// Saves a run as a page and as a packet capture.

#ifndef DEJANET_CLI_REPORT_RUN_FILES_H_
#define DEJANET_CLI_REPORT_RUN_FILES_H_

#include <filesystem>
#include <string>

#include "absl/status/status.h"
#include "sim/drivers/run.h"

namespace dejanet {

// An empty path is not written.
struct RunFiles {
  std::filesystem::path html;
  std::filesystem::path pcap;
};

// Runs the scenario once more, if there is a file to write. `subject` heads the page.
absl::Status SaveRun(const Scenario& scenario, ChoiceSource& source, const std::string& subject,
                     const RunFiles& files);

}  // namespace dejanet

#endif  // DEJANET_CLI_REPORT_RUN_FILES_H_

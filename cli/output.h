// What the commands print in common.

#ifndef DEJANET_CLI_OUTPUT_H_
#define DEJANET_CLI_OUTPUT_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "dejanet/cli/commands.h"
#include "dejanet/sim/drivers/sweep.h"

namespace dejanet::cli {

// Both go to standard error.
Exit BadInput(const absl::Status& status);
void Warn(std::string_view text);

// For a run that ended in an error.
absl::Status ErrorOf(const SweepFailure& failure);

struct FailureRow {
  SweepFailure failure;
  uint64_t steps = 0;
  std::string replay_file;       // Empty if there is none.
  std::vector<uint64_t> frames;  // Of a capture.
  std::string page;
};

struct JsonExtras {
  std::vector<FailureRow> advice;
  std::vector<std::string> known_unseen;
  bool complete = true;
  bool has_occasions = false;  // See MqttJudge::ReportOccasions().
};

// The one object that --json prints for `run`, `replay` and `judge`.
std::string JsonText(const SweepResult& result, const std::vector<FailureRow>& failures,
                     const Shortfall& shortfall, const JsonExtras& extras = {});

}  // namespace dejanet::cli

#endif  // DEJANET_CLI_OUTPUT_H_

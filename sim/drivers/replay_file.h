// A failing run as self-contained, readable text (TOML): what ran, and every answer that it got.
// docs/replay.md describes the format.

#ifndef DEJANET_SIM_DRIVERS_REPLAY_FILE_H_
#define DEJANET_SIM_DRIVERS_REPLAY_FILE_H_

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "dejanet/sim/drivers/record.h"

namespace dejanet {

// A model checker's counterexample.
struct ModelReplay {
  std::string name;
  std::map<std::string, std::string> parameters;
  uint64_t initial_state = 0;
  std::vector<std::string> steps;
  std::optional<uint64_t> loop_start;  // This many steps come before those that repeat for ever.

  bool operator==(const ModelReplay&) const = default;
};

struct ReplayFile {
  static constexpr int kFormat = 2;  // What is written. Format 1 is still read.

  // One of these two names what ran, unless it is one of dejanet's own models.
  std::string test;      // "Suite.Name" in a user's binary.
  std::string scenario;  // The scenario's entry in `files`.
  std::map<std::string, std::string> files;

  uint64_t seed = 0;  // Where the run came from; replaying does not use it.
  std::string rule;   // The one that it broke.
  Recording record;
  std::optional<ModelReplay> model;  // In place of the seed and the record.

  bool operator==(const ReplayFile&) const = default;
};

std::string WriteReplayFile(const ReplayFile& replay);

// Errors read "file_name:line: cause".
absl::StatusOr<ReplayFile> ReadReplayFile(std::string_view text, std::string_view file_name);

}  // namespace dejanet

#endif  // DEJANET_SIM_DRIVERS_REPLAY_FILE_H_

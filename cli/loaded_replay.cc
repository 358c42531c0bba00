#include "cli/loaded_replay.h"

#include <utility>

#include "cli/report/files.h"

namespace dejanet::cli {

absl::StatusOr<LoadedReplay> LoadReplay(const std::string& path) {
  const absl::StatusOr<std::string> text = ReadWholeFile(path);
  if (!text.ok()) return text.status();
  absl::StatusOr<ReplayFile> replay = ReadReplayFile(*text, path);
  if (!replay.ok()) return replay.status();
  if (replay->model) {
    return absl::InvalidArgumentError(path + ": this is a model's counterexample, not a run");
  }
  if (!replay->test.empty()) {
    return absl::InvalidArgumentError(
        path + ": this is a run of the C++ test " + replay->test +
        "; run that test's binary with DEJANET_REPLAY set to this file");
  }
  absl::StatusOr<LoadedScenario> loaded = LoadScenario(replay->scenario, replay->files);
  if (!loaded.ok()) {
    return absl::InvalidArgumentError(path + ": in its copy of " +
                                      std::string(loaded.status().message()));
  }
  return LoadedReplay{*std::move(replay), *std::move(loaded)};
}

}  // namespace dejanet::cli

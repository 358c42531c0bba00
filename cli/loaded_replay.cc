#include "dejanet/cli/loaded_replay.h"

#include <utility>

#include "dejanet/cli/trust.h"
#include "dejanet/os/files.h"

namespace dejanet::cli {

absl::StatusOr<LoadedReplay> LoadReplay(const std::string& path, bool trust) {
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
  if (trust) {
    TrustCommandsOf(*loaded);
  } else if (const std::string commands = UntrustedCommandsOf(*loaded); !commands.empty()) {
    return absl::PermissionDeniedError(
        path + ": it would start programs that you have not run in this way before:\n" + commands +
        "They could read and write all your files. If you trust them, add --trust.");
  }
  return LoadedReplay{*std::move(replay), *std::move(loaded)};
}

absl::StatusOr<LoadedScenario> LoadOwnScenario(const std::string& path) {
  // Or a scenario that was sent under such a name would get round the question of trust.
  if (path.ends_with(".replay")) {
    return absl::InvalidArgumentError(
        path + ": a replay file is not a scenario; give it to `replay`, without --seed");
  }
  absl::StatusOr<LoadedScenario> loaded = LoadScenario(path);
  if (loaded.ok()) TrustCommandsOf(*loaded);
  return loaded;
}

}  // namespace dejanet::cli

#include "dejanet/cli/loaded_replay.h"

#include <algorithm>
#include <filesystem>
#include <utility>

#include "absl/strings/match.h"
#include "dejanet/cli/trust.h"
#include "dejanet/os/files.h"
#include "dejanet/scenarios/file/spec.h"

namespace dejanet::cli {
namespace {

namespace fs = std::filesystem;

// Among a scenario's files: the working folder, from which its programs and images are found.
constexpr char kFolderKey[] = "the folder";

LoadOptions LoadOptionsOf(const SubjectOptions& options) {
  LoadOptions load{.allow_remote = options.remote};
  for (const std::string& program : options.programs) {
    const size_t equals = program.find('=');
    const std::string name = equals == std::string::npos ? "" : program.substr(0, equals);
    load.programs[name] = fs::absolute(program.substr(equals + 1));
  }
  return load;
}

bool HasProgramOrImage(const scenario::Spec& spec) {
  const bool searches_board = spec.swarm && spec.swarm->client.capabilities.hardware;
  return searches_board || spec.swarm_client ||
         std::ranges::any_of(spec.brokers,
                             [](const auto& each) { return each.guest.has_value(); }) ||
         std::ranges::any_of(spec.groups,
                             [](const auto& each) { return each.guest || each.firmware; });
}

// From here if it can, since a checkout may have moved, and otherwise from where it was saved.
absl::StatusOr<LoadedScenario> LoadCopy(const ReplayFile& replay, const LoadOptions& options) {
  absl::StatusOr<LoadedScenario> loaded = LoadScenario(replay.scenario, replay.files, options);
  const auto folder = replay.files.find(kFolderKey);
  if (loaded.ok() || folder == replay.files.end()) return loaded;
  const fs::path here = fs::current_path();
  std::error_code error;
  fs::current_path(folder->second, error);
  if (error) return loaded;
  loaded = LoadScenario(replay.scenario, replay.files, options);
  fs::current_path(here);
  return loaded;
}

// A build that the user names is trusted with whatever the saved program was.
bool IsTrustedAsSaved(const ReplayFile& replay, const SubjectOptions& options) {
  if (options.programs.empty()) return false;
  const absl::StatusOr<LoadedScenario> saved = LoadCopy(replay, {.allow_remote = options.remote});
  return saved.ok() && UntrustedCommandsOf(*saved).empty();
}

}  // namespace

absl::StatusOr<LoadedReplay> LoadReplay(const std::string& path, bool trust,
                                        const SubjectOptions& options) {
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
  absl::StatusOr<LoadedScenario> loaded = LoadCopy(*replay, LoadOptionsOf(options));
  if (!loaded.ok() && absl::StartsWith(loaded.status().message(), "--")) return loaded.status();
  if (!loaded.ok()) {
    return absl::InvalidArgumentError(path + ": in its copy of " +
                                      std::string(loaded.status().message()));
  }
  if (trust || IsTrustedAsSaved(*replay, options)) {
    TrustCommandsOf(*loaded);
  } else if (const std::string commands = UntrustedCommandsOf(*loaded); !commands.empty()) {
    return absl::PermissionDeniedError(
        path + ": it would start programs that you have not run in this way before:\n" + commands +
        "They could read and write all your files. If you trust them, add --trust.");
  }
  return LoadedReplay{*std::move(replay), *std::move(loaded)};
}

absl::StatusOr<LoadedScenario> LoadOwnScenario(const std::string& path,
                                               const SubjectOptions& options) {
  // Or a scenario that was sent under such a name would get round the question of trust.
  if (path.ends_with(".replay")) {
    return absl::InvalidArgumentError(
        path + ": a replay file is not a scenario; give it to `replay`, without --seed");
  }
  absl::StatusOr<LoadedScenario> loaded = LoadScenarioWith(LoadOptionsOf(options), path);
  if (!loaded.ok()) return loaded;
  TrustCommandsOf(*loaded);
  if (HasProgramOrImage(*loaded->spec)) loaded->files[kFolderKey] = fs::current_path();
  return loaded;
}

}  // namespace dejanet::cli

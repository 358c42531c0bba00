#include "dejanet/cli/output_paths.h"

#include <algorithm>
#include <filesystem>
#include <span>

#include "dejanet/cli/guest_commands.h"
#include "dejanet/harness/report/junit.h"
#include "dejanet/os/files.h"
#include "dejanet/scenarios/file/spec.h"

namespace dejanet::cli {
namespace {

namespace fs = std::filesystem;

fs::path Resolved(const std::string& path) {
  std::error_code error;
  const fs::path resolved = fs::weakly_canonical(fs::absolute(path, error), error);
  return error ? fs::path(path) : resolved;
}

// By any name, and whether or not it exists yet.
bool IsAmong(const std::string& path, std::span<const std::string> others) {
  return std::ranges::any_of(others, [&](const std::string& other) {
    std::error_code ignored;
    return fs::equivalent(path, other, ignored) || Resolved(path) == Resolved(other);
  });
}

bool IsReplayFile(const std::string& path) {
  constexpr std::string_view kStart = "dejanet_replay";
  return path.ends_with(".replay") || StartOfFile(path, kStart.size()) == kStart;
}

}  // namespace

std::vector<std::string> InputsOf(const LoadedScenario& scenario) {
  std::vector<std::string> inputs = scenario.paths;
  for (const scenario::GroupSpec& group : scenario.spec->groups) {
    if (group.firmware) inputs.push_back(group.firmware->image->path());
  }
  // A guest starts in a folder of its own, so only a full path can be one of the user's files.
  for (const GuestCommand& guest : GuestCommandsOf(scenario)) {
    for (const std::string& word : guest.program.command) {
      if (word.starts_with('/')) inputs.push_back(word);
    }
  }
  return inputs;
}

absl::Status CheckOutputs(const std::vector<std::string>& outputs,
                          const std::vector<std::string>& inputs) {
  for (size_t i = 0; i < outputs.size(); ++i) {
    const std::string& path = outputs[i];
    // A device or a pipe holds nothing that could be lost.
    if (std::error_code ignored; path.empty() || fs::is_other(path, ignored)) continue;
    const auto refuse = [&path](const std::string& what) {
      return absl::InvalidArgumentError("will not write " + path + ": it is " + what);
    };
    if (IsAmong(path, inputs)) return refuse("an input of this command");
    if (IsReplayFile(path)) return refuse("the name of a replay file");
    if (IsAmong(path, std::span(outputs).first(i))) return refuse("named for two outputs");
  }
  return absl::OkStatus();
}

absl::Status SaveErrorAsJunit(const std::string& path, const absl::Status& error) {
  std::error_code ignored;
  if (path.empty() || (std::filesystem::exists(path, ignored) &&
                       StartOfFile(path, kJunitStart.size()) != kJunitStart)) {
    return absl::OkStatus();
  }
  return WriteWholeFile(path, JunitXml("dejanet", {}, error, 0));
}

}  // namespace dejanet::cli

// Scenarios written in TOML, as docs/scenarios.md describes them.
//
//   absl::StatusOr<LoadedScenario> scenario = LoadScenario("examples/fleet.toml");
//   if (!scenario.ok()) Print(scenario.status().message());   // examples/fleet.toml:7: ...
//   scenario->run(sim);

#ifndef DEJANET_SCENARIOS_SCENARIO_FILE_H_
#define DEJANET_SCENARIOS_SCENARIO_FILE_H_

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"

namespace dejanet {

class Sim;
namespace scenario {
struct Spec;
}  // namespace scenario

struct LoadedScenario {
  // One whole run, which ends by healing and settling. Any number of Sims may share it.
  std::function<void(Sim&)> run;
  std::string name;  // The file's base name.
  // All that it was read from, as UTF-8 text: the scenario under `name`, and each mosquitto.conf
  // under the path that the scenario spells, with its includes folded in. So too each board's
  // description and, for a firmware image, its hash and where it is; and a guest's
  // files and where its program is; and what the probe found. A live broker's password is left out.
  std::map<std::string, std::string> files;
  std::vector<std::string> paths;  // Of the files whose text that holds, if it came from disk.
  std::vector<std::string> warnings;
  std::vector<std::string> remarks;            // What its brokers can do, and which act as one.
  std::shared_ptr<const scenario::Spec> spec;  // What `run` runs.
};

struct LoadOptions {
  bool allow_remote = false;  // A live broker may be on another machine.
  // Paths of programs to run in place of those that commands begin with. The empty name stands for
  // the only one.
  std::map<std::string, std::string> programs;
};

// From disk. Errors read "path:line: cause". If it has other people's brokers, it runs them once,
// for the probe.
absl::StatusOr<LoadedScenario> LoadScenario(const std::string& path);
absl::StatusOr<LoadedScenario> LoadScenarioWith(const LoadOptions& options,
                                                const std::string& path);

// The same scenario again from its `name` and `files`, with no disk but for firmware images and
// guests' programs.
absl::StatusOr<LoadedScenario> LoadScenario(const std::string& name,
                                            const std::map<std::string, std::string>& files,
                                            const LoadOptions& options = {});

}  // namespace dejanet

#endif  // DEJANET_SCENARIOS_SCENARIO_FILE_H_

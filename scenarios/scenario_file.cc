#include "dejanet/scenarios/scenario_file.h"

#include <filesystem>
#include <memory>
#include <set>
#include <utility>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "dejanet/core/broker/mosquitto_conf.h"
#include "dejanet/scenarios/board_files.h"
#include "dejanet/scenarios/disk_files.h"
#include "dejanet/scenarios/file/guest_files.h"
#include "dejanet/scenarios/file/read_spec.h"
#include "dejanet/scenarios/file/run_probe.h"
#include "dejanet/scenarios/file/run_spec.h"

namespace dejanet {
namespace {

using Files = std::map<std::string, std::string>;

absl::Status Missing(const std::string& name) {
  return absl::NotFoundError(name + ": the file was not recorded");
}

absl::StatusOr<mqtt::BrokerSettings> RecordedConfig(const Files& files, const std::string& path) {
  const auto file = files.find(path);
  if (file == files.end()) return Missing(path);
  const absl::StatusOr<mqtt::MosquittoConf> conf = mqtt::ReadMosquittoConf(file->second, path);
  if (!conf.ok()) return conf.status();
  return conf->settings;
}

absl::Status RecordConfig(const std::string& scenario_path, const std::string& path,
                          LoadedScenario& loaded) {
  if (path == loaded.name) return absl::InvalidArgumentError("that is the scenario itself");
  if (loaded.files.contains(path)) return absl::OkStatus();
  const std::string on_disk = PathBeside(scenario_path, path);
  loaded.paths.push_back(on_disk);
  const absl::StatusOr<mqtt::MosquittoConf> conf = LoadMosquittoConf(on_disk, &loaded.paths);
  if (!conf.ok()) return conf.status();
  for (const mqtt::IgnoredOption& option : conf->ignored) {
    loaded.warnings.push_back(absl::StrCat(option.file, ":", option.line, ": ",
                                           absl::CHexEscape(option.name), " is ignored"));
  }
  loaded.files[path] = mqtt::WriteMosquittoConf(conf->settings);
  return absl::OkStatus();
}

constexpr char kProbeKey[] = "the probe";

// `seen` has the first word of each command.
absl::Status CheckSubstitutes(const LoadOptions& options, const std::set<std::string>& seen) {
  for (const auto& [name, path] : options.programs) {
    if (name.empty() ? seen.size() == 1 : seen.contains(name)) continue;
    if (seen.empty()) return absl::InvalidArgumentError("--program: the scenario has no command");
    return absl::InvalidArgumentError("--program: write NAME=PATH, where NAME is one of: " +
                                      absl::StrJoin(seen, ", "));
  }
  return absl::OkStatus();
}

std::vector<std::string> RemarksOn(const scenario::Spec& spec) {
  std::vector<std::string> remarks;
  if (spec.swarm && !spec.brokers.empty()) {
    remarks.push_back(spec.brokers.front().name + ": " + Describe(spec.brokers.front().abilities));
  }
  for (const std::vector<std::string>& names : spec.joined_brokers) {
    remarks.push_back(absl::StrJoin(names, "+") + ": judged as one broker");
  }
  return remarks;
}

absl::Status Read(const std::string& shown_name, scenario::Loaders load, const LoadOptions& options,
                  LoadedScenario& loaded) {
  std::set<std::string> programs;
  load.guest.substitute = [&, substitute = load.guest.substitute](const std::string& name) {
    programs.insert(name);
    return substitute(name);
  };
  load.allow_remote = options.allow_remote;
  if (loaded.files.contains(kProbeKey)) load.probe = loaded.files[kProbeKey];
  absl::StatusOr<scenario::Spec> spec =
      scenario::ReadSpec(loaded.files[loaded.name], shown_name, load);
  if (!spec.ok()) return spec.status();
  loaded.remarks = RemarksOn(*spec);
  loaded.spec = std::make_shared<const scenario::Spec>(*std::move(spec));
  loaded.run = [shared = loaded.spec](Sim& sim) { scenario::RunSpec(shared, sim); };
  return CheckSubstitutes(options, programs);
}

// Replay files hold the scenario, and are passed around.
absl::Status LeaveOutPassword(const std::string& path, LoadedScenario& loaded) {
  const scenario::LiveSpec* live = LiveBrokerOf(*loaded.spec);
  if (live == nullptr || !live->has_written_password) return absl::OkStatus();
  constexpr char kVariable[] = R"({ env = "DEJANET_PASSWORD" })";
  const std::string password = live->address.login.password.value_or("");
  if (password.empty() ||
      absl::StrReplaceAll({{'"' + password + '"', kVariable}, {"'" + password + "'", kVariable}},
                          &loaded.files[loaded.name]) > 0) {
    return absl::OkStatus();
  }
  return absl::InvalidArgumentError(path +
                                    ": the password could not be kept out of replay files; "
                                    "write it in plain quotes, or as " +
                                    kVariable);
}

}  // namespace

absl::StatusOr<LoadedScenario> LoadScenario(const std::string& path) {
  return LoadScenarioWith({}, path);
}

absl::StatusOr<LoadedScenario> LoadScenarioWith(const LoadOptions& options,
                                                const std::string& path) {
  absl::StatusOr<std::string> text = ReadTextFile(path);
  if (!text.ok()) return text.status();
  LoadedScenario loaded{.name = std::filesystem::path(path).filename(), .paths = {path}};
  loaded.files[loaded.name] = *std::move(text);
  scenario::RecordSubstitutes(options, loaded);
  // Settings come from the recorded text here too, so that a replay cannot differ.
  const auto load_config = [&](const std::string& config) -> absl::StatusOr<mqtt::BrokerSettings> {
    if (absl::Status status = RecordConfig(path, config, loaded); !status.ok()) return status;
    return RecordedConfig(loaded.files, config);
  };
  const auto load_firmware = [&](const scenario::FirmwareNames& names) {
    if (IsBoardPath(names.board)) loaded.paths.push_back(PathBeside(path, names.board));
    return scenario::RecordFirmware(path, names, loaded);
  };
  scenario::GuestLoader load_guest = scenario::RecordGuests(path, loaded);
  load_guest.read = [&, read = load_guest.read](const std::string& name) {
    loaded.paths.push_back(PathBeside(path, name));
    return read(name);
  };
  const scenario::Loaders load{load_config, load_firmware, load_guest};
  if (absl::Status status = Read(path, load, options, loaded); !status.ok()) return status;
  const absl::StatusOr<std::string> probe = scenario::RunProbe(*loaded.spec);
  if (!probe.ok())
    return absl::Status(probe.status().code(), absl::StrCat(path, ": ", probe.status().message()));
  if (!probe->empty()) {
    loaded.files[kProbeKey] = *probe;
    if (absl::Status status = Read(path, load, options, loaded); !status.ok()) return status;
  }
  if (absl::Status status = LeaveOutPassword(path, loaded); !status.ok()) return status;
  return loaded;
}

absl::StatusOr<LoadedScenario> LoadScenario(const std::string& name, const Files& files,
                                            const LoadOptions& options) {
  if (!files.contains(name)) return Missing(name);
  LoadedScenario loaded{.name = name, .files = files};
  scenario::RecordSubstitutes(options, loaded);
  const auto load_config = [&](const std::string& config) { return RecordedConfig(files, config); };
  const auto load_firmware = [&](const scenario::FirmwareNames& names) {
    return scenario::RecordedFirmware(names, loaded);
  };
  if (absl::Status status = Read(
          name, {load_config, load_firmware, scenario::RecordedGuests(loaded), /*recorded=*/true},
          options, loaded);
      !status.ok())
    return status;
  return loaded;
}

}  // namespace dejanet

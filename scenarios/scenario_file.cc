#include "dejanet/scenarios/scenario_file.h"

#include <filesystem>
#include <memory>
#include <utility>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "dejanet/core/broker/mosquitto_conf.h"
#include "dejanet/scenarios/board_files.h"
#include "dejanet/scenarios/disk_files.h"
#include "dejanet/scenarios/file/guest_files.h"
#include "dejanet/scenarios/file/read_spec.h"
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

absl::Status Read(const std::string& shown_name, const scenario::Loaders& load,
                  LoadedScenario& loaded) {
  absl::StatusOr<scenario::Spec> spec =
      scenario::ReadSpec(loaded.files[loaded.name], shown_name, load);
  if (!spec.ok()) return spec.status();
  loaded.spec = std::make_shared<const scenario::Spec>(*std::move(spec));
  loaded.run = [shared = loaded.spec](Sim& sim) { scenario::RunSpec(shared, sim); };
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<LoadedScenario> LoadScenario(const std::string& path) {
  absl::StatusOr<std::string> text = ReadTextFile(path);
  if (!text.ok()) return text.status();
  LoadedScenario loaded{.name = std::filesystem::path(path).filename(), .paths = {path}};
  loaded.files[loaded.name] = *std::move(text);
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
  if (absl::Status status = Read(path, {load_config, load_firmware, load_guest}, loaded);
      !status.ok())
    return status;
  return loaded;
}

absl::StatusOr<LoadedScenario> LoadScenario(const std::string& name, const Files& files) {
  if (!files.contains(name)) return Missing(name);
  LoadedScenario loaded{.name = name, .files = files};
  const auto load_config = [&](const std::string& config) { return RecordedConfig(files, config); };
  const auto load_firmware = [&](const scenario::FirmwareNames& names) {
    return scenario::RecordedFirmware(names, loaded);
  };
  if (absl::Status status = Read(
          name, {load_config, load_firmware, scenario::RecordedGuests(loaded), /*recorded=*/true},
          loaded);
      !status.ok())
    return status;
  return loaded;
}

}  // namespace dejanet

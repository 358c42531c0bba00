#include "dejanet/scenarios/file/guest_files.h"

#include <filesystem>

#include "dejanet/scenarios/disk_files.h"
#include "dejanet/scenarios/file/labels.h"

namespace dejanet::scenario {
namespace {

using TextOrError = absl::StatusOr<std::string>;

// Kept apart from the names under which a scenario's other files are recorded.
std::string KeyOfProgram(const std::string& name) { return "program " + name; }
std::string KeyOfFile(const std::string& name) { return "file " + name; }

TextOrError Recorded(const LoadedScenario& loaded, const std::string& key) {
  const auto file = loaded.files.find(key);
  if (file == loaded.files.end()) return absl::NotFoundError("the " + key + " was not recorded");
  return file->second;
}

// So that it is not taken for a name to find on PATH.
TextOrError PathOf(const std::string& place) {
  const TextOrError file = FileAt(place);
  return file.ok() ? std::filesystem::absolute(*file).lexically_normal().string() : file;
}

std::string KeyOfSubstitute(const std::string& name) { return "in place of " + name; }

auto SubstitutesIn(const LoadedScenario& loaded) {
  return [&loaded](const std::string& name) -> std::optional<std::string> {
    for (const std::string& key : {KeyOfSubstitute(name), KeyOfSubstitute("")}) {
      if (const auto file = loaded.files.find(key); file != loaded.files.end()) return file->second;
    }
    return std::nullopt;
  };
}

}  // namespace

void RecordSubstitutes(const LoadOptions& options, LoadedScenario& loaded) {
  if (options.programs.empty()) return;
  std::erase_if(loaded.files,
                [](const auto& file) { return file.first.starts_with(KeyOfSubstitute("")); });
  for (const auto& [name, path] : options.programs) {
    loaded.files[KeyOfSubstitute(name)] = std::filesystem::absolute(path).lexically_normal();
  }
}

GuestLoader RecordGuests(const std::string& scenario_path, LoadedScenario& loaded) {
  return {[&](const std::string& name) {
            return PathOf(loaded.files[KeyOfProgram(name)] = PlaceOf(scenario_path, name));
          },
          [&](const std::string& name) {
            TextOrError text = ReadTextFile(PathBeside(scenario_path, name));
            if (text.ok()) loaded.files[KeyOfFile(name)] = *text;
            return text;
          },
          SubstitutesIn(loaded)};
}

GuestLoader RecordedGuests(const LoadedScenario& loaded) {
  return {[&](const std::string& name) {
            const TextOrError place = Recorded(loaded, KeyOfProgram(name));
            return place.ok() ? PathOf(*place) : place;
          },
          [&](const std::string& name) { return Recorded(loaded, KeyOfFile(name)); },
          SubstitutesIn(loaded)};
}

}  // namespace dejanet::scenario

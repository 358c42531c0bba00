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

}  // namespace

GuestLoader RecordGuests(const std::string& scenario_path, LoadedScenario& loaded) {
  return {[&](const std::string& name) {
            return PathOf(loaded.files[KeyOfProgram(name)] = PlaceOf(scenario_path, name));
          },
          [&](const std::string& name) {
            TextOrError text = ReadTextFile(PathBeside(scenario_path, name));
            if (text.ok()) loaded.files[KeyOfFile(name)] = *text;
            return text;
          }};
}

GuestLoader RecordedGuests(const LoadedScenario& loaded) {
  return {[&](const std::string& name) {
            const TextOrError place = Recorded(loaded, KeyOfProgram(name));
            return place.ok() ? PathOf(*place) : place;
          },
          [&](const std::string& name) { return Recorded(loaded, KeyOfFile(name)); }};
}

}  // namespace dejanet::scenario

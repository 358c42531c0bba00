#include "dejanet/scenarios/file/labels.h"

#include <cstdlib>
#include <filesystem>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "dejanet/scenarios/disk_files.h"

namespace dejanet::scenario {
namespace {

bool IsLabel(const std::string& name) {
  return name.starts_with("//") && name.find(':') != std::string::npos;
}

// A test runs among its data. Anything else finds what the workspace last built.
std::string BuiltPath(const std::string& label) {
  const std::string file = absl::StrReplaceAll(label.substr(label[2] == ':' ? 3 : 2), {{":", "/"}});
  if (const char* data = std::getenv("TEST_SRCDIR"); data != nullptr) {
    const char* workspace = std::getenv("TEST_WORKSPACE");
    return absl::StrCat(data, "/", workspace != nullptr ? workspace : ".", "/", file);
  }
  const char* workspace = std::getenv("BUILD_WORKSPACE_DIRECTORY");
  return absl::StrCat(workspace != nullptr ? workspace : ".", "/bazel-bin/", file);
}

}  // namespace

std::string PlaceOf(const std::string& scenario_path, const std::string& label_or_path) {
  return IsLabel(label_or_path) ? label_or_path : PathBeside(scenario_path, label_or_path);
}

absl::StatusOr<std::string> FileAt(const std::string& place, const std::string& extension) {
  if (!IsLabel(place)) return place;
  std::string path = BuiltPath(place) + extension;
  if (std::error_code ignored; std::filesystem::exists(path, ignored)) return path;
  return absl::NotFoundError(absl::StrCat(path, " is missing: run `./bazelw build ", place,
                                          "`, or in a test add that to its data"));
}

}  // namespace dejanet::scenario

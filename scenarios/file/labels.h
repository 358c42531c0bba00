// A scenario may name a program or a firmware image by its Bazel label.

#ifndef DEJANET_SCENARIOS_FILE_LABELS_H_
#define DEJANET_SCENARIOS_FILE_LABELS_H_

#include <string>

#include "absl/status/statusor.h"

namespace dejanet::scenario {

// A label stays as it is, and a path is taken from the scenario's folder.
std::string PlaceOf(const std::string& scenario_path, const std::string& label_or_path);

// The file at such a place. `extension` is what the label's rule adds to its name.
absl::StatusOr<std::string> FileAt(const std::string& place, const std::string& extension = "");

}  // namespace dejanet::scenario

#endif  // DEJANET_SCENARIOS_FILE_LABELS_H_

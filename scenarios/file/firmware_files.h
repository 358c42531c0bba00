// Finds the images and boards that a scenario names, and records them for replay files. A board's
// description is recorded whole, and an image by its path and a hash of what it loads.

#ifndef DEJANET_SCENARIOS_FILE_FIRMWARE_FILES_H_
#define DEJANET_SCENARIOS_FILE_FIRMWARE_FILES_H_

#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "dejanet/hw_models/boards/image.h"
#include "dejanet/scenarios/scenario_file.h"

namespace dejanet::scenario {

// As the scenario spells them.
struct FirmwareNames {
  std::string firmware;  // A path, or the label of a firmware_image().
  std::string board;
  std::string cpu;  // May be empty.
  std::vector<std::string> beside;
};

using ImageOrError = absl::StatusOr<std::shared_ptr<const hw::Image>>;

ImageOrError RecordFirmware(const std::string& scenario_path, const FirmwareNames& names,
                            LoadedScenario& loaded);
// Adds a warning if the image is not the one that was recorded.
ImageOrError RecordedFirmware(const FirmwareNames& names, LoadedScenario& loaded);

}  // namespace dejanet::scenario

#endif  // DEJANET_SCENARIOS_FILE_FIRMWARE_FILES_H_

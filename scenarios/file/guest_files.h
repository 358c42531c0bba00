// Finds the programs and files that a scenario's guests name, and records them for replay files:
// a file whole, and a program by its place.

#ifndef DEJANET_SCENARIOS_FILE_GUEST_FILES_H_
#define DEJANET_SCENARIOS_FILE_GUEST_FILES_H_

#include <string>

#include "dejanet/scenarios/file/read_guest.h"
#include "dejanet/scenarios/scenario_file.h"

namespace dejanet::scenario {

void RecordSubstitutes(const LoadOptions& options, LoadedScenario& loaded);
// Both results refer to their arguments.
GuestLoader RecordGuests(const std::string& scenario_path, LoadedScenario& loaded);
GuestLoader RecordedGuests(const LoadedScenario& loaded);

}  // namespace dejanet::scenario

#endif  // DEJANET_SCENARIOS_FILE_GUEST_FILES_H_

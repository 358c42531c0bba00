// The keys of a group whose nodes are emulated boards.

#ifndef DEJANET_SCENARIOS_FILE_READ_FIRMWARE_H_
#define DEJANET_SCENARIOS_FILE_READ_FIRMWARE_H_

#include <functional>

#include "dejanet/scenarios/file/firmware_files.h"
#include "dejanet/scenarios/file/read_parts.h"
#include "dejanet/scenarios/file/spec.h"

namespace dejanet::scenario {

using FirmwareLoader = std::function<ImageOrError(const FirmwareNames&)>;

// Returns the value of expect.exactly_once_at, or null, since that may name a later group.
const Value* ReadFirmware(const Value& firmware, Table& table, const FirmwareLoader& load,
                          GroupSpec& group);

}  // namespace dejanet::scenario

#endif  // DEJANET_SCENARIOS_FILE_READ_FIRMWARE_H_

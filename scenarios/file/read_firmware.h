// The keys of a group whose nodes are emulated boards.

#ifndef DEJANET_SCENARIOS_FILE_READ_FIRMWARE_H_
#define DEJANET_SCENARIOS_FILE_READ_FIRMWARE_H_

#include <functional>

#include "dejanet/scenarios/file/firmware_files.h"
#include "dejanet/scenarios/file/read_parts.h"
#include "dejanet/scenarios/file/spec.h"

namespace dejanet::scenario {

using FirmwareLoader = std::function<ImageOrError(const FirmwareNames&)>;

void ReadFirmware(const Value& firmware, Table& table, const FirmwareLoader& load,
                  GroupSpec& group);
// Those of its `expect` table that only a board has.
void ReadFirmwareExpectations(Table& expect, FirmwareSpec& firmware);

}  // namespace dejanet::scenario

#endif  // DEJANET_SCENARIOS_FILE_READ_FIRMWARE_H_

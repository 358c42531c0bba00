// Loads firmware as users name it: a file, a board, and perhaps another CPU for that board and
// more files to load beside the first.

#ifndef DEJANET_SCENARIOS_BOARD_FILES_H_
#define DEJANET_SCENARIOS_BOARD_FILES_H_

#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "dejanet/hw_models/boards/image.h"

namespace dejanet {

// A name with a dot or a slash in it is a description's path, and any other a built-in board.
bool IsBoardPath(const std::string& board);

absl::StatusOr<std::shared_ptr<const hw::Image>> LoadFirmware(
    const std::string& elf, const std::string& board, const std::string& cpu = "",
    const std::vector<std::string>& beside = {});

}  // namespace dejanet

#endif  // DEJANET_SCENARIOS_BOARD_FILES_H_

// The guest's folder is real, but its disk is the simulator's. This tells that of each change, lets
// it refuse or delay one, and gives the files virtual times. Paths here are whole.

#ifndef DEJANET_SIM_GUEST_KERNEL_FOLDER_H_
#define DEJANET_SIM_GUEST_KERNEL_FOLDER_H_

#include <cstdint>
#include <string_view>

#include "dejanet/sim/guest/mailbox.h"
#include "dejanet/sim/guest/shim/call.h"

namespace dejanet::shim {

using guest::FileChange;

// After a name has been made, moved or removed. Paths outside the folder are passed over.
void ReportName(FileChange::Kind kind, std::string_view path, std::string_view other = {});
// Before a file's bytes from `begin` to `end` change. Gives 0 if they may.
Word AdmitWrite(std::string_view path, int64_t begin, int64_t end);
void ReportMapping(std::string_view path);
// Returns once it is on the disk.
Word Sync(std::string_view path);
Word SyncMappedFiles();
Word SyncEverything();

// Sets a file's times to now. `path` may be null, for the descriptor itself.
void Touch(int descriptor, const char* real_path = nullptr);

}  // namespace dejanet::shim

#endif  // DEJANET_SIM_GUEST_KERNEL_FOLDER_H_

// The way to the files that settings name, since core/ does no file I/O.

#ifndef DEJANET_CORE_BROKER_FILE_READER_H_
#define DEJANET_CORE_BROKER_FILE_READER_H_

#include <functional>
#include <string>

#include "absl/status/statusor.h"

namespace dejanet::mqtt {

// Gives a whole file, or an error that reads "path: cause".
using FileReader = std::function<absl::StatusOr<std::string>(const std::string& path)>;

}  // namespace dejanet::mqtt

#endif  // DEJANET_CORE_BROKER_FILE_READER_H_

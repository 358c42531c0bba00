// The lines of a password or ACL file.

#ifndef DEJANET_CORE_ACCESS_LINES_H_
#define DEJANET_CORE_ACCESS_LINES_H_

#include <functional>
#include <string>
#include <string_view>

#include "absl/status/status.h"

namespace dejanet::mqtt {

// Calls `read` with each line that is neither blank nor a comment, trimmed. `read` returns what is
// wrong with it, or nothing. The first problem comes back as "file:line: cause".
absl::Status ForEachLine(std::string_view text, std::string_view file_name,
                         const std::function<std::string(std::string_view)>& read);

std::string_view Trimmed(std::string_view text);

}  // namespace dejanet::mqtt

#endif  // DEJANET_CORE_ACCESS_LINES_H_

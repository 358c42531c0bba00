// Shows a peer's or a file's bytes in a log or a message. It is not freestanding.

#ifndef DEJANET_CORE_BASE_QUOTE_H_
#define DEJANET_CORE_BASE_QUOTE_H_

#include <cstddef>
#include <string>
#include <string_view>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"

namespace dejanet {

// In quotes, escaped to printable ASCII, and cut if it is long.
inline std::string QuoteBytes(std::string_view bytes) {
  constexpr size_t kLongest = 64;
  const std::string_view shown = bytes.substr(0, kLongest);
  return absl::StrCat("\"", absl::CHexEscape({shown.data(), shown.size()}), "\"",
                      shown.size() < bytes.size() ? "..." : "");
}

}  // namespace dejanet

#endif  // DEJANET_CORE_BASE_QUOTE_H_

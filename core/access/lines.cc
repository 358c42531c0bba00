#include "dejanet/core/access/lines.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"

namespace dejanet::mqtt {

std::string_view Trimmed(std::string_view text) {
  const absl::string_view trimmed = absl::StripAsciiWhitespace({text.data(), text.size()});
  return {trimmed.data(), trimmed.size()};
}

absl::Status ForEachLine(std::string_view text, std::string_view file_name,
                         const std::function<std::string(std::string_view)>& read) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  for (size_t number = 1; !text.empty(); ++number) {
    const std::string_view whole = text.substr(0, text.find_first_of("\r\n"));
    text.remove_prefix(whole.size());
    text.remove_prefix(text.starts_with("\r\n") ? 2 : std::min<size_t>(text.size(), 1));
    const std::string_view line = Trimmed(whole);
    if (line.empty() || line.front() == '#') continue;
    const std::string problem = line.find('\0') == std::string_view::npos
                                    ? read(line)
                                    : "a zero byte; save the file as UTF-8";
    if (problem.empty()) continue;
    return absl::InvalidArgumentError(
        absl::StrCat(std::string(file_name), ":", number, ": ", problem));
  }
  return absl::OkStatus();
}

}  // namespace dejanet::mqtt

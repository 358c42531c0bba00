#include "dejanet/sim/console/line.h"

#include <charconv>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_split.h"
#include "dejanet/os/text.h"

namespace dejanet {
namespace {

std::vector<std::string> WordsAfterVerb(const std::string& text) {
  std::vector<std::string> words = absl::StrSplit(text, ' ', absl::SkipEmpty());
  if (!words.empty()) words.erase(words.begin());
  return words;
}

// Nothing if a % lacks its two digits.
std::optional<std::string> Unescape(std::string_view value) {
  std::string bytes;
  for (size_t i = 0; i < value.size(); ++i) {
    auto byte = static_cast<uint8_t>(value[i]);
    if (byte == '%') {
      const std::string_view digits = value.substr(i + 1, 2);
      if (std::from_chars(digits.begin(), digits.end(), byte, 16).ptr - digits.begin() != 2) {
        return std::nullopt;
      }
      i += 2;
    }
    bytes += static_cast<char>(byte);
  }
  return bytes;
}

}  // namespace

Line& Line::Add(std::string_view key, std::string_view value) {
  text_.append(" ").append(key).append("=");
  for (const char byte : value) {
    if (absl::ascii_isgraph(byte) && byte != '%') {
      text_ += byte;
    } else {
      absl::StrAppendFormat(&text_, "%%%02X", static_cast<uint8_t>(byte));
    }
  }
  return *this;
}

std::optional<std::string> Line::Get(std::string_view key) const {
  const std::string start = std::string(" ").append(key).append("=");
  const size_t place = text_.find(start);
  if (place == std::string::npos) return std::nullopt;
  const std::string_view rest = std::string_view(text_).substr(place + start.size());
  return Unescape(rest.substr(0, rest.find(' ')));
}

std::string Line::Flaw() const {
  constexpr size_t kShown = 40;
  for (const std::string& word : WordsAfterVerb(text_)) {
    const std::string shown = Quote(word.substr(0, kShown));
    if (word.find('=') == std::string::npos) {
      return shown + " is not key=value; write a space as %20";
    }
    if (!Unescape(word)) return shown + " has a % without two hex digits; write it as %25";
  }
  return "";
}

}  // namespace dejanet

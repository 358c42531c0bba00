#include "dejanet/os/text.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/time/time.h"

namespace dejanet {
namespace {

struct CodeRange {
  char32_t first;
  char32_t last;
};

constexpr CodeRange kUnprintable[] = {
    {0x80, 0x9f},                        // Control characters.
    {0x202a, 0x202e},                    // These two would reorder the rest of the line.
    {0x2066, 0x2069}, {0xd800, 0xdfff},  // The rest are not characters, and XML refuses them.
    {0xfffe, 0xffff}, {0x110000, 0x1fffff},
};

// The least code point that takes each number of bytes in UTF-8.
constexpr char32_t kLeastOfSize[] = {0, 0, 0x80, 0x800, 0x10000};

// The size of the printable character at the front of `text`, or 0.
size_t PrintableSize(std::string_view text) {
  const auto byte = [&](size_t i) { return static_cast<unsigned char>(text[i]); };
  if (byte(0) < 0x80) return absl::ascii_isprint(byte(0)) ? 1 : 0;
  const size_t size = byte(0) >= 0xf5   ? 0
                      : byte(0) >= 0xf0 ? 4
                      : byte(0) >= 0xe0 ? 3
                      : byte(0) >= 0xc2 ? 2
                                        : 0;
  if (size == 0 || size > text.size()) return 0;
  char32_t code = byte(0) & (0x7f >> size);
  for (size_t i = 1; i < size; ++i) {
    if ((byte(i) & 0xc0) != 0x80) return 0;
    code = code << 6 | (byte(i) & 0x3f);
  }
  const bool overlong = code < kLeastOfSize[size];
  const auto holds_code = [code](CodeRange range) {
    return code >= range.first && code <= range.last;
  };
  return overlong || std::ranges::any_of(kUnprintable, holds_code) ? 0 : size;
}

}  // namespace

std::string WithCommas(uint64_t number) {
  std::string text = std::to_string(number);
  for (size_t digits = text.size(); digits > 3; digits -= 3) text.insert(digits - 3, ",");
  return text;
}

std::string Counted(uint64_t count, std::string_view noun) {
  return WithCommas(count).append(" ").append(noun).append(count == 1 ? "" : "s");
}

std::string DurationText(Duration duration) {
  return absl::FormatDuration(absl::FromChrono(duration));
}

std::optional<Duration> ParseDuration(std::string_view text) {
  std::string plain = absl::StrReplaceAll(absl::AsciiStrToLower(std::string(text)),
                                          {{" ", ""}, {"\t", ""}, {"min", "m"}, {"µs", "us"}});
  // Abseil stops at hours, so the days in front are read as hours and multiplied.
  absl::Duration days;
  if (const size_t end = plain.find('d'); end != std::string::npos) {
    if (plain.find_first_not_of("0123456789.") != end ||
        !absl::ParseDuration(plain.substr(0, end) + "h", &days)) {
      return std::nullopt;
    }
    plain = end + 1 == plain.size() ? "0" : plain.substr(end + 1);
  }
  absl::Duration rest;
  if (!absl::ParseDuration(plain, &rest)) return std::nullopt;
  const absl::Duration total = days * 24 + rest;
  if (rest < absl::ZeroDuration() || total > absl::Hours(24 * 3653)) {
    return std::nullopt;
  }
  return absl::ToChronoNanoseconds(total);
}

std::string Printable(std::string_view text) {
  std::string out;
  while (!text.empty()) {
    const size_t size = PrintableSize(text);
    if (size == 0) absl::StrAppendFormat(&out, "\\x%02x", static_cast<unsigned char>(text.front()));
    out += text.substr(0, size);
    text.remove_prefix(std::max<size_t>(size, 1));
  }
  return out;
}

std::string PrintableLines(std::string_view text, std::string_view indent) {
  std::string out;
  for (const absl::string_view line :
       absl::StrSplit(std::string(text), '\n', absl::SkipWhitespace())) {
    out += std::string(indent) + Printable({line.data(), line.size()}) + "\n";
  }
  return out;
}

std::string Quote(std::string_view text) {
  constexpr size_t kLongest = 80;
  size_t size = std::min(text.size(), kLongest);
  while (size > 0 && size < text.size() && (text[size] & 0xc0) == 0x80) --size;
  return absl::StrCat("\"", absl::Utf8SafeCHexEscape({text.data(), size}),
                      size < text.size() ? "...\"" : "\"");
}

std::string ShellWord(std::string_view text) {
  const auto is_plain = [](unsigned char c) {
    return absl::ascii_isalnum(c) ||
           std::string_view("_-+=./:,@%").find(static_cast<char>(c)) != std::string_view::npos;
  };
  if (!text.empty() && std::all_of(text.begin(), text.end(), is_plain)) return std::string(text);
  const std::string word(text);
  if (Printable(text) == text) return "'" + absl::StrReplaceAll(word, {{"'", "'\\''"}}) + "'";
  return "$'" + Printable(absl::StrReplaceAll(word, {{"\\", "\\\\"}, {"'", "\\'"}})) + "'";
}

}  // namespace dejanet

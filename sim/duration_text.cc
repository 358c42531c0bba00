#include "sim/duration_text.h"

#include "absl/strings/ascii.h"
#include "absl/strings/str_replace.h"
#include "absl/time/time.h"

namespace dejanet {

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

}  // namespace dejanet

// Counts and durations as people write them, and text that is safe to print or to paste into a
// shell.

#ifndef DEJANET_OS_TEXT_H_
#define DEJANET_OS_TEXT_H_

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "dejanet/core/base/time.h"

namespace dejanet {

// "1 seed", "10,000 seeds".
std::string Counted(uint64_t count, std::string_view noun);
std::string WithCommas(uint64_t number);

// "250ms", "1m30s".
std::string DurationText(Duration duration);

// Also takes "min" and "d", and spaces. Refuses a number without a unit (other than 0), anything
// negative, and anything over ten years.
std::optional<Duration> ParseDuration(std::string_view text);

// Escapes control characters and broken UTF-8, so that nobody's text can move the cursor or forge
// a line.
std::string Printable(std::string_view text);
// As Printable(), but line breaks stay, and each line gets `indent`.
std::string PrintableLines(std::string_view text, std::string_view indent);

// For an error message: in quotes, with control characters escaped and a long text cut short.
std::string Quote(std::string_view text);

// One shell word, in quotes only if it needs them.
std::string ShellWord(std::string_view text);

}  // namespace dejanet

#endif  // DEJANET_OS_TEXT_H_

// Text that is safe to print, and to paste into a shell.

#ifndef DEJANET_CLI_REPORT_TERMINAL_H_
#define DEJANET_CLI_REPORT_TERMINAL_H_

#include <cstdint>
#include <string>
#include <string_view>

#include "sim/count_text.h"

namespace dejanet {

// Escapes control characters and broken UTF-8, so that nobody's text can move the cursor or forge
// a line.
std::string Printable(std::string_view text);
// As Printable(), but line breaks stay, and each line gets `indent`.
std::string PrintableLines(std::string_view text, std::string_view indent);

// One shell word, in quotes only if it needs them.
std::string ShellWord(std::string_view text);

enum class Colour : uint8_t { kRed = 31, kGreen = 32, kYellow = 33, kFaint = 2, kBold = 1 };

class Palette {
 public:
  Palette() = default;
  // Colours only a terminal, and not when NO_COLOR is set.
  static Palette For(int descriptor);

  std::string Paint(Colour colour, std::string text) const;

 private:
  bool enabled_ = false;
};

}  // namespace dejanet

#endif  // DEJANET_CLI_REPORT_TERMINAL_H_

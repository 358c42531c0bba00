// One line of Espressif's AT commands, taken apart.

#ifndef DEJANET_HW_MODELS_NODE_AT_COMMAND_H_
#define DEJANET_HW_MODELS_NODE_AT_COMMAND_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace dejanet::hw {

struct AtCommand {
  // Nothing if the line does not start with AT, or its quotes are out of place.
  static std::optional<AtCommand> Parse(std::string_view line);

  // Both give nothing if the argument is missing or not of that kind: only text has quotes.
  std::optional<uint32_t> Number(size_t index, uint32_t least, uint32_t most) const;
  std::optional<std::string_view> Text(size_t index) const;

  // With its "=" or "?", such as "+CIPMUX=" for AT+CIPMUX=1. The suffixes _CUR and _DEF, by which
  // older modems tell whether to save a setting, are left out.
  std::string name;
  struct Argument {
    std::string text;  // Without its quotes and escapes.
    bool is_quoted = false;
  };
  std::vector<Argument> arguments;
};

}  // namespace dejanet::hw

#endif  // DEJANET_HW_MODELS_NODE_AT_COMMAND_H_

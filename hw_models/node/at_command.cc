#include "dejanet/hw_models/node/at_command.h"

#include <algorithm>
#include <charconv>

namespace dejanet::hw {

std::optional<AtCommand> AtCommand::Parse(std::string_view line) {
  if (!line.starts_with("AT")) return std::nullopt;
  line.remove_prefix(2);
  AtCommand command;
  const size_t end = std::min(line.find_first_of("=?"), line.size());
  command.name = line.substr(0, end);
  if (command.name.ends_with("_CUR") || command.name.ends_with("_DEF"))
    command.name.resize(end - 4);
  command.name += line.substr(end, 1);
  if (!command.name.ends_with('=')) return command;

  command.arguments.emplace_back();
  bool quoted = false;
  for (size_t i = end + 1; i < line.size(); ++i) {
    if (line[i] == '"') {
      quoted = !quoted;
    } else if (line[i] == ',' && !quoted) {
      command.arguments.emplace_back();
    } else {
      if (line[i] == '\\' && i + 1 < line.size()) ++i;
      command.arguments.back() += line[i];
    }
  }
  return quoted ? std::nullopt : std::optional(command);
}

std::string_view AtCommand::Text(size_t index) const {
  return index < arguments.size() ? arguments[index] : std::string_view();
}

std::optional<uint32_t> AtCommand::Number(size_t index, uint32_t least, uint32_t most) const {
  const std::string_view text = Text(index);
  uint32_t number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc() || end != text.end() || number < least || number > most) {
    return std::nullopt;
  }
  return number;
}

}  // namespace dejanet::hw

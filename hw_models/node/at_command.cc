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
  if (command.name.ends_with('?') && end + 1 < line.size()) return std::nullopt;
  if (!command.name.ends_with('=')) return command;

  command.arguments.emplace_back();
  bool in_quotes = false;
  for (size_t i = end + 1; i < line.size(); ++i) {
    Argument& argument = command.arguments.back();
    if (line[i] == ',' && !in_quotes) {
      command.arguments.emplace_back();
    } else if (!in_quotes && (argument.is_quoted || (line[i] == '"' && !argument.text.empty()))) {
      return std::nullopt;
    } else if (line[i] == '"') {
      in_quotes = !in_quotes;
      argument.is_quoted = true;
    } else {
      if (line[i] == '\\' && i + 1 < line.size()) ++i;
      argument.text += line[i];
    }
  }
  return in_quotes ? std::nullopt : std::optional(command);
}

std::optional<std::string_view> AtCommand::Text(size_t index) const {
  if (index >= arguments.size() || !arguments[index].is_quoted) return std::nullopt;
  return arguments[index].text;
}

std::optional<uint32_t> AtCommand::Number(size_t index, uint32_t least, uint32_t most) const {
  if (index >= arguments.size() || arguments[index].is_quoted) return std::nullopt;
  const std::string_view text = arguments[index].text;
  uint32_t number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc() || end != text.end() || number < least || number > most) {
    return std::nullopt;
  }
  return number;
}

}  // namespace dejanet::hw

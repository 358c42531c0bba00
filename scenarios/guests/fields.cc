#include "dejanet/scenarios/guests/fields.h"

#include <algorithm>
#include <array>
#include <filesystem>
#include <string_view>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "dejanet/sim/net/network.h"

namespace dejanet::guests {
namespace {

constexpr auto kSourceExtensions = std::to_array<std::string_view>(
    {".awk",  ".bash",  ".c",       ".cc",    ".cjs", ".clj", ".cpp",    ".cs",  ".cts", ".cxx",
     ".dart", ".erl",   ".escript", ".ex",    ".exs", ".go",  ".groovy", ".h",   ".hh",  ".hpp",
     ".hrl",  ".hs",    ".ino",     ".java",  ".jl",  ".js",  ".jsx",    ".kt",  ".kts", ".lua",
     ".mjs",  ".ml",    ".mts",     ".php",   ".pl",  ".pm",  ".ps1",    ".py",  ".r",   ".rb",
     ".rs",   ".scala", ".sh",      ".swift", ".tcl", ".ts",  ".tsx",    ".zig", ".zsh"});

// Source code has its own uses for braces, and a binary file would be corrupted.
bool IsCode(const std::string& name, const std::string& text) {
  const std::string extension =
      absl::AsciiStrToLower(std::filesystem::path(name).extension().string());
  return std::ranges::count(kSourceExtensions, extension) > 0 || text.starts_with("#!") ||
         text.find('\0') != std::string::npos;
}

}  // namespace

guest::Program Fill(guest::Program program, const std::map<std::string, std::string>& fields) {
  // "${host}" is the program's own variable. It starts before "{host}" does, so it matches first.
  std::map<std::string, std::string> replacements = fields;
  for (const auto& [field, value] : fields) replacements["$" + field] = "$" + field;

  for (std::string& word : program.command) absl::StrReplaceAll(replacements, &word);
  for (auto& [name, value] : program.environment) absl::StrReplaceAll(replacements, &value);
  for (auto& [name, text] : program.files) {
    if (!IsCode(name, text)) absl::StrReplaceAll(replacements, &text);
  }
  return program;
}

std::string AddressText(NodeIndex node) {
  const Address address = Network::AddressOf(node, 0);
  return absl::StrJoin(std::vector<int>(address.ip.end() - 4, address.ip.end()), ".");
}

bool Mentions(const guest::Program& program, const std::string& field) {
  return Fill(program, {{field, ""}}) != program;
}

}  // namespace dejanet::guests

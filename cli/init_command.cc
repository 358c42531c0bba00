#include <algorithm>
#include <filesystem>
#include <iostream>
#include <string>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "dejanet/cli/commands.h"
#include "dejanet/cli/output.h"
#include "dejanet/os/files.h"
#include "dejanet/os/text.h"
#include "nlohmann/json.hpp"

namespace dejanet::embedded {

extern const char kStarterAdapter[];
extern const char kStarterBroker[];
extern const char kStarterClient[];
extern const char kStarterScenario[];

}  // namespace dejanet::embedded

namespace dejanet::cli {

namespace {

struct File {
  std::string name;
  std::string text;
};

// JSON's strings are TOML's too.
std::string TomlList(const std::vector<std::string>& words) {
  const auto quote = [](std::string* out, const std::string& word) {
    *out += nlohmann::json(word).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
  };
  return absl::StrJoin(words, ", ", quote);
}

std::string BrokerKeys(std::vector<std::string> command) {
  namespace fs = std::filesystem;
  std::error_code ignored;
  if (command.size() == 1 && absl::StrContains(command[0], ':') &&
      !fs::exists(command[0], ignored)) {
    return "address = " + TomlList(command);
  }
  if (command.size() == 1 && !fs::exists(command[0], ignored)) {
    command = absl::StrSplit(std::string(command[0]), ' ', absl::SkipEmpty());
  }
  // A guest works in a folder of its own, so the files that it is given go with it.
  std::vector<std::string> files;
  for (size_t i = 1; i < command.size(); ++i) {
    const size_t start = command[i].starts_with('-') ? command[i].find('=') + 1 : 0;
    const fs::path path = command[i].substr(start);
    if (path.is_absolute() || !fs::is_regular_file(path, ignored)) continue;
    if (std::ranges::count(files, path.string()) == 0) files.push_back(path);
    command[i].replace(start, std::string::npos, path.filename());
  }
  return "# It must stay in the foreground, and listen on port 1883, for which {port} stands.\n"
         "command = [" +
         TomlList(command) + (files.empty() ? "]" : "]\nfiles = [" + TomlList(files) + "]");
}

// The first is the scenario.
std::vector<File> FilesFor(const std::string& name, const std::vector<std::string>& command) {
  if (name == "broker") {
    return {{"broker.toml",
             absl::StrReplaceAll(embedded::kStarterBroker, {{"THE_BROKER", BrokerKeys(command)}})}};
  }
  if (name == "client") {
    return {{"client.toml", embedded::kStarterClient}, {"adapter.py", embedded::kStarterAdapter}};
  }
  return {
      {name, absl::StrReplaceAll(embedded::kStarterScenario, {{"THIS_FILE", ShellWord(name)}})}};
}

}  // namespace

Exit InitCommand(const std::string& name, const std::vector<std::string>& command,
                 const std::string& program) {
  if ((name == "broker") == command.empty()) {
    return BadInput(absl::InvalidArgumentError(
        command.empty() ? "say how the broker starts, or where it is: init broker -- mosquitto -p "
                          "{port}, or init broker 127.0.0.1:1883"
                        : "only \"broker\" takes a command"));
  }
  const std::vector<File> files = FilesFor(name, command);
  std::vector<std::string> names;
  for (const File& file : files) {
    std::error_code ignored;  // Writing the file reports the same cause.
    if (std::filesystem::exists(file.name, ignored)) {
      const char* remedy = file.name == name ? "give another name" : "move it, or change folder";
      return BadInput(absl::AlreadyExistsError(file.name + " exists already; " + remedy));
    }
    names.push_back(Printable(file.name));
  }
  for (const File& file : files) {
    const absl::Status written = WriteWholeFile(file.name, file.text);
    if (!written.ok()) return BadInput(written);
  }
  std::cout << "Wrote " << absl::StrJoin(names, " and ") << ". Run it:\n  " << program << " run "
            << ShellWord(files.front().name) << "\n";
  return Exit::kPassed;
}

}  // namespace dejanet::cli

#include <filesystem>
#include <iostream>
#include <string>
#include <vector>

#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "dejanet/cli/commands.h"
#include "dejanet/cli/output.h"
#include "dejanet/os/files.h"
#include "dejanet/os/text.h"

namespace dejanet::embedded {

extern const char kStarterAdapter[];
extern const char kStarterClient[];
extern const char kStarterScenario[];

}  // namespace dejanet::embedded

namespace dejanet::cli {

namespace {

struct File {
  std::string name;
  std::string text;
};

// The first is the scenario.
std::vector<File> FilesFor(const std::string& name) {
  if (name == "client") {
    return {{"client.toml", embedded::kStarterClient}, {"adapter.py", embedded::kStarterAdapter}};
  }
  return {
      {name, absl::StrReplaceAll(embedded::kStarterScenario, {{"THIS_FILE", ShellWord(name)}})}};
}

}  // namespace

Exit InitCommand(const std::string& name, const std::string& program) {
  const std::vector<File> files = FilesFor(name);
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

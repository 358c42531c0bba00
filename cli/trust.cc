#include "dejanet/cli/trust.h"

#include <openssl/sha.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <filesystem>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "dejanet/cli/guest_commands.h"
#include "dejanet/cli/output.h"
#include "dejanet/os/files.h"
#include "dejanet/os/text.h"

namespace dejanet::cli {
namespace {

namespace fs = std::filesystem;

// A relative path does not count, or a folder that was received could bring its own trust along.
fs::path FolderIn(const char* variable) {
  const char* value = std::getenv(variable);
  return value != nullptr && *value == '/' ? value : "";
}

// Empty if this user has no home.
fs::path TrustedFolder() {
  if (const fs::path state = FolderIn("XDG_STATE_HOME"); !state.empty())
    return state / "dejanet/trusted";
  const fs::path home = FolderIn("HOME");
  return home.empty() ? home : home / ".local/state/dejanet/trusted";
}

// Each text has its kind and length before it, so no two commands give the same bytes.
std::string DigestOf(const GuestCommand& guest) {
  std::string bytes;
  const auto add = [&bytes](const char* kind, const std::string& text) {
    absl::StrAppend(&bytes, kind, " ", text.size(), " ", text);
  };
  for (const std::string& word : guest.program.command) add("word", word);
  for (const auto& [name, value] : guest.program.environment) {
    add("variable", name);
    add("value", value);
  }
  for (const auto& [name, contents] : guest.program.files) {
    add("file", name);
    add("contents", contents);
  }
  for (const std::string& field : guest.fields) add("field", field);
  std::string digest(SHA256_DIGEST_LENGTH, '\0');
  SHA256(reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size(),
         reinterpret_cast<unsigned char*>(digest.data()));
  return absl::BytesToHexString(digest);
}

bool IsTrusted(const GuestCommand& guest) {
  const fs::path folder = TrustedFolder();
  struct stat mark{};
  return !folder.empty() && lstat((folder / DigestOf(guest)).c_str(), &mark) == 0 &&
         mark.st_uid == geteuid();
}

// The command comes last, so that a long file does not push it off the screen.
std::string TextOf(const GuestCommand& guest) {
  constexpr size_t kMostBytesOfFile = 4096;
  std::string text;
  for (const auto& [name, contents] : guest.program.files) {
    absl::StrAppend(&text, "  file         ", ShellWord(name), "\n",
                    PrintableLines(contents.substr(0, kMostBytesOfFile), "    | "));
    if (contents.size() <= kMostBytesOfFile) continue;
    absl::StrAppend(&text, "    and ", Counted(contents.size() - kMostBytesOfFile, "more byte"),
                    ", not shown: read them in the replay file\n");
  }
  for (const std::string& field : guest.fields)
    absl::StrAppend(&text, "  field        ", Printable(field), "\n");
  for (const auto& [name, value] : guest.program.environment)
    absl::StrAppend(&text, "  environment  ", ShellWord(name), "=", ShellWord(value), "\n");
  text += "  command     ";
  for (const std::string& word : guest.program.command) text += " " + ShellWord(word);
  return text + "\n";
}

}  // namespace

void TrustCommandsOf(const LoadedScenario& scenario) {
  const fs::path folder = TrustedFolder();
  for (const GuestCommand& guest : GuestCommandsOf(scenario)) {
    std::error_code error;
    if (!folder.empty()) fs::create_directories(folder, error);
    if (!folder.empty() && !error && (CreateNewFile(folder / DigestOf(guest)) || errno == EEXIST))
      continue;
    const std::string cause =
        folder.empty() ? "HOME is not set"
                       : folder.string() + ": " + (error ? error.message() : std::strerror(errno));
    return Warn("replay files of this scenario will need --trust: " + cause);
  }
}

std::string UntrustedCommandsOf(const LoadedScenario& scenario) {
  std::string text;
  for (const GuestCommand& guest : GuestCommandsOf(scenario)) {
    if (!IsTrusted(guest)) text += TextOf(guest);
  }
  return text;
}

}  // namespace dejanet::cli

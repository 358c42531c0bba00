#include "dejanet/sim/guest/kernel/exec.h"

#include <elf.h>
#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "dejanet/sim/guest/kernel/paths.h"
#include "dejanet/sim/guest/kernel/processes.h"
#include "dejanet/sim/guest/shim/link.h"
#include "dejanet/sim/guest/shim/model.h"
#include "dejanet/sim/guest/shim/state.h"

namespace dejanet::shim {
namespace {

using Words = std::vector<std::string>;

constexpr int kMostInterpreters = 4;
constexpr std::string_view kBlanks = " \t";

Words Copy(char** words) {
  Words copy;
  while (words != nullptr && *words != nullptr) copy.emplace_back(*words++);
  return copy;
}

std::vector<const char*> Pointers(const Words& words) {
  std::vector<const char*> pointers;
  for (const std::string& word : words) pointers.push_back(word.c_str());
  pointers.push_back(nullptr);
  return pointers;
}

std::string_view Trimmed(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(kBlanks), text.size()));
  return text.substr(0, text.find_last_not_of(kBlanks) + 1);
}

// Follows "#!" lines, and leaves `path` naming an ELF file that can be loaded.
Word FindProgram(std::string& path, Words& arguments) {
  for (int i = 0; i <= kMostInterpreters; ++i) {
    const std::string real = RealPath(path);
    if (const Word refusal = Real(SYS_access, real.c_str(), X_OK)) return refusal;
    const Word file = Real(SYS_open, real.c_str(), O_RDONLY);
    if (file < 0) return file;
    std::array<char, 256> bytes{};
    const Word count = Real(SYS_read, file, bytes.data(), bytes.size());
    const std::string whole_path = GuestPathOf(static_cast<int>(file));
    Real(SYS_close, file);
    if (count < 0) return -EACCES;
    const std::string_view start(bytes.data(), count);
    if (!start.starts_with("#!")) {
      Elf64_Ehdr header{};
      std::memcpy(&header, bytes.data(), sizeof(header));
      path = whole_path;
      return start.starts_with(ELFMAG) && header.e_machine == EM_X86_64 ? 0 : -ENOEXEC;
    }
    const std::string_view line = Trimmed(start.substr(2, start.find('\n') - 2));
    const std::string_view interpreter = line.substr(0, line.find_first_of(kBlanks));
    const std::string_view option = Trimmed(line.substr(interpreter.size()));
    arguments.resize(std::max<size_t>(arguments.size(), 1));
    arguments.front() = std::exchange(path, interpreter);
    if (!option.empty()) arguments.emplace(arguments.begin(), option);
    arguments.insert(arguments.begin(), path);
  }
  return -ELOOP;
}

// A script may have cleared the environment.
void KeepPreloaded(Words& environment) {
  constexpr std::string_view kName = "LD_PRELOAD=";
  const auto found = std::ranges::find_if(
      environment, [&](const std::string& variable) { return variable.starts_with(kName); });
  if (found == environment.end()) {
    environment.push_back(std::string(kName) + guest::kPreloadPath);
  } else if (found->find(guest::kPreloadPath) == std::string::npos) {
    found->append(" ").append(guest::kPreloadPath);
  }
}

// What the next shim is started with. The old one cannot free it.
struct Handover {
  Words arguments;
  Words environment;
  std::vector<const char*> argument_pointers;
  std::vector<const char*> environment_pointers;
};

constinit Immortal<Handover> handover;

[[noreturn]] void Replace(Words arguments, Words environment) {
  EndOtherThreads();
  self->process->descriptors->CloseMarked();
  KeepPreloaded(environment);
  *handover = {std::move(arguments), std::move(environment)};
  handover->argument_pointers = Pointers(handover->arguments);
  handover->environment_pointers = Pointers(handover->environment);
  ShareState();
  const Word error =
      Real(SYS_execveat, guest::kShimDescriptor, "", handover->argument_pointers.data(),
           handover->environment_pointers.data(), AT_EMPTY_PATH);
  GiveUp("cannot run " + self->process->executable + " (errno " + std::to_string(-error) + ")");
}

Word Choose(std::string path, Words& arguments) {
  const Word error = FindProgram(path, arguments);
  if (error == 0) self->process->executable = std::move(path);
  return error;
}

}  // namespace

Word Execute(const char* path, char** arguments, char** environment) {
  Words words = Copy(arguments);
  if (const Word error = Choose(path, words)) return error;
  Replace(std::move(words), Copy(environment));
}

void ExecuteFirst(const char* path, char** arguments, char** environment) {
  Words words = Copy(arguments);
  const size_t count = words.size();
  if (const Word error = Choose(path, words)) {
    GiveUp("cannot run " + std::string(path) + " (errno " + std::to_string(-error) + ")");
  }
  if (words.size() != count) Replace(std::move(words), Copy(environment));
}

const std::string& BeginProgram() {
  Process& process = *self->process;
  process.signals.ForgetHandlers();
  process.has_drawn_key = false;
  process.memory = process.id;
  if (bool* released = std::exchange(process.releases_parent, nullptr)) *released = true;
  self->signal_stack = {.ss_flags = SS_DISABLE};
  self->cleared_at_exit = nullptr;
  self->fault = 0;
  return process.real_executable = RealPath(process.executable);
}

}  // namespace dejanet::shim

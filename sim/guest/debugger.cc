#include "dejanet/sim/guest/debugger.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "dejanet/sim/guest/real_process.h"
#include "dejanet/sim/guest/symbols.h"

namespace dejanet::guest {
namespace {

// Gives the port once the server listens, or else all that it said.
absl::StatusOr<std::string> AwaitPort(int output) {
  constexpr std::string_view kReady = "Listening on port ";
  std::string text;
  for (char byte = 0; read(output, &byte, 1) == 1; text += byte) {
    const size_t ready = text.find(kReady);
    if (byte == '\n' && ready != std::string::npos) return text.substr(ready + kReady.size());
  }
  return absl::UnavailableError("gdbserver failed: " +
                                std::string(absl::StripAsciiWhitespace(text)));
}

}  // namespace

absl::StatusOr<std::unique_ptr<Debugger>> Debugger::Attach(pid_t process, uint16_t port) {
  const std::vector<std::string> words = {"gdbserver", "--once", "--attach",
                                          absl::StrCat("127.0.0.1:", port), absl::StrCat(process)};
  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0) return absl::ErrnoToStatus(errno, "cannot start gdbserver");
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDERR_FILENO);
  pid_t server = 0;
  const int error =
      posix_spawnp(&server, "gdbserver", &actions, nullptr, Pointers(words).data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  close(ends[1]);
  if (error != 0) return close(ends[0]), absl::ErrnoToStatus(error, "cannot start gdbserver");
  auto debugger = std::make_unique<Debugger>(server, ends[0]);
  const absl::StatusOr<std::string> chosen = AwaitPort(ends[0]);
  if (!chosen.ok()) return chosen.status();
  // The host's kernel takes the shim for the program, so gdb cannot find the symbols by itself.
  debugger->commands_ = {"set confirm off", "handle SIGSYS nostop noprint pass",
                         "target remote 127.0.0.1:" + *chosen};
  for (const auto& [path, bias] : MappedPrograms(process)) {
    debugger->commands_.push_back(absl::StrCat(
        "add-symbol-file \"", absl::StrReplaceAll(path, {{"\\", "\\\\"}, {"\"", "\\\""}}),
        "\" -o 0x", absl::Hex(bias)));
  }
  return debugger;
}

Debugger::~Debugger() {
  waitpid(server_, nullptr, 0);
  close(output_);
}

}  // namespace dejanet::guest

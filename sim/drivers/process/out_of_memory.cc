#include "sim/drivers/process/out_of_memory.h"

#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <cstdlib>
#include <exception>
#include <new>

namespace dejanet::process {
namespace {

int exit_status = 0;
std::string_view exit_message;
std::terminate_handler usual_terminate = nullptr;

// Under a limit, any request may be the last straw. Without one, Linux refuses only a request for
// more than the whole machine has, unless it has nothing left to give.
bool MemoryIsShort() {
  for (const auto resource : {RLIMIT_AS, RLIMIT_DATA}) {
    if (rlimit limit{}; getrlimit(resource, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY)
      return true;
  }
  constexpr size_t kModest = 256 << 20;
  void* probe = mmap(nullptr, kModest, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (probe == MAP_FAILED) return true;
  munmap(probe, kModest);
  return false;
}

void ExitIfMemoryIsShort() {
  if (!MemoryIsShort()) return;
  [[maybe_unused]] const ssize_t written =
      write(STDERR_FILENO, exit_message.data(), exit_message.size());
  _exit(exit_status);
}

// Without a handler, `new` tries once more and then throws.
void OnFailedAllocation() {
  ExitIfMemoryIsShort();
  std::set_new_handler(nullptr);
}

// Code that maps its own memory throws std::bad_alloc without asking the handler.
[[noreturn]] void OnTerminate() {
  try {
    if (std::current_exception()) throw;
  } catch (const std::bad_alloc&) {
    ExitIfMemoryIsShort();
  } catch (...) {  // NOLINT(bugprone-empty-catch): the usual handler describes it.
  }
  usual_terminate();
  std::abort();
}

}  // namespace

void ExitWhenOutOfMemory(int status, std::string_view message) {
  exit_status = status;
  exit_message = message;
  std::set_new_handler(OnFailedAllocation);
  if (std::get_terminate() != OnTerminate) usual_terminate = std::set_terminate(OnTerminate);
}

}  // namespace dejanet::process

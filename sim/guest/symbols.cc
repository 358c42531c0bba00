#include "dejanet/sim/guest/symbols.h"

#include <elfutils/libdwfl.h>
#include <sys/uio.h>

#include <iterator>
#include <utility>
#include <vector>

#include "absl/strings/str_join.h"
#include "dejanet/os/symbols.h"

namespace dejanet::guest {
namespace {

constexpr size_t kMostNames = 8;

struct Walk {
  pid_t process;
  const Registers* registers;
  Dwfl* modules;
  std::vector<process::StackFrame> stack;
};

// It ends at the program's own start, since what comes before differs between C libraries.
int Visit(Dwfl_Frame* frame, void* context) {
  Walk& walk = *static_cast<Walk*>(context);
  Dwarf_Addr address = 0;
  bool is_exact = false;
  if (!dwfl_frame_pc(frame, &address, &is_exact)) return DWARF_CB_ABORT;
  if (!is_exact) --address;  // A return address may lie beyond its function.
  walk.stack.push_back(process::FrameAt(walk.modules, address));
  const bool done =
      walk.stack.size() == process::kMostFrames || walk.stack.back().function == "main";
  return done ? DWARF_CB_ABORT : DWARF_CB_OK;
}

constexpr Dwfl_Thread_Callbacks kThread{
    .next_thread =
        [](Dwfl* /*modules*/, void* walk, void** thread) {
          return std::exchange(*thread, walk) == nullptr ? static_cast<Walk*>(walk)->process : 0;
        },
    .memory_read =
        [](Dwfl* /*modules*/, Dwarf_Addr address, Dwarf_Word* word, void* walk) {
          const iovec here{word, sizeof(*word)};
          const iovec there{reinterpret_cast<void*>(address), sizeof(*word)};
          return process_vm_readv(static_cast<Walk*>(walk)->process, &here, 1, &there, 1, 0) > 0;
        },
    .set_initial_registers =
        [](Dwfl_Thread* thread, void* walk) {
          const auto& values = static_cast<Walk*>(walk)->registers->values;
          return dwfl_thread_state_registers(thread, 0, std::size(values), values);
        }};

}  // namespace

std::map<std::string, uint64_t> MappedPrograms(pid_t process) {
  std::map<std::string, uint64_t> programs;
  const auto add = [](Dwfl_Module* module, void** /*data*/, const char* path, Dwarf_Addr /*start*/,
                      void* out) -> int {
    Dwarf_Addr bias = 0;
    if (*path != '/' || std::string_view(path).ends_with(" (deleted)") ||
        dwfl_module_getelf(module, &bias) == nullptr)
      return DWARF_CB_OK;
    static_cast<decltype(programs)*>(out)->emplace(path, bias);
    return DWARF_CB_OK;
  };
  dwfl_getmodules(process::ModulesOf(process).get(), add, &programs, 0);
  return programs;
}

std::vector<process::StackFrame> Backtrace(pid_t process, const Registers& registers) {
  const auto modules = process::ModulesOf(process);
  Walk walk{process, &registers, modules.get()};
  if (dwfl_attach_state(walk.modules, nullptr, process, &kThread, &walk)) {
    dwfl_getthread_frames(walk.modules, process, Visit, &walk);
  }
  return std::move(walk.stack);
}

std::string StackText(std::span<const process::StackFrame> stack) {
  std::vector<std::string> names;
  for (const process::StackFrame& frame : stack) {
    if (!frame.function.empty() && names.size() < kMostNames) names.push_back(frame.function);
  }
  return absl::StrJoin(names, ", from ");
}

}  // namespace dejanet::guest

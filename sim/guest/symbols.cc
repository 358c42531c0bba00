#include "dejanet/sim/guest/symbols.h"

#include <cxxabi.h>
#include <elfutils/libdwfl.h>
#include <sys/uio.h>

#include <cstdlib>
#include <iterator>
#include <memory>
#include <utility>
#include <vector>

#include "absl/strings/str_join.h"

namespace dejanet::guest {
namespace {

constexpr size_t kMostFrames = 64;
constexpr size_t kMostNames = 8;

struct Walk {
  pid_t process;
  const Registers* registers;
  Dwfl* modules;
  size_t frames = 0;
  std::vector<std::string> names;
};

std::string Demangled(const std::string& symbol) {
  const std::unique_ptr<char, void (*)(void*)> plain(
      symbol.starts_with("_Z") ? abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr)
                               : nullptr,
      std::free);
  return plain != nullptr ? plain.get() : symbol.substr(0, symbol.find('@'));
}

// It ends at the program's own start, since what comes before differs between C libraries.
int Visit(Dwfl_Frame* frame, void* context) {
  Walk& walk = *static_cast<Walk*>(context);
  Dwarf_Addr address = 0;
  bool is_exact = false;
  if (!dwfl_frame_pc(frame, &address, &is_exact)) return DWARF_CB_ABORT;
  if (!is_exact) --address;  // A return address may lie beyond its function.
  GElf_Off offset = 0;
  GElf_Sym symbol{};
  const char* name = dwfl_module_addrinfo(dwfl_addrmodule(walk.modules, address), address, &offset,
                                          &symbol, nullptr, nullptr, nullptr);
  if (name != nullptr && offset < symbol.st_size) walk.names.push_back(Demangled(name));
  const bool done = ++walk.frames == kMostFrames || walk.names.size() == kMostNames ||
                    (!walk.names.empty() && walk.names.back() == "main");
  return done ? DWARF_CB_ABORT : DWARF_CB_OK;
}

// Only a program's own symbols count. A search for more could reach the network.
constexpr Dwfl_Callbacks kFiles{.find_elf = dwfl_linux_proc_find_elf,
                                .find_debuginfo = [](auto...) { return -1; }};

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

std::unique_ptr<Dwfl, void (*)(Dwfl*)> ModulesOf(pid_t process) {
  Dwfl* modules = dwfl_begin(&kFiles);
  dwfl_linux_proc_report(modules, process);
  dwfl_report_end(modules, nullptr, nullptr);
  return {modules, dwfl_end};
}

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
  dwfl_getmodules(ModulesOf(process).get(), add, &programs, 0);
  return programs;
}

std::string Backtrace(pid_t process, const Registers& registers) {
  const auto modules = ModulesOf(process);
  Walk walk{process, &registers, modules.get()};
  if (dwfl_attach_state(walk.modules, nullptr, process, &kThread, &walk)) {
    dwfl_getthread_frames(walk.modules, process, Visit, &walk);
  }
  return absl::StrJoin(walk.names, ", from ");
}

}  // namespace dejanet::guest

// The functions of a running process, by the symbols of its own ELF files.

#ifndef DEJANET_OS_SYMBOLS_H_
#define DEJANET_OS_SYMBOLS_H_

#include <cxxabi.h>
#include <elfutils/libdwfl.h>
#include <sys/types.h>

#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <string>

#include "dejanet/os/stack_frame.h"

namespace dejanet::process {

using Modules = std::unique_ptr<Dwfl, void (*)(Dwfl*)>;

inline Modules ModulesOf(pid_t process) {
  // Only a program's own symbols count. A search for more could reach the network.
  static constexpr Dwfl_Callbacks kFiles{.find_elf = dwfl_linux_proc_find_elf,
                                         .find_debuginfo = [](auto...) { return -1; }};
  Dwfl* modules = dwfl_begin(&kFiles);
  dwfl_linux_proc_report(modules, process);
  dwfl_report_end(modules, nullptr, nullptr);
  return {modules, dwfl_end};
}

// Of a symbol or a type.
inline std::string Demangled(const char* name) {
  const std::unique_ptr<char, void (*)(void*)> plain(
      abi::__cxa_demangle(name, nullptr, nullptr, nullptr), std::free);
  return plain != nullptr ? plain.get() : name;
}

inline StackFrame FrameAt(Dwfl* modules, uint64_t address) {
  Dwfl_Module* module = dwfl_addrmodule(modules, address);
  GElf_Off offset = 0;
  GElf_Sym symbol{};
  const char* name =
      dwfl_module_addrinfo(module, address, &offset, &symbol, nullptr, nullptr, nullptr);
  if (name == nullptr || offset >= symbol.st_size) return {};
  const std::string unversioned(name, std::strcspn(name, "@"));
  return {unversioned.starts_with("_Z") ? Demangled(unversioned.c_str()) : unversioned,
          dwfl_module_info(module, nullptr, nullptr, nullptr, nullptr, nullptr, nullptr, nullptr)};
}

}  // namespace dejanet::process

#endif  // DEJANET_OS_SYMBOLS_H_

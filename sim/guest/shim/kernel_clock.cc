#include "dejanet/sim/guest/shim/kernel_clock.h"

#include <elf.h>
#include <fcntl.h>

#include <span>
#include <string_view>
#include <utility>

#include "dejanet/sim/guest/shim/kernel.h"

namespace dejanet::shim {
namespace {

constexpr std::pair<std::string_view, uint16_t> kCalls[] = {
    {"__vdso_clock_gettime", SYS_clock_gettime},
    {"__vdso_gettimeofday", SYS_gettimeofday},
    {"__vdso_time", SYS_time},
    {"__vdso_getrandom", SYS_getrandom},
};

template <class T>
const T* At(uint64_t address) {
  return Argument{static_cast<Word>(address)};
}

// The C library has found these functions already, and uses them itself, as in mkstemp(). So each
// is overwritten with a system call, if the kernel lets a process write to its own code.
void Redirect(uint64_t image) {
  const Word memory = Kernel(SYS_open, +"/proc/self/mem", O_WRONLY);
  const auto* header = At<Elf64_Ehdr>(image);
  const std::span sections(At<Elf64_Shdr>(image + header->e_shoff), header->e_shnum);
  for (const Elf64_Shdr& section : sections) {
    if (section.sh_type != SHT_DYNSYM) continue;
    const char* names = At<char>(image + sections[section.sh_link].sh_offset);
    for (const Elf64_Sym& symbol :
         std::span(At<Elf64_Sym>(image + section.sh_offset), section.sh_size / sizeof(Elf64_Sym))) {
      for (const auto& [name, number] : kCalls) {
        if (name != names + symbol.st_name) continue;
        // mov eax, number; syscall; ret
        const uint64_t code = 0xc3'050f'00000000'b8 | uint64_t{number} << 8;
        Kernel(SYS_pwrite64, memory, &code, sizeof(code), image + symbol.st_value);
      }
    }
  }
  Kernel(SYS_close, memory);
}

}  // namespace

void HideKernelClock(char** environment) {
  while (*environment++ != nullptr) {
  }
  for (auto* entry = reinterpret_cast<Elf64_auxv_t*>(environment); entry->a_type != AT_NULL;
       ++entry) {
    if (entry->a_type != AT_SYSINFO_EHDR) continue;
    entry->a_type = AT_IGNORE;  // For a runtime that would look for them by itself.
    Redirect(entry->a_un.a_val);
  }
}

}  // namespace dejanet::shim

#include "dejanet/hw_models/boards/source_lines.h"

#include <elfutils/libdw.h>

#include <memory>
#include <string_view>
#include <vector>

#include "absl/strings/str_cat.h"

namespace dejanet::hw {
namespace {

struct Function {
  Dwarf_Addr low = 0;
  Dwarf_Addr high = 0;
  std::string_view file;
  int line = 0;
};

std::vector<Function> FunctionsOf(Dwarf_Die& unit) {
  std::vector<Function> functions;
  const auto add = [](Dwarf_Die* die, void* list) -> int {
    Function function;
    if (dwarf_lowpc(die, &function.low) == 0 && dwarf_highpc(die, &function.high) == 0) {
      if (const char* file = dwarf_decl_file(die)) function.file = file;
      dwarf_decl_line(die, &function.line);
      static_cast<std::vector<Function>*>(list)->push_back(function);
    }
    return DWARF_CB_OK;
  };
  dwarf_getfuncs(&unit, add, &functions, 0);
  return functions;
}

// The linker leaves the lines of the functions that it drops at address zero and up, where a
// Cortex-M has real code too.
bool WasDropped(const std::vector<Function>& functions, std::string_view file, int line,
                Dwarf_Addr address) {
  const Function* owner = nullptr;
  for (const Function& function : functions) {
    if (function.file != file || function.line > line) continue;
    if (owner == nullptr || function.line > owner->line) owner = &function;
  }
  return owner != nullptr && owner->low == 0 && address <= owner->high;
}

std::string LineIn(Dwarf_Die& unit, const std::vector<Function>& functions, Dwarf_Addr first,
                   Dwarf_Addr last) {
  Dwarf_Lines* rows = nullptr;
  size_t count = 0;
  if (dwarf_getsrclines(&unit, &rows, &count) != 0) return "";
  while (count-- > 0) {
    Dwarf_Line* row = dwarf_onesrcline(rows, count);
    Dwarf_Addr address = 0;
    int line = 0;
    bool is_end = false;
    dwarf_lineaddr(row, &address);
    dwarf_lineno(row, &line);
    dwarf_lineendsequence(row, &is_end);
    const char* file = dwarf_linesrc(row, nullptr, nullptr);
    if (address < first || address > last || is_end || file == nullptr) continue;
    if (WasDropped(functions, file, line, address)) continue;
    return absl::StrCat(std::string_view(file).starts_with("./") ? file + 2 : file, ":", line);
  }
  return "";
}

}  // namespace

std::string SourceLine(Elf* elf, uint32_t function, uint32_t address) {
  const std::unique_ptr<Dwarf, int (*)(Dwarf*)> dwarf(dwarf_begin_elf(elf, DWARF_C_READ, nullptr),
                                                      dwarf_end);
  Dwarf_CU* unit = nullptr;
  Dwarf_Die die;
  while (dwarf_get_units(dwarf.get(), unit, &unit, nullptr, nullptr, &die, nullptr) == 0) {
    const std::vector<Function> functions = FunctionsOf(die);
    for (const Function& candidate : functions) {
      if ((candidate.low & ~Dwarf_Addr{1}) == function)
        return LineIn(die, functions, function, address);
    }
  }
  return "";
}

}  // namespace dejanet::hw

#include "dejanet/hw_models/boards/struct_layout.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include <memory>

namespace dejanet::hw {
namespace {

std::optional<Dwarf_Die> ChildOf(Dwarf_Die parent, int tag, std::string_view name) {
  Dwarf_Die die;
  for (int end = dwarf_child(&parent, &die); end == 0; end = dwarf_siblingof(&die, &die)) {
    if (dwarf_tag(&die) != tag || dwarf_hasattr(&die, DW_AT_declaration) != 0) continue;
    if (const char* own = dwarf_diename(&die); own != nullptr && own == name) return die;
  }
  return std::nullopt;
}

}  // namespace

std::optional<Range> MemberOf(Elf* elf, std::string_view type, std::string_view member) {
  const std::unique_ptr<Dwarf, int (*)(Dwarf*)> dwarf(dwarf_begin_elf(elf, DWARF_C_READ, nullptr),
                                                      dwarf_end);
  Dwarf_CU* unit = nullptr;
  Dwarf_Die die;
  while (dwarf_get_units(dwarf.get(), unit, &unit, nullptr, nullptr, &die, nullptr) == 0) {
    const std::optional<Dwarf_Die> whole = ChildOf(die, DW_TAG_structure_type, type);
    if (!whole) continue;
    std::optional<Dwarf_Die> part = ChildOf(*whole, DW_TAG_member, member);
    Dwarf_Attribute attribute;
    Dwarf_Word offset = 0;
    Dwarf_Word size = 0;
    if (!part ||
        dwarf_formudata(dwarf_attr(&*part, DW_AT_data_member_location, &attribute), &offset) != 0 ||
        dwarf_formref_die(dwarf_attr(&*part, DW_AT_type, &attribute), &die) == nullptr ||
        dwarf_aggregate_size(&die, &size) != 0) {
      return std::nullopt;
    }
    return Range{static_cast<uint32_t>(offset), static_cast<uint32_t>(size)};
  }
  return std::nullopt;
}

}  // namespace dejanet::hw

// Finds the members of structs in an ELF file's debug information.

#ifndef DEJANET_HW_MODELS_BOARDS_STRUCT_LAYOUT_H_
#define DEJANET_HW_MODELS_BOARDS_STRUCT_LAYOUT_H_

#include <optional>
#include <string_view>

#include "dejanet/hw_models/cpu/memory.h"

struct Elf;

namespace dejanet::hw {

// Nothing if the file does not describe it.
std::optional<Range> MemberOf(Elf* elf, std::string_view type, std::string_view member);

}  // namespace dejanet::hw

#endif  // DEJANET_HW_MODELS_BOARDS_STRUCT_LAYOUT_H_

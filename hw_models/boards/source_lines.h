// Finds source lines in an ELF file's DWARF data.

#ifndef DEJANET_HW_MODELS_BOARDS_SOURCE_LINES_H_
#define DEJANET_HW_MODELS_BOARDS_SOURCE_LINES_H_

#include <cstdint>
#include <string>

struct Elf;

namespace dejanet::hw {

// "file:line" for `address` in the function that starts at `function`, or nothing.
std::string SourceLine(Elf* elf, uint32_t function, uint32_t address);

}  // namespace dejanet::hw

#endif  // DEJANET_HW_MODELS_BOARDS_SOURCE_LINES_H_

// A 32-bit little-endian ELF executable: what it loads, its symbols and its source lines.

#ifndef DEJANET_HW_MODELS_BOARDS_ELF_FILE_H_
#define DEJANET_HW_MODELS_BOARDS_ELF_FILE_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "dejanet/hw_models/cpu/memory.h"

struct Elf;

namespace dejanet::hw {

class ElfFile {
 public:
  struct Segment {
    uint32_t load_address = 0;
    uint32_t run_address = 0;
    bool is_executable = false;
    std::span<const uint8_t> bytes;
  };

  struct Symbol {
    std::string_view name;
    Range range;
    bool is_function = false;
  };

  // Errors read "path: cause".
  static absl::StatusOr<std::unique_ptr<ElfFile>> Open(const std::string& path);
  // With nothing in it.
  ElfFile() = default;
  ElfFile(const ElfFile&) = delete;
  ElfFile& operator=(const ElfFile&) = delete;
  ~ElfFile();

  bool is_arm() const { return is_arm_; }
  bool needs_fpu() const { return needs_fpu_; }
  uint32_t entry() const { return entry_; }
  const std::vector<Segment>& segments() const { return segments_; }
  // Where instructions are, once they run.
  const std::vector<Range>& code() const { return code_; }
  const std::vector<Range>& bss() const { return bss_; }

  // By the name that the linker knows. A Thumb function's address lacks its low bit.
  std::optional<Range> Find(std::string_view name) const;
  // A member's offset and size, if the file has debug information.
  std::optional<Range> FindMember(std::string_view type, std::string_view member) const;
  const Symbol* FunctionAt(uint32_t address) const;
  // Such as "Publish(int) at sensor.cc:41", with as much of that as the file tells.
  std::string Locate(uint32_t address) const;

 private:
  // Each returns what is wrong, or nothing.
  std::string ReadHeader();
  std::string ReadSegments();
  std::string ReadSections();
  void ReadSymbols(size_t section);

  Elf* elf_ = nullptr;
  bool is_arm_ = false;
  bool needs_fpu_ = false;
  uint32_t entry_ = 0;
  std::vector<Segment> segments_;
  std::vector<Range> code_;
  std::vector<Range> bss_;
  std::vector<Symbol> symbols_;
};

}  // namespace dejanet::hw

#endif  // DEJANET_HW_MODELS_BOARDS_ELF_FILE_H_

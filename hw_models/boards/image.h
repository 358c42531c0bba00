// A firmware image, placed in a board's memory. Load it once and make any number of Boards from it:
// they share its bytes and its translated instructions, so keep them all on one thread.

#ifndef DEJANET_HW_MODELS_BOARDS_IMAGE_H_
#define DEJANET_HW_MODELS_BOARDS_IMAGE_H_

#include <cstdint>
#include <deque>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "dejanet/hw_models/boards/board_spec.h"
#include "dejanet/hw_models/boards/elf_file.h"
#include "dejanet/hw_models/boards/raw_file.h"
#include "dejanet/hw_models/boards/rtos.h"
#include "dejanet/hw_models/cpu/memory.h"
#include "dejanet/hw_models/cpu/trace_cache.h"

namespace dejanet::hw {

class Image {
 public:
  // Each path is an ELF file, a .hex or a .bin (see FileName). Those `beside` it, such as a
  // bootloader, are loaded too. Errors read "path: cause".
  static absl::StatusOr<std::shared_ptr<const Image>> Load(
      const std::string& path, BoardSpec board, const std::vector<std::string>& beside = {});

  const std::string& path() const { return path_; }
  const BoardSpec& board() const { return board_; }
  // Of the first file, and empty unless that is an ELF.
  const ElfFile& elf() const { return *elves_.front(); }
  // As ElfFile::Locate(), in any of its files.
  std::string Locate(uint32_t address) const;
  const std::vector<ElfFile::Segment>& segments() const { return segments_; }
  // The lowest of its files' entry points, where RISC-V starts.
  uint32_t entry() const { return entry_; }
  // As the linker's symbols give them, or empty.
  Range stack() const { return stack_; }
  Range heap() const { return heap_; }
  const RtosSymbols& rtos() const { return rtos_; }
  // What a programmer would write to the chip.
  uint32_t flash_bytes() const { return flash_bytes_; }
  // The host code that its boards share, so far.
  size_t compiled_bytes() const { return traces_->compiled_bytes(); }

 private:
  friend class Board;

  absl::Status Add(const std::string& name);
  // These return what is wrong, or nothing.
  std::string AddElf(const ElfFile& elf);
  std::string AddRaw(const RawFile& file);
  std::string Place(const ElfFile::Segment& segment);
  std::string CheckStart() const;
  void FindStackAndHeap();
  void FindRtos();
  Range HomeOf(Range range) const;
  bool Holds(uint32_t address) const;
  uint32_t WordAt(uint32_t address) const;

  std::string path_;
  BoardSpec board_;
  std::vector<std::unique_ptr<ElfFile>> elves_;  // One for each file.
  std::deque<RawFile> raw_files_;
  std::vector<ElfFile::Segment> segments_;
  uint32_t entry_ = UINT32_MAX;
  uint32_t vector_table_ = 0;  // The first file's own.
  Contents contents_;
  RtosSymbols rtos_;
  std::unique_ptr<TraceCache> traces_;
  Range stack_;
  Range heap_;
  uint32_t flash_bytes_ = 0;
};

}  // namespace dejanet::hw

#endif  // DEJANET_HW_MODELS_BOARDS_IMAGE_H_

// A firmware image, placed in a board's memory. Load it once and make any number of Boards from it:
// they share its bytes and its decoded instructions, so keep them all on one thread.

#ifndef DEJANET_HW_MODELS_BOARDS_IMAGE_H_
#define DEJANET_HW_MODELS_BOARDS_IMAGE_H_

#include <cstdint>
#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "dejanet/hw_models/boards/board_spec.h"
#include "dejanet/hw_models/boards/elf_file.h"
#include "dejanet/hw_models/cpu/memory.h"
#include "dejanet/hw_models/cpu/trace_cache.h"

namespace dejanet::hw {

class Image {
 public:
  // Errors read "path: cause".
  static absl::StatusOr<std::shared_ptr<const Image>> Load(const std::string& path,
                                                           BoardSpec board);

  const std::string& path() const { return path_; }
  const BoardSpec& board() const { return board_; }
  const ElfFile& elf() const { return *elf_; }
  // As the linker's symbols give them, or empty.
  Range stack() const { return stack_; }
  Range heap() const { return heap_; }
  // What a programmer would write to the chip.
  uint32_t flash_bytes() const { return flash_bytes_; }

 private:
  friend class Board;

  static constexpr uint32_t kTableSize = 1 << 13;

  // Both return what is wrong, or nothing.
  std::string Place();
  std::string CheckStart() const;
  void FindStackAndHeap();
  uint32_t Vector(int index) const;

  std::string path_;
  BoardSpec board_;
  std::unique_ptr<ElfFile> elf_;
  Contents contents_;
  mutable TraceCache traces_{kTableSize};
  Range stack_;
  Range heap_;
  uint32_t flash_bytes_ = 0;
};

}  // namespace dejanet::hw

#endif  // DEJANET_HW_MODELS_BOARDS_IMAGE_H_

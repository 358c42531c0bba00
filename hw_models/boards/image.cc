#include "dejanet/hw_models/boards/image.h"

#include <algorithm>
#include <initializer_list>
#include <optional>
#include <utility>

#include "absl/strings/str_cat.h"

namespace dejanet::hw {
namespace {

constexpr uint32_t kLargestImage = 256 << 20;

std::string Hex(uint64_t address) {
  return absl::StrCat("0x", absl::Hex(address, absl::kZeroPad8));
}

std::optional<uint32_t> FirstOf(const ElfFile& elf, std::initializer_list<std::string_view> names) {
  for (const std::string_view name : names) {
    if (const std::optional<Range> symbol = elf.Find(name)) return symbol->base;
  }
  return std::nullopt;
}

}  // namespace

absl::StatusOr<std::shared_ptr<const Image>> Image::Load(const std::string& path, BoardSpec board) {
  absl::StatusOr<std::unique_ptr<ElfFile>> elf = ElfFile::Open(path);
  if (!elf.ok()) return elf.status();
  const auto image = std::make_shared<Image>();
  image->path_ = path;
  image->board_ = std::move(board);
  image->elf_ = *std::move(elf);
  std::string problem = image->Place();
  if (problem.empty()) problem = image->CheckStart();
  if (!problem.empty()) return absl::InvalidArgumentError(path + ": " + problem);
  image->FindStackAndHeap();
  return std::shared_ptr<const Image>(image);
}

std::string Image::Place() {
  if (elf_->is_arm() != IsArm(board_.isa)) {
    return absl::StrCat("built for ", elf_->is_arm() ? "Arm" : "RISC-V", ", but the CPU of ",
                        board_.name, " is ", std::string(CpuName(board_.isa)));
  }
  if (elf_->needs_fpu() && ModelOf(board_.isa).fpu == Fpu::kNone) {
    return absl::StrCat("built for a floating-point unit, which ", std::string(CpuName(board_.isa)),
                        " lacks");
  }
  contents_.regions = board_.regions;
  for (const ElfFile::Segment& segment : elf_->segments()) {
    const Range range = {segment.load_address, static_cast<uint32_t>(segment.bytes.size())};
    flash_bytes_ += range.size;
    if (flash_bytes_ > kLargestImage) return "it loads more than the limit of 256 MB";
    if (!contents_.Place(range.base, segment.bytes)) {
      return absl::StrCat("it loads from ", Hex(range.base), " to ", Hex(range.end() - 1),
                          ", which is outside the memory of ", board_.name);
    }
    // Code that start-up copies elsewhere is each device's own.
    if (segment.run_address != segment.load_address) continue;
    for (const Range code : elf_->code()) {
      if (range.Contains(code.base) && code.end() <= range.end()) contents_.code.push_back(code);
    }
  }
  return "";
}

uint32_t Image::Vector(int index) const {
  uint32_t word = 0;
  Memory(contents_).Peek(board_.vector_table + 4 * index, {reinterpret_cast<uint8_t*>(&word), 4});
  return word;
}

std::string Image::CheckStart() const {
  const uint32_t start = elf_->is_arm() ? board_.vector_table : elf_->entry();
  if (std::ranges::none_of(contents_.loaded, [&](Range range) { return range.Contains(start); })) {
    return absl::StrCat("it has no ", elf_->is_arm() ? "vector table" : "code", " at ", Hex(start),
                        ", where ", board_.name, " starts it");
  }
  if (elf_->is_arm() && Vector(1) % 2 == 0) {
    return "its reset vector " + Hex(Vector(1)) + " is not Thumb code; is it built for a Cortex-M?";
  }
  return !elf_->is_arm() && start % 2 != 0 ? "its entry point is an odd address" : "";
}

void Image::FindStackAndHeap() {
  const std::optional<uint32_t> data_end =
      FirstOf(*elf_, {"__bss_end", "__bss_end__", "_ebss", "__bss_end_", "_end"});
  const uint32_t top =
      elf_->is_arm()
          ? Vector(0)
          : FirstOf(*elf_, {"__stack_top", "__StackTop", "_stack_top", "_estack"}).value_or(0);
  if (const Region* region = contents_.RegionAt(top - 1)) {
    // Without a stated limit, the stack may use all that is free below it.
    Range room = {region->range.base, top - region->range.base};
    for (const auto limit : {data_end, FirstOf(*elf_, {"__stack_limit", "__StackLimit"})}) {
      if (limit && Range{region->range.base, top - region->range.base}.Contains(*limit)) {
        room = {*limit, top - *limit};
      }
    }
    stack_ = room;
  }
  const std::optional<uint32_t> base =
      FirstOf(*elf_, {"__heap_start", "__HeapBase", "_heap_start"});
  const std::optional<uint32_t> end = FirstOf(*elf_, {"__heap_end", "__HeapLimit", "_heap_end"});
  if (base && end && *end > *base) heap_ = {*base, *end - *base};
}

}  // namespace dejanet::hw

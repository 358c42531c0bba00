#include "dejanet/hw_models/boards/image.h"

#include <algorithm>
#include <cstdlib>
#include <initializer_list>
#include <optional>
#include <utility>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"

namespace dejanet::hw {
namespace {

constexpr uint32_t kLargestImage = 256 << 20;
constexpr uint32_t kTableSize = 1 << 13;
// A run of a compiled trace saves a few nanoseconds, and compiling it takes tens of microseconds.
constexpr uint32_t kHotRuns = 20'000;

std::string Hex(uint64_t address) {
  return absl::StrCat("0x", absl::Hex(address, absl::kZeroPad8));
}

std::string Span(Range range) { return Hex(range.base) + " to " + Hex(range.end() - 1); }

std::optional<uint32_t> FirstOf(const ElfFile& elf, std::initializer_list<std::string_view> names) {
  for (const std::string_view name : names) {
    if (const std::optional<Range> symbol = elf.Find(name)) return symbol->base;
  }
  return std::nullopt;
}

}  // namespace

absl::StatusOr<std::shared_ptr<const Image>> Image::Load(const std::string& path, BoardSpec board,
                                                         const std::vector<std::string>& beside) {
  CompileOptions compile = {.at_run = kHotRuns};
  const char* setting = std::getenv("DEJANET_COMPILE_AT");
  if (setting != nullptr && !absl::SimpleAtoi(setting, &compile.at_run)) {
    return absl::InvalidArgumentError(
        absl::StrCat("DEJANET_COMPILE_AT: \"", setting, "\" is not a number of runs"));
  }
  const auto image = std::make_shared<Image>();
  image->traces_ = std::make_unique<TraceCache>(kTableSize, compile);
  image->path_ = FileName(path).path;
  image->board_ = std::move(board);
  image->contents_.regions = image->board_.regions;
  if (absl::Status status = image->Add(path); !status.ok()) return status;
  image->vector_table_ = image->board_.vector_table;
  if (!image->Holds(image->vector_table_)) {
    image->vector_table_ = std::ranges::min(image->contents_.loaded, {}, &Range::base).base;
  }
  for (const std::string& other : beside) {
    if (absl::Status status = image->Add(other); !status.ok()) return status;
  }
  const std::string problem = image->CheckStart();
  if (!problem.empty()) return absl::InvalidArgumentError(path + ": " + problem);
  image->FindStackAndHeap();
  image->FindRtos();
  return std::shared_ptr<const Image>(image);
}

absl::Status Image::Add(const std::string& name) {
  const FileName file_name(name);
  const size_t earlier = segments_.size();
  std::string problem;
  if (file_name.is_raw()) {
    const bool has_vectors = IsArm(board_.isa) || board_.regions.empty();
    absl::StatusOr<RawFile> file =
        RawFile::Open(file_name, has_vectors ? board_.vector_table : board_.regions[0].range.base);
    if (!file.ok()) return file.status();
    elves_.push_back(std::make_unique<ElfFile>());
    problem = AddRaw(raw_files_.emplace_back(*std::move(file)));
  } else {
    absl::StatusOr<std::unique_ptr<ElfFile>> elf = ElfFile::Open(name);
    if (!elf.ok()) return elf.status();
    problem = AddElf(*elves_.emplace_back(*std::move(elf)));
  }
  const std::span<const Range> loaded = contents_.loaded;
  for (const Range range : loaded.subspan(earlier)) {
    for (const Range other : loaded.first(earlier)) {
      if (!problem.empty() || !HomeOf(range).Overlaps(HomeOf(other))) continue;
      problem = "it overlaps another file, which loads from " + Span(other);
    }
  }
  return problem.empty() ? absl::OkStatus() : absl::InvalidArgumentError(name + ": " + problem);
}

std::string Image::AddElf(const ElfFile& elf) {
  const std::string cpu(CpuName(board_.isa));
  if (elf.is_arm() != IsArm(board_.isa)) {
    return absl::StrCat("built for ", elf.is_arm() ? "Arm" : "RISC-V", ", but the CPU of ",
                        board_.name, " is ", cpu);
  }
  if (elf.needs_fpu() && ModelOf(board_.isa).fpu == Fpu::kNone) {
    return "built for a floating-point unit, which " + cpu + " lacks";
  }
  entry_ = std::min(entry_, elf.entry());
  for (const ElfFile::Segment& segment : elf.segments()) {
    if (std::string problem = Place(segment); !problem.empty()) return problem;
    // Code that start-up copies elsewhere is each device's own.
    if (segment.run_address != segment.load_address) continue;
    const Range range = contents_.loaded.back();
    for (const Range code : elf.code()) {
      if (range.Contains(code.base) && code.end() <= range.end()) contents_.code.push_back(code);
    }
  }
  // Only a loader can put code in RAM, and it clears .bss too.
  const Region* start = contents_.RegionAt(elf.segments().front().load_address);
  if (start->kind != MemoryKind::kRam) return "";
  for (const Range range : elf.bss()) contents_.Clear(range);
  return "";
}

std::string Image::AddRaw(const RawFile& file) {
  const uint32_t lowest = file.runs.begin()->first;
  entry_ = std::min(entry_, file.entry.value_or(lowest));
  for (const auto& [address, bytes] : file.runs) {
    if (std::string problem = Place({address, address, true, bytes}); !problem.empty()) {
      return problem;
    }
    // What else lies in RAM is likely to be written.
    if (address == lowest || contents_.RegionAt(address)->kind != MemoryKind::kRam) {
      contents_.code.push_back(contents_.loaded.back());
    }
  }
  return "";
}

std::string Image::Place(const ElfFile::Segment& segment) {
  const Range range = {segment.load_address, static_cast<uint32_t>(segment.bytes.size())};
  flash_bytes_ += range.size;
  if (flash_bytes_ > kLargestImage) return "it loads more than the limit of 256 MB";
  segments_.push_back(segment);
  if (contents_.Place(range.base, segment.bytes)) return "";
  return "it loads from " + Span(range) + ", which is outside the memory of " + board_.name;
}

Range Image::HomeOf(Range range) const {
  const Region* region = contents_.RegionAt(range.base);
  return {region == nullptr ? range.base : region->Home(range.base), range.size};
}

bool Image::Holds(uint32_t address) const {
  return std::ranges::any_of(
      contents_.loaded, [&](Range range) { return HomeOf(range).Overlaps(HomeOf({address, 1})); });
}

uint32_t Image::WordAt(uint32_t address) const {
  uint32_t word = 0;
  Memory(contents_).Peek(address, {reinterpret_cast<uint8_t*>(&word), 4});
  return word;
}

std::string Image::CheckStart() const {
  const bool is_arm = IsArm(board_.isa);
  const uint32_t start = is_arm ? board_.vector_table : entry_;
  if (!Holds(start)) {
    return absl::StrCat("it has no ", is_arm ? "vector table" : "code", " at ", Hex(start),
                        ", where ", board_.name, " starts it");
  }
  if (const uint32_t reset = WordAt(start + 4); is_arm && reset % 2 == 0) {
    return "its reset vector " + Hex(reset) + " is not Thumb code; is it built for a Cortex-M?";
  }
  return !is_arm && start % 2 != 0 ? "its entry point is an odd address" : "";
}

std::string Image::Locate(uint32_t address) const {
  for (const std::unique_ptr<ElfFile>& file : elves_) {
    if (file->FunctionAt(address) != nullptr) return file->Locate(address);
  }
  return Hex(address);
}

void Image::FindRtos() {
  rtos_ = RtosSymbols(elf());
  contents_.marks = rtos_.tick_setters;
  for (const auto& [address, name] : rtos_.assert_handlers) contents_.marks.insert(address);
}

void Image::FindStackAndHeap() {
  const std::optional<uint32_t> data_end =
      FirstOf(elf(), {"__bss_end", "__bss_end__", "_ebss", "__bss_end_", "_end"});
  const uint32_t top =
      IsArm(board_.isa)
          ? WordAt(vector_table_)
          : FirstOf(elf(), {"__stack_top", "__StackTop", "_stack_top", "_estack"}).value_or(0);
  if (const Region* region = contents_.RegionAt(top - 1)) {
    // Without a stated limit, the stack may use all that is free below it.
    Range room = {region->range.base, top - region->range.base};
    for (const auto limit : {data_end, FirstOf(elf(), {"__stack_limit", "__StackLimit"})}) {
      if (limit && Range{region->range.base, top - region->range.base}.Contains(*limit)) {
        room = {*limit, top - *limit};
      }
    }
    stack_ = room;
  }
  const std::optional<uint32_t> base =
      FirstOf(elf(), {"__heap_start", "__HeapBase", "_heap_start"});
  const std::optional<uint32_t> end = FirstOf(elf(), {"__heap_end", "__HeapLimit", "_heap_end"});
  if (base && end && *end > *base) heap_ = {*base, *end - *base};
}

}  // namespace dejanet::hw

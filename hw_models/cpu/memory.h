// One device's RAM, ROM and flash. Every device of a firmware reads the same `Contents`, and gets
// its own copy of a page when it first writes there.

#ifndef DEJANET_HW_MODELS_CPU_MEMORY_H_
#define DEJANET_HW_MODELS_CPU_MEMORY_H_

#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <utility>
#include <vector>

namespace dejanet::hw {

inline constexpr uint32_t kPageSize = 4096;
using Page = std::array<uint8_t, kPageSize>;

constexpr uint32_t PageOf(uint32_t address) { return address & ~(kPageSize - 1); }

struct Range {
  uint32_t base = 0;
  uint32_t size = 0;

  bool operator==(const Range&) const = default;
  uint64_t end() const { return uint64_t{base} + size; }
  bool Contains(uint32_t address) const { return address - base < size; }
  bool Overlaps(Range other) const { return base < other.end() && other.base < end(); }
};

enum class MemoryKind : uint8_t { kRam, kRom, kFlash };

// Starts and ends on a page boundary.
struct Region {
  Range range;
  MemoryKind kind = MemoryKind::kRam;
  std::optional<uint32_t> mirror_of;  // The base of the region whose bytes it shows.

  // Where the byte at one of its addresses is kept.
  uint32_t Home(uint32_t address) const {
    return mirror_of ? *mirror_of + (address - range.base) : address;
  }
};

// What memory holds before the first instruction.
struct Contents {
  const Region* RegionAt(uint32_t address) const;
  const Range* CodeAt(uint32_t address) const;
  const Page& PageAt(uint32_t address, const Region& region) const;
  // False if a byte falls outside every region.
  bool Place(uint32_t address, std::span<const uint8_t> bytes);
  // Keeps garbage out of a range of RAM.
  void Clear(Range range);
  // The page that `part` lies within, or null if no region has it.
  Page* PageFor(Range part);

  std::vector<Region> regions;
  std::map<uint32_t, Page> pages;    // By their home, as a device's own are too.
  std::set<uint32_t> partial_pages;  // Those of which the image gives only some bytes.
  std::vector<Range> loaded;
  std::vector<Range> cleared;  // By a loader, at power-up.
  std::vector<Range> code;     // Where instructions are decoded once for all devices.
  std::set<uint32_t> marks;    // Instructions that a Supervisor hears of.
};

enum class Access : uint8_t { kRead, kWrite, kExecute };

// Stands between the CPU and all that it addresses, as an MPU does.
class Guard {
 public:
  // How many bytes, from the start of `range`.
  virtual uint32_t Permitted(Range range, Access access) const = 0;

 protected:
  ~Guard() = default;
};

// Accesses that a debugger wants to hear of.
struct Watchpoint {
  bool operator==(const Watchpoint&) const = default;

  Range range;
  bool reads = false;
  bool writes = false;
};

// The pages that the CPU may reach on the host with no further checks.
struct Tlb {
  static constexpr uint32_t kSlots = 256;
  // Fibonacci hashing of a page's 20 bits, because regions tend to differ in their top bits alone.
  static constexpr uint32_t kMultiplier = 0x9E377;
  static constexpr int kShift = 24;
  static constexpr uint32_t kNoPage = UINT32_MAX;
  // Added to a page, this keeps the fast path from it.
  static constexpr uint32_t kGuarded = kPageSize / 2;

  using Tags = std::array<uint32_t, kSlots>;

  static uint32_t Slot(uint32_t address) { return PageOf(address) * kMultiplier >> kShift; }
  static uint32_t Tag(uint32_t address, uint32_t alignment) {
    return address & (~(kPageSize - 1) | (alignment - 1));
  }

  Tlb() { Clear(); }
  void Clear() {
    readable.fill(kNoPage);
    writable.fill(kNoPage);
  }
  void Clear(uint32_t slot) { readable[slot] = writable[slot] = kNoPage; }

  Tags readable;
  Tags writable;
  std::array<uintptr_t, kSlots> offsets;  // From an address to its place on the host.
};

class Memory {
 public:
  explicit Memory(const Contents& contents) : contents_(&contents) {}

  // The fast path: whether an access aligned to `alignment` may go straight to Host(address).
  bool CanRead(uint32_t address, uint32_t alignment) const {
    return tlb_.readable[Tlb::Slot(address)] == Tlb::Tag(address, alignment);
  }
  bool CanWrite(uint32_t address, uint32_t alignment) const {
    return tlb_.writable[Tlb::Slot(address)] == Tlb::Tag(address, alignment);
  }
  void* Host(uint32_t address) const {
    return reinterpret_cast<void*>(tlb_.offsets[Tlb::Slot(address)] + address);
  }
  const Tlb& tlb() const { return tlb_; }

  // The fast path then takes only pages that the guard permits whole, and the CPU must ask
  // Permits() before any other access. Call it again whenever the guard's answers change.
  void SetGuard(const Guard* guard);
  const Guard* guard() const { return guard_; }
  bool Permits(uint32_t address, uint32_t size, Access access) const {
    return guard_ == nullptr || guard_->Permitted({address, size}, access) == size;
  }

  void SetWatchpoint(const Watchpoint& watchpoint, bool on);
  // One that the access would set off, or null.
  const Watchpoint* WatchpointAt(Range range, Access access) const;

  // As the CPU sees it, within one page. False if no plain memory answers there.
  bool Read(uint32_t address, int size, uint32_t& value);
  bool Write(uint32_t address, int size, uint32_t value);

  // As a programmer's probe sees it: any kind of memory. False if a byte is in none.
  bool Peek(uint32_t address, std::span<uint8_t> bytes) const;
  bool Poke(uint32_t address, std::span<const uint8_t> bytes);
  void EraseFlash(Range range);
  // While a flash region is hidden, reads go to its controller.
  void Hide(uint32_t address, bool hidden);

  // Both put the image back into RAM. Losing power also fills the rest of it, with zeros or with
  // the noise that `garbage` picks.
  void LosePower(uint32_t garbage = 0);
  void ReloadImage();

  // Whether this device has changed any of Contents::code, or any on the pages of `range`.
  bool patched() const { return !patched_pages_.empty(); }
  bool IsPatched(Range range) const;
  // A write to a watched range makes code_changed() true until ForgetCode().
  void WatchCode(Range range);
  void ForgetCode();
  bool code_changed() const { return code_changed_; }

  // The second says whether the CPU's writes since the first have left memory as it was.
  void BeginJournal();
  bool EndJournal();

  // Takes on what another device of the same firmware holds.
  void CopyFrom(const Memory& other);

  // The distance from the start of `range` to the end of its last byte that is not as at power-up.
  uint32_t UsedPartOf(Range range) const;
  size_t written_bytes() const { return pages_.size() * kPageSize; }
  const Contents& contents() const { return *contents_; }

 private:
  const Page& PageAt(uint32_t address, const Region& region) const;
  // What a page of RAM holds where nothing is loaded.
  const Page& BlankPage(uint32_t home) const;
  Page& OwnPage(uint32_t address, const Region& region);
  uint32_t TagFor(uint32_t page, Access access) const;
  void Map(uint32_t address, const Page& page, bool writable);
  // These three act on every mirror of the address.
  void Unmap(uint32_t address);
  bool HoldsCode(uint32_t page) const;
  void NoteChange(Range range);

  Tlb tlb_;
  const Contents* contents_;
  const Guard* guard_ = nullptr;
  std::vector<Watchpoint> watchpoints_;
  std::map<uint32_t, std::unique_ptr<Page>> pages_;
  std::vector<const Region*> hidden_;
  std::vector<uint32_t> patched_pages_;
  std::map<uint32_t, Range> watched_;  // By page.
  bool code_changed_ = false;
  uint32_t garbage_ = 0;
  bool journals_ = false;
  std::vector<std::pair<const uint8_t*, uint8_t>> journal_;  // What each write found there.
};

}  // namespace dejanet::hw

#endif  // DEJANET_HW_MODELS_CPU_MEMORY_H_

#include "dejanet/hw_models/cpu/memory.h"

#include <algorithm>
#include <bit>
#include <cstring>

namespace dejanet::hw {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr Page Filled(uint8_t byte) {
  Page page{};
  page.fill(byte);
  return page;
}

constexpr Page kZeroPage = Filled(0);
constexpr Page kErasedPage = Filled(0xFF);

const std::array<Page, 16>& NoisePages() {
  static const auto kPages = [] {
    std::array<Page, 16> pages;
    uint32_t state = 1;
    for (Page& page : pages) {
      for (uint8_t& byte : page) {
        state = state * 1664525 + 1013904223;
        byte = state >> 24;
      }
    }
    return pages;
  }();
  return kPages;
}

// Calls `visit(part, offset of the part)` for the part of `range` on each page, while it agrees.
template <class Visit>
bool ForEachPage(uint32_t base, size_t size, Visit visit) {
  for (size_t done = 0; done < size;) {
    const uint32_t address = base + done;
    const uint32_t part = std::min<size_t>(size - done, kPageSize - address % kPageSize);
    if (!visit(Range{address, part}, done)) return false;
    done += part;
  }
  return true;
}

// Calls `visit` with each address that shows the same byte, this one included.
template <class Visit>
void ForEachMirror(const Contents& contents, uint32_t address, Visit visit) {
  const Region* region = contents.RegionAt(address);
  if (region == nullptr) return;
  for (const Region& other : contents.regions) {
    if (other.Home(other.range.base) != region->Home(region->range.base)) continue;
    visit(other.range.base + (address - region->range.base));
  }
}

bool AnyOverlaps(const std::vector<Range>& ranges, Range range) {
  return std::ranges::any_of(ranges, [&](Range other) { return other.Overlaps(range); });
}

}  // namespace

const Region* Contents::RegionAt(uint32_t address) const {
  for (const Region& region : regions) {
    if (region.range.Contains(address)) return &region;
  }
  return nullptr;
}

const Range* Contents::CodeAt(uint32_t address) const {
  for (const Range& range : code) {
    if (range.Contains(address)) return &range;
  }
  return nullptr;
}

const Page& Contents::PageAt(uint32_t address, const Region& region) const {
  const auto found = pages.find(PageOf(region.Home(address)));
  if (found != pages.end()) return found->second;
  return region.kind == MemoryKind::kFlash ? kErasedPage : kZeroPage;
}

Page* Contents::PageFor(Range part) {
  const Region* region = RegionAt(part.base);
  if (region == nullptr) return nullptr;
  const uint32_t home = PageOf(region->Home(part.base));
  const auto [page, is_new] = pages.try_emplace(home, PageAt(part.base, *region));
  if (part.size == kPageSize) {
    partial_pages.erase(home);
  } else if (is_new) {
    partial_pages.insert(home);
  }
  return &page->second;
}

bool Contents::Place(uint32_t address, std::span<const uint8_t> bytes) {
  loaded.push_back({address, static_cast<uint32_t>(bytes.size())});
  return ForEachPage(address, bytes.size(), [&](Range part, size_t offset) {
    Page* page = PageFor(part);
    if (page != nullptr) std::memcpy(&(*page)[part.base % kPageSize], &bytes[offset], part.size);
    return page != nullptr;
  });
}

void Contents::Clear(Range range) {
  const Region* region = RegionAt(range.base);
  if (region == nullptr || region->kind != MemoryKind::kRam || range.end() > region->range.end()) {
    return;
  }
  cleared.push_back(range);
  ForEachPage(range.base, range.size, [&](Range part, size_t) { return PageFor(part) != nullptr; });
}

const Page& Memory::PageAt(uint32_t address, const Region& region) const {
  const auto found = pages_.find(PageOf(region.Home(address)));
  if (found != pages_.end()) return *found->second;
  const Page& page = contents_->PageAt(address, region);
  const bool is_blank = &page == &kZeroPage && region.kind == MemoryKind::kRam;
  return is_blank ? BlankPage(region.Home(address)) : page;
}

const Page& Memory::BlankPage(uint32_t home) const {
  if (garbage_ == 0) return kZeroPage;
  return NoisePages()[(home / kPageSize + garbage_) % NoisePages().size()];
}

Page& Memory::OwnPage(uint32_t address, const Region& region) {
  const uint32_t home = PageOf(region.Home(address));
  if (const auto found = pages_.find(home); found != pages_.end()) return *found->second;
  Unmap(address);
  return *pages_.emplace(home, std::make_unique<Page>(PageAt(address, region))).first->second;
}

uint32_t Memory::TagFor(uint32_t page, Access access) const {
  const bool is_direct = Permits(page, kPageSize, access) &&
                         WatchpointAt({page, kPageSize}, access) == nullptr &&
                         !(journals_ && access == Access::kWrite);
  return is_direct ? page : page + Tlb::kGuarded;
}

void Memory::SetWatchpoint(const Watchpoint& watchpoint, bool on) {
  std::erase(watchpoints_, watchpoint);
  if (on) watchpoints_.push_back(watchpoint);
  tlb_.Clear();
}

const Watchpoint* Memory::WatchpointAt(Range range, Access access) const {
  for (const Watchpoint& watchpoint : watchpoints_) {
    const bool is_wanted = access == Access::kWrite ? watchpoint.writes : watchpoint.reads;
    if (is_wanted && watchpoint.range.Overlaps(range)) return &watchpoint;
  }
  return nullptr;
}

void Memory::BeginJournal() {
  journals_ = true;
  journal_.clear();
  for (uint32_t& tag : tlb_.writable) tag |= Tlb::kGuarded;
}

bool Memory::EndJournal() {
  journals_ = false;
  for (uint32_t& tag : tlb_.writable) {
    if (tag != Tlb::kNoPage) tag = TagFor(PageOf(tag), Access::kWrite);
  }
  // Only the first entry for a byte holds what it was at the start.
  return std::ranges::all_of(journal_, [&](const auto& entry) {
    const auto first = std::ranges::find(journal_, entry.first, [](auto& e) { return e.first; });
    return *first->first == first->second;
  });
}

void Memory::Map(uint32_t address, const Page& page, bool writable) {
  const uint32_t slot = Tlb::Slot(address);
  tlb_.readable[slot] = TagFor(PageOf(address), Access::kRead);
  tlb_.writable[slot] = writable ? TagFor(PageOf(address), Access::kWrite) : Tlb::kNoPage;
  tlb_.offsets[slot] = reinterpret_cast<uintptr_t>(page.data()) - PageOf(address);
}

void Memory::Unmap(uint32_t address) {
  ForEachMirror(*contents_, address, [&](uint32_t mirror) { tlb_.Clear(Tlb::Slot(mirror)); });
}

void Memory::SetGuard(const Guard* guard) {
  guard_ = guard;
  tlb_.Clear();
}

bool Memory::Read(uint32_t address, int size, uint32_t& value) {
  if ((tlb_.readable[Tlb::Slot(address)] & ~Tlb::kGuarded) != PageOf(address)) {
    const Region* region = contents_->RegionAt(address);
    if (region == nullptr || std::ranges::count(hidden_, region) != 0) return false;
    Map(address, PageAt(address, *region), false);
  }
  value = 0;
  std::memcpy(&value, Host(address), size);
  return true;
}

bool Memory::Write(uint32_t address, int size, uint32_t value) {
  if ((tlb_.writable[Tlb::Slot(address)] & ~Tlb::kGuarded) != PageOf(address)) {
    const Region* region = contents_->RegionAt(address);
    if (region == nullptr || region->kind != MemoryKind::kRam) return false;
    Map(address, OwnPage(address, *region), !HoldsCode(PageOf(address)));
    if (std::memcmp(Host(address), &value, size) != 0) {
      NoteChange({address, static_cast<uint32_t>(size)});
    }
  }
  const auto* old = static_cast<const uint8_t*>(Host(address));
  for (int i = 0; journals_ && i < size; ++i) {
    if (old[i] != static_cast<uint8_t>(value >> 8 * i)) journal_.emplace_back(old + i, old[i]);
  }
  std::memcpy(Host(address), &value, size);
  return true;
}

bool Memory::Peek(uint32_t address, std::span<uint8_t> bytes) const {
  return ForEachPage(address, bytes.size(), [&](Range part, size_t offset) {
    const Region* region = contents_->RegionAt(part.base);
    if (region == nullptr) return false;
    std::memcpy(&bytes[offset], &PageAt(part.base, *region)[part.base % kPageSize], part.size);
    return true;
  });
}

bool Memory::Poke(uint32_t address, std::span<const uint8_t> bytes) {
  return ForEachPage(address, bytes.size(), [&](Range part, size_t offset) {
    const Region* region = contents_->RegionAt(part.base);
    if (region == nullptr) return false;
    const uint32_t start = part.base % kPageSize;
    if (std::memcmp(&PageAt(part.base, *region)[start], &bytes[offset], part.size) != 0) {
      std::memcpy(&OwnPage(part.base, *region)[start], &bytes[offset], part.size);
      NoteChange(part);
    }
    return true;
  });
}

void Memory::EraseFlash(Range range) {
  ForEachPage(range.base, range.size, [&](Range part, size_t) {
    Poke(part.base, std::span(kErasedPage).first(part.size));
    if (part.size == kPageSize && !contents_->pages.contains(part.base)) {
      pages_.erase(part.base);
      Unmap(part.base);
    }
    return true;
  });
}

void Memory::Hide(uint32_t address, bool hidden) {
  const Region* region = contents_->RegionAt(address);
  const bool was_hidden = std::erase(hidden_, region) != 0;
  if (hidden) hidden_.push_back(region);
  if (!hidden || was_hidden) return;
  for (uint32_t slot = 0; slot < Tlb::kSlots; ++slot) {
    if (region->range.Contains(tlb_.readable[slot])) tlb_.Clear(slot);
  }
}

void Memory::LosePower(uint32_t garbage) {
  const auto is_ram = [&](uint32_t page) {
    return contents_->RegionAt(page)->kind == MemoryKind::kRam;
  };
  std::erase_if(pages_, [&](const auto& page) { return is_ram(page.first); });
  std::erase_if(patched_pages_, is_ram);
  tlb_.Clear();
  code_changed_ = true;
  garbage_ = garbage;
  if (garbage == 0) return;
  // The image may fill only part of a page.
  for (const uint32_t home : contents_->partial_pages) {
    if (is_ram(home)) pages_[home] = std::make_unique<Page>(BlankPage(home));
  }
  for (const auto* ranges : {&contents_->cleared, &contents_->loaded}) {
    for (const Range range : *ranges) {
      ForEachPage(range.base, range.size, [&](Range part, size_t) {
        const Region& region = *contents_->RegionAt(part.base);
        if (region.kind != MemoryKind::kRam || part.size == kPageSize) return true;
        const uint32_t start = part.base % kPageSize;
        std::memcpy(&OwnPage(part.base, region)[start],
                    &contents_->PageAt(part.base, region)[start], part.size);
        return true;
      });
    }
  }
}

void Memory::ReloadImage() {
  for (const Range range : contents_->loaded) {
    ForEachPage(range.base, range.size, [&](Range part, size_t) {
      const Region& region = *contents_->RegionAt(part.base);
      const std::span page(contents_->PageAt(part.base, region));
      return region.kind != MemoryKind::kRam ||
             Poke(part.base, page.subspan(part.base % kPageSize, part.size));
    });
  }
}

bool Memory::IsPatched(Range range) const {
  return std::ranges::any_of(patched_pages_,
                             [&](uint32_t page) { return range.Overlaps({page, kPageSize}); });
}

void Memory::WatchCode(Range range) {
  ForEachPage(range.base, range.size, [&](Range part, size_t) {
    Range& watched = watched_.try_emplace(PageOf(part.base), part).first->second;
    const uint32_t base = std::min(watched.base, part.base);
    watched = {base, static_cast<uint32_t>(std::max(watched.end(), part.end()) - base)};
    Unmap(part.base);
    return true;
  });
}

void Memory::ForgetCode() {
  watched_.clear();
  code_changed_ = false;
}

bool Memory::HoldsCode(uint32_t page) const {
  bool holds = false;
  ForEachMirror(*contents_, page, [&](uint32_t mirror) {
    holds |= watched_.contains(mirror) || AnyOverlaps(contents_->code, {mirror, kPageSize});
  });
  return holds;
}

void Memory::NoteChange(Range range) {
  ForEachMirror(*contents_, range.base, [&](uint32_t mirror) {
    const Range changed = {mirror, range.size};
    const auto watched = watched_.find(PageOf(mirror));
    if (watched != watched_.end() && watched->second.Overlaps(changed)) code_changed_ = true;
    if (AnyOverlaps(contents_->code, changed) && !IsPatched(changed)) {
      patched_pages_.push_back(PageOf(mirror));
      code_changed_ = true;
    }
  });
}

void Memory::CopyFrom(const Memory& other) {
  garbage_ = other.garbage_;
  tlb_.Clear();
  for (const auto& [address, page] : other.pages_) Poke(address, *page);
}

uint32_t Memory::UsedPartOf(Range range) const {
  const Region* region = contents_->RegionAt(range.base);
  if (region == nullptr) return 0;
  range.base = region->Home(range.base);
  for (auto page = pages_.rbegin(); page != pages_.rend(); ++page) {
    if (!range.Overlaps({page->first, kPageSize})) continue;
    for (uint32_t i = kPageSize; i-- > 0;) {
      const uint32_t address = page->first + i;
      if ((*page->second)[i] != BlankPage(page->first)[i] && range.Contains(address))
        return address - range.base + 1;
    }
  }
  return 0;
}

}  // namespace dejanet::hw

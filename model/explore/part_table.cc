#include "dejanet/model/explore/part_table.h"

#include "dejanet/model/explore/pages.h"

namespace dejanet::explore {
namespace {

constexpr size_t kFirstSlots = 1024;
constexpr size_t kFirstBytes = 65536;

}  // namespace

PartTable::PartTable() : memory_(kFirstBytes, &Pages()) {
  slots_ = &generations_.emplace_back(kFirstSlots, &Pages());
}

PartTable::~PartTable() {
  for (Entry* entry : entries_) entry->~Entry();
}

void PartTable::Trim() {
  while (generations_.size() > 1) generations_.pop_front();
}

void* PartTable::Allocate(size_t size, size_t alignment) {
  const std::lock_guard lock(mutex_);
  return memory_.allocate(size, alignment);
}

void PartTable::Own(Entry* entry) {
  const std::lock_guard lock(mutex_);
  entries_.push_back(entry);
}

void PartTable::Insert(Entry* entry, uint64_t hash) {
  if (const Slots& old = generations_.back(); 2 * published_ >= old.size()) {
    Slots& larger = generations_.emplace_back(2 * old.size(), &Pages());
    for (const Entry* const each : old) {
      if (each != nullptr) Place(each, larger);
    }
    slots_.store(&larger, std::memory_order_release);
  }
  ++published_;
  entry->hash_ = hash;
  Place(entry, generations_.back());
}

void PartTable::Place(const Entry* entry, Slots& slots) {
  const size_t mask = slots.size() - 1;
  size_t at = entry->hash_ & mask;
  while (slots[at].load(std::memory_order_relaxed) != nullptr) at = (at + 1) & mask;
  slots[at].store(entry, std::memory_order_release);
}

}  // namespace dejanet::explore

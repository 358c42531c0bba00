#include "dejanet/model/explore/part_table.h"

#include <utility>

#define XXH_INLINE_ALL
#include "xxhash.h"

namespace dejanet::explore {
namespace {

constexpr size_t kFirstSlots = 64;

// Addresses decide only where an entry lies, which nothing else can see.
uint64_t HashOf(const PartTable::Key& key) {
  const void* const addresses[] = {key.type, key.owner};
  return XXH3_64bits(static_cast<const void*>(addresses), sizeof(addresses)) ^
         XXH3_64bits(key.bytes.data(), key.bytes.size());
}

}  // namespace

PartTable::PartTable() { slots_ = &generations_.emplace_back(kFirstSlots); }

PartTable::Entry* PartTable::Find(const Key& key) const {
  const uint64_t hash = HashOf(key);
  const Slots& slots = *slots_.load(std::memory_order_acquire);
  for (uint64_t at = hash;; ++at) {
    Entry* const entry = slots[at & (slots.size() - 1)].load(std::memory_order_acquire);
    if (entry == nullptr || (entry->hash_ == hash && entry->type_ == key.type &&
                             entry->owner_ == key.owner && entry->bytes_ == key.bytes))
      return entry;
  }
}

PartTable::Entry* PartTable::Add(std::unique_ptr<Entry> entry) {
  entry->hash_ = HashOf(entry->key());
  const std::lock_guard lock(mutex_);
  if (Entry* const first = Find(entry->key())) return first;
  if (const Slots& old = generations_.back(); 2 * entries_.size() >= old.size()) {
    Slots& larger = generations_.emplace_back(2 * old.size());
    for (Entry* const each : old) {
      if (each != nullptr) Place(each, larger);
    }
    slots_.store(&larger, std::memory_order_release);
  }
  Entry* const added = entries_.emplace_back(std::move(entry)).get();
  Place(added, generations_.back());
  return added;
}

PartTable::Entry* PartTable::Keep(std::unique_ptr<Entry> entry) {
  const std::lock_guard lock(mutex_);
  return kept_.emplace_back(std::move(entry)).get();
}

void PartTable::Place(Entry* entry, Slots& slots) {
  const size_t mask = slots.size() - 1;
  size_t at = entry->hash_ & mask;
  while (slots[at].load(std::memory_order_relaxed) != nullptr) at = (at + 1) & mask;
  slots[at].store(entry, std::memory_order_release);
}

}  // namespace dejanet::explore

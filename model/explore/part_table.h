// The hash table behind a PartStore. Entries are only ever added, so threads can look them up
// without a lock.

#ifndef DEJANET_MODEL_EXPLORE_PART_TABLE_H_
#define DEJANET_MODEL_EXPLORE_PART_TABLE_H_

#include <atomic>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <memory_resource>
#include <mutex>
#include <typeinfo>
#include <utility>
#include <vector>

namespace dejanet::explore {

class PartTable {
 public:
  class Entry {
   public:
    virtual ~Entry() = default;

   private:
    friend class PartTable;

    uint64_t hash_ = 0;
  };

  // Of an entry of type E with this key. Addresses may be among the words: the hash decides only
  // where an entry lies, which nothing else can see.
  template <class E, std::same_as<uint64_t>... Words>
  static uint64_t HashOf(Words... words) {
    uint64_t hash = reinterpret_cast<uintptr_t>(&typeid(E));
    ((hash = Mix(hash ^ words)), ...);
    return hash;
  }

  PartTable();
  PartTable(const PartTable&) = delete;
  PartTable& operator=(const PartTable&) = delete;
  ~PartTable();

  // It lasts as long as the table, and is not found until it is published.
  template <class E, class... Args>
  E* Make(Args&&... args) {
    E* entry = new (Allocate(sizeof(E), alignof(E))) E(std::forward<Args>(args)...);
    Own(entry);
    return entry;
  }

  // Null if there is none. It may miss what another thread is publishing.
  template <class E, class Matches>
  const E* Find(uint64_t hash, const Matches& matches) const {
    const Slots& slots = *slots_.load(std::memory_order_acquire);
    for (uint64_t at = hash;; ++at) {
      const Entry* const entry = slots[at & (slots.size() - 1)].load(std::memory_order_acquire);
      if (entry == nullptr) return nullptr;
      if (entry->hash_ != hash || typeid(*entry) != typeid(E)) continue;
      if (const auto* found = static_cast<const E*>(entry); matches(*found)) return found;
    }
  }

  // Returns the first entry that matches, which is this one unless another thread was faster.
  template <class E, class Matches>
  const E* Publish(E* entry, uint64_t hash, const Matches& matches) {
    const std::lock_guard lock(mutex_);
    if (const E* first = Find<E>(hash, matches)) return first;
    Insert(entry, hash);
    return entry;
  }

  // Frees what it has outgrown. No other thread may be using it.
  void Trim();

 private:
  // Open addressing. Their number is a power of two, and at most half are in use.
  using Slots = std::pmr::vector<std::atomic<const Entry*>>;

  static uint64_t Mix(uint64_t word) {
    const __uint128_t product = __uint128_t{word} * 0x9E3779B97F4A7C15;
    return static_cast<uint64_t>(product) ^ static_cast<uint64_t>(product >> 64);
  }
  static void Place(const Entry* entry, Slots& slots);
  void* Allocate(size_t size, size_t alignment);
  void Own(Entry* entry);
  void Insert(Entry* entry, uint64_t hash);

  std::atomic<Slots*> slots_;
  alignas(64) std::mutex mutex_;
  std::deque<Slots> generations_;  // Another thread may still be reading one that is outgrown.
  std::pmr::monotonic_buffer_resource memory_;
  std::deque<Entry*> entries_;
  size_t published_ = 0;
};

}  // namespace dejanet::explore

#endif  // DEJANET_MODEL_EXPLORE_PART_TABLE_H_

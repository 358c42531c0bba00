// The hash table behind a PartStore. Entries are only ever added, so threads can look them up
// without a lock.

#ifndef DEJANET_MODEL_EXPLORE_PART_TABLE_H_
#define DEJANET_MODEL_EXPLORE_PART_TABLE_H_

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

namespace dejanet::explore {

class PartTable {
 public:
  struct Key {
    const void* type;  // Entries with the same one are of the same class.
    const void* owner;
    std::string_view bytes;
  };

  class Entry {
   public:
    explicit Entry(const Key& key) : type_(key.type), owner_(key.owner), bytes_(key.bytes) {}
    virtual ~Entry() = default;

    Key key() const { return {type_, owner_, bytes_}; }

   private:
    friend class PartTable;

    uint64_t hash_ = 0;
    const void* type_;
    const void* owner_;
    std::string bytes_;
  };

  PartTable();

  // May miss what another thread is adding.
  Entry* Find(const Key& key) const;
  // Returns the first entry that was added with this one's key. A later one is destroyed.
  Entry* Add(std::unique_ptr<Entry> entry);
  // Owns the entry, without making it known to Find().
  Entry* Keep(std::unique_ptr<Entry> entry);

 private:
  // Open addressing. Their number is a power of two, and at most half are in use.
  using Slots = std::vector<std::atomic<Entry*>>;

  static void Place(Entry* entry, Slots& slots);

  std::atomic<Slots*> slots_;
  alignas(64) std::mutex mutex_;
  std::deque<Slots> generations_;  // Another thread may still be reading one that is outgrown.
  std::deque<std::unique_ptr<Entry>> entries_;
  std::deque<std::unique_ptr<Entry>> kept_;
};

}  // namespace dejanet::explore

#endif  // DEJANET_MODEL_EXPLORE_PART_TABLE_H_

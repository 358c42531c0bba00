#include "dejanet/model/monitors/mqtt/id_queue.h"

#include <algorithm>

#include "absl/container/flat_hash_map.h"
#include "dejanet/core/base/check.h"

namespace dejanet::shadow {

// Positions shift as items leave, so the map holds serial numbers, which rise along the queue.
struct IdIndex::Table {
  struct Item {
    uint64_t serial = 0;
    uint32_t key = 0;
  };
  struct Uses {
    uint64_t first_serial = 0;
    uint32_t count = 0;
  };

  Queue<Item> items;
  absl::flat_hash_map<uint32_t, Uses> uses;  // Never iterated: its order depends on the host.
  uint64_t next_serial = 0;
};

IdIndex::IdIndex() = default;
IdIndex::IdIndex(const IdIndex& other)
    : table_(other.empty() ? nullptr : std::make_unique<Table>(*other.table_)) {}
IdIndex::IdIndex(IdIndex&& other) noexcept = default;
IdIndex::~IdIndex() = default;

IdIndex& IdIndex::operator=(IdIndex other) noexcept {
  table_.swap(other.table_);
  return *this;
}

uint32_t IdIndex::Find(uint32_t key) const {
  const auto found = table_->uses.find(key);
  if (found == table_->uses.end()) return kNone;
  const uint64_t serial = found->second.first_serial;
  const Queue<Table::Item>& items = table_->items;
  uint64_t low = 0;
  uint64_t high = std::min<uint64_t>(serial - items.front().serial, items.size() - 1);
  while (low < high) {
    const uint64_t middle = (low + high) / 2;
    if (items[middle].serial < serial) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  DEJANET_CHECK(items[low].key == key);
  return static_cast<uint32_t>(low);
}

void IdIndex::Push(uint32_t key) {
  if (empty()) table_ = std::make_unique<Table>();
  Table::Uses& uses = table_->uses[key];
  if (uses.count++ == 0) uses.first_serial = table_->next_serial;
  table_->items.Push({table_->next_serial++, key});
}

void IdIndex::Erase(uint32_t position) {
  Queue<Table::Item>& items = table_->items;
  const Table::Item gone = items[position];
  items.Erase(position);
  if (items.empty()) return Clear();
  const auto found = table_->uses.find(gone.key);
  DEJANET_CHECK(found != table_->uses.end());
  Table::Uses& uses = found->second;
  if (--uses.count == 0) {
    table_->uses.erase(found);
  } else if (uses.first_serial == gone.serial) {
    while (items[position].key != gone.key) ++position;
    uses.first_serial = items[position].serial;
  }
}

void IdIndex::Clear() { table_.reset(); }

}  // namespace dejanet::shadow

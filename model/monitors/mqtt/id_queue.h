// Exchanges in the order in which they began, with lookup by packet identifier.

#ifndef DEJANET_MODEL_MONITORS_MQTT_ID_QUEUE_H_
#define DEJANET_MODEL_MONITORS_MQTT_ID_QUEUE_H_

#include <cstddef>
#include <cstdint>
#include <memory>

#include "dejanet/model/monitors/mqtt/containers.h"

namespace dejanet::shadow {

// Maps keys to positions in a queue, as items join its back and leave from anywhere.
class IdIndex {
 public:
  IdIndex();
  IdIndex(const IdIndex& other);
  IdIndex(IdIndex&& other) noexcept;
  IdIndex& operator=(IdIndex other) noexcept;
  ~IdIndex();

  bool empty() const { return table_ == nullptr; }
  // The first position with this key, or kNone.
  uint32_t Find(uint32_t key) const;
  void Push(uint32_t key);
  void Erase(uint32_t position);
  void Clear();

 private:
  struct Table;
  std::unique_ptr<Table> table_;
};

// `T` has a `uint32_t lookup_key()`, which must not change while the item is queued.
template <class T>
class IdQueue {
 public:
  const Queue<T>& items() const { return items_; }
  size_t size() const { return items_.size(); }
  bool empty() const { return items_.empty(); }
  T& operator[](size_t position) { return items_[position]; }
  const T& operator[](size_t position) const { return items_[position]; }

  // The first position with this key, or kNone.
  uint32_t Find(uint32_t key) const {
    if (!index_.empty()) return index_.Find(key);
    return items_.IndexOf([key](const T& item) { return item.lookup_key() == key; });
  }

  void Push(const T& item) {
    items_.Push(item);
    if (!index_.empty()) {
      index_.Push(item.lookup_key());
    } else if (items_.size() > kLongestScan) {
      BuildIndex();
    }
  }

  void Erase(uint32_t position) {
    items_.Erase(position);
    if (!index_.empty()) index_.Erase(position);
  }

  template <class Predicate>
  void EraseIf(Predicate unwanted) {
    items_.EraseIf(items_.size(), unwanted);
    if (!index_.empty()) BuildIndex();
  }

  void Clear() {
    items_.Clear();
    index_.Clear();
  }

  template <class Visitor>
  void ForEach(Visitor visit) {
    items_.ForEach(visit);
  }

 private:
  // Up to this size, a scan is faster than keeping an index.
  static constexpr size_t kLongestScan = 32;

  void BuildIndex() {
    index_.Clear();
    items_.ForEach([this](const T& item) { index_.Push(item.lookup_key()); });
  }

  Queue<T> items_;
  IdIndex index_;  // Of all the items, or of none.
};

}  // namespace dejanet::shadow

#endif  // DEJANET_MODEL_MONITORS_MQTT_ID_QUEUE_H_

// Sets of packet identifiers, and numbers kept for them: small for a few and quick for all of them.

#ifndef DEJANET_CORE_MQTT_ID_SET_H_
#define DEJANET_CORE_MQTT_ID_SET_H_

#include <cstddef>
#include <cstdint>

#include "core/base/allocator.h"
#include "core/base/state_encoder.h"
#include "core/base/vector.h"

namespace dejanet::mqtt {

// An array of numbers that stores only those that are not zero.
class SparseArray {
 public:
  struct Entry {
    uint32_t index;
    uint32_t value;
  };

  explicit SparseArray(Allocator& allocator) : entries_(allocator) {}

  Allocator& allocator() const { return entries_.allocator(); }
  uint32_t Get(uint32_t index) const;
  // False if there is no memory, which setting a zero never needs.
  bool Set(uint32_t index, uint32_t value);
  void Clear() { entries_.Truncate(0); }
  // In order of index.
  const Vector<Entry>& entries() const { return entries_; }

  void Encode(StateEncoder& out) const;

 private:
  // Where the entry is, or belongs.
  size_t PositionOf(uint32_t index) const;

  Vector<Entry> entries_;
};

class IdSet {
 public:
  explicit IdSet(Allocator& allocator) : bits_(allocator) {}

  Allocator& allocator() const { return bits_.allocator(); }
  bool empty() const { return bits_.entries().empty(); }
  bool Contains(uint16_t id) const;
  // False if there is no memory.
  [[nodiscard]] bool Insert(uint16_t id);
  // False if it was not there.
  bool Erase(uint16_t id);
  void Clear() { bits_.Clear(); }

  template <class Visit>
  void ForEach(Visit visit) const {
    for (const SparseArray::Entry& word : bits_.entries()) {
      for (uint32_t bit = 0; bit < 32; ++bit) {
        if ((word.value >> bit & 1) != 0) visit(word.index * 32 + bit);
      }
    }
  }

  void Encode(StateEncoder& out) const { out.Add(bits_); }

 private:
  SparseArray bits_;
};

}  // namespace dejanet::mqtt

#endif  // DEJANET_CORE_MQTT_ID_SET_H_

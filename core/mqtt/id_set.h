// A set of packet identifiers as a sparse bitmap: small for a few and quick for all of them. Any
// identifier, in the set or not, may also have a number kept for it.

#ifndef DEJANET_CORE_MQTT_ID_SET_H_
#define DEJANET_CORE_MQTT_ID_SET_H_

#include <cstddef>
#include <cstdint>

#include "dejanet/core/base/allocator.h"
#include "dejanet/core/base/state_encoder.h"
#include "dejanet/core/base/vector.h"

namespace dejanet::mqtt {

class IdSet {
 public:
  explicit IdSet(Allocator& allocator) : words_(allocator) {}

  Allocator& allocator() const { return words_.allocator(); }
  bool empty() const { return words_.empty() || words_[0].index >= kFirstNumber; }
  bool Contains(uint16_t id) const;
  // False if there is no memory.
  [[nodiscard]] bool Insert(uint16_t id);
  // False if it was not there.
  bool Erase(uint16_t id);
  // Forgets the numbers too.
  void Clear() { words_.Truncate(0); }

  // Zero until it is set. False if there is no memory, which setting a zero never needs.
  uint32_t NumberOf(uint16_t id) const { return Get(kFirstNumber + id); }
  bool SetNumber(uint16_t id, uint32_t number) { return Set(kFirstNumber + id, number); }

  template <class Visit>
  void ForEach(Visit visit) const {
    for (const Word& word : words_) {
      for (uint32_t bit = 0; bit < 32 && word.index < kFirstNumber; ++bit) {
        if ((word.value >> bit & 1) != 0) visit(word.index * 32 + bit);
      }
    }
  }

  void Encode(StateEncoder& out) const;

 private:
  // One sparse array has the bitmap and then the numbers.
  static constexpr uint32_t kFirstNumber = 65536 / 32;

  struct Word {
    uint32_t index;
    uint32_t value;
  };

  // Where the word is, or belongs.
  size_t PositionOf(uint32_t index) const;
  uint32_t Get(uint32_t index) const;
  bool Set(uint32_t index, uint32_t value);

  Vector<Word> words_;  // Sorted, and none is zero.
};

}  // namespace dejanet::mqtt

#endif  // DEJANET_CORE_MQTT_ID_SET_H_

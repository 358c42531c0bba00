// A set of packet identifiers as a sparse bitmap: small for a few and quick for all of them.

#ifndef DEJANET_CORE_MQTT_ID_SET_H_
#define DEJANET_CORE_MQTT_ID_SET_H_

#include <cstddef>
#include <cstdint>

#include "core/base/allocator.h"
#include "core/base/state_encoder.h"
#include "core/base/vector.h"

namespace dejanet::mqtt {

class IdSet {
 public:
  explicit IdSet(Allocator& allocator) : blocks_(allocator) {}

  Allocator& allocator() const { return blocks_.allocator(); }
  bool empty() const { return blocks_.empty(); }
  bool Contains(uint16_t id) const;
  // False if there is no memory.
  [[nodiscard]] bool Insert(uint16_t id);
  // False if it was not there.
  bool Erase(uint16_t id);
  void Clear() { blocks_.Truncate(0); }

  template <class Visit>
  void ForEach(Visit visit) const {
    for (const Block& block : blocks_) {
      for (uint32_t bit = 0; bit < 32; ++bit) {
        if ((block.bits >> bit & 1) != 0) visit(block.number * 32 + bit);
      }
    }
  }

  void Encode(StateEncoder& out) const;

 private:
  struct Block {
    uint32_t number;
    uint32_t bits;
  };

  // Where the identifier's block is, or belongs.
  size_t PositionOf(uint16_t id) const;

  Vector<Block> blocks_;  // Sorted, and none is empty.
};

}  // namespace dejanet::mqtt

#endif  // DEJANET_CORE_MQTT_ID_SET_H_

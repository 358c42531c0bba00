// A growing array whose items never move. They lie side by side in blocks that double in size, so
// a large one gets huge pages from Heap().

#ifndef DEJANET_SIM_STABLE_ARRAY_H_
#define DEJANET_SIM_STABLE_ARRAY_H_

#include <array>
#include <bit>
#include <cstddef>
#include <memory>
#include <utility>

#include "dejanet/core/base/allocator.h"
#include "dejanet/core/base/check.h"

namespace dejanet {

template <class T>
class StableArray {
 public:
  StableArray() = default;
  StableArray(const StableArray&) = delete;
  StableArray& operator=(const StableArray&) = delete;
  ~StableArray() {
    for (size_t i = 0; i < size_; ++i) std::destroy_at(&(*this)[i]);
    for (size_t i = 0; blocks_[i] != nullptr; ++i) Heap().Free(blocks_[i], sizeof(T) << i);
  }

  size_t size() const { return size_; }
  T& operator[](size_t index) { return *PlaceOf(index); }

  template <class... Args>
  T& Add(Args&&... args) {
    static_assert(alignof(T) <= alignof(std::max_align_t));
    if (T*& block = blocks_[BlockOf(size_)]; block == nullptr) {
      block = static_cast<T*>(Heap().Allocate(sizeof(T) << BlockOf(size_)));
      DEJANET_CHECK(block != nullptr);
    }
    T* item = std::construct_at(PlaceOf(size_), std::forward<Args>(args)...);
    ++size_;
    return *item;
  }

 private:
  static size_t BlockOf(size_t index) { return std::bit_width((index + 1) / 2); }
  T* PlaceOf(size_t index) {
    const size_t block = BlockOf(index);
    return blocks_[block] + (index + 1 - (size_t{1} << block));
  }

  std::array<T*, 33> blocks_{};
  size_t size_ = 0;
};

}  // namespace dejanet

#endif  // DEJANET_SIM_STABLE_ARRAY_H_

// A first-in, first-out queue with random access whose growth can fail. It allocates nothing
// while empty from birth, and nothing in a steady state. Copies as Vector does.

#ifndef DEJANET_CORE_BASE_DEQUE_H_
#define DEJANET_CORE_BASE_DEQUE_H_

#include <cstddef>
#include <cstdint>
#include <new>
#include <type_traits>
#include <utility>

#include "dejanet/core/base/allocator.h"
#include "dejanet/core/base/vector.h"

namespace dejanet {

// If T has a destructor, a vacated place becomes T(), which must hold nothing.
template <class T>
class Deque {
 public:
  explicit Deque(Allocator& allocator) : ring_(allocator) {}
  Deque(const Deque&) = default;
  Deque(Deque&& other) noexcept
      : ring_(std::move(other.ring_)),
        head_(std::exchange(other.head_, 0)),
        size_(std::exchange(other.size_, 0)) {}
  Deque& operator=(Deque other) noexcept {
    ring_.swap(other.ring_);
    head_ = other.head_;
    size_ = other.size_;
    return *this;
  }

  size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  T& operator[](size_t index) { return ring_[(head_ + index) & (ring_.size() - 1)]; }
  const T& operator[](size_t index) const { return ring_[(head_ + index) & (ring_.size() - 1)]; }
  T& front() { return ring_[head_]; }
  const T& front() const { return ring_[head_]; }
  T& back() { return (*this)[size_ - 1]; }

  [[nodiscard]] bool PushBack(T item) {
    if (size_ == ring_.size() && !Grow()) return false;
    (*this)[size_++] = std::move(item);
    return true;
  }

  // Adds an item for the caller to set in full, which is faster than copying one whose fields were
  // just set. Null if there is no memory.
  [[nodiscard]] T* Extend() { return size_ < ring_.size() || Grow() ? &(*this)[size_++] : nullptr; }

  void PopFront() {
    if constexpr (!std::is_trivially_destructible_v<T>) {
      front().~T();
      new (&front()) T();
    }
    head_ = static_cast<uint32_t>((head_ + 1) & (ring_.size() - 1));
    --size_;
  }

  void PopBack() {
    back() = T();
    --size_;
  }

  // Keeps the order of the rest. Costs the distance from the front.
  void Erase(size_t index) {
    for (size_t i = index; i > 0; --i) (*this)[i] = std::move((*this)[i - 1]);
    PopFront();
  }

  void Clear() { *this = Deque(ring_.allocator()); }

 private:
  [[gnu::noinline]] bool Grow() {
    const size_t capacity = ring_.empty() ? 2 : ring_.size() * 2;
    Vector<T> ring(ring_.allocator());
    if (!ring.Reserve(capacity)) return false;
    for (size_t i = 0; i < capacity; ++i) {
      (void)ring.PushBack(i < size_ ? std::move((*this)[i]) : T());
    }
    ring_.swap(ring);
    head_ = 0;
    return true;
  }

  Vector<T> ring_;  // Its size is a power of two.
  uint32_t head_ = 0;
  uint32_t size_ = 0;
};

}  // namespace dejanet

#endif  // DEJANET_CORE_BASE_DEQUE_H_

// A growable array whose growth can fail. Copying cannot report failure, so it is for hosts (the
// model checker copies state machines) and stops the program if the allocator is exhausted.

#ifndef DEJANET_CORE_BASE_VECTOR_H_
#define DEJANET_CORE_BASE_VECTOR_H_

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <new>
#include <type_traits>
#include <utility>

#include "dejanet/core/base/allocator.h"
#include "dejanet/core/base/check.h"

namespace dejanet {

namespace internal {

// Moves `size` bytes to a block of `wanted`. Null, with nothing changed, if there is no memory.
[[gnu::noinline]] inline void* Reallocate(Allocator& allocator, void* block, size_t size,
                                          size_t capacity, size_t wanted) {
  void* larger = allocator.Allocate(wanted);
  if (larger == nullptr || block == nullptr) return larger;
  std::memcpy(larger, block, size);
  allocator.Free(block, capacity);
  return larger;
}

}  // namespace internal

template <class T>
class Vector {
 public:
  explicit Vector(Allocator& allocator) : allocator_(&allocator) {}
  Vector(const Vector& other) : allocator_(other.allocator_) {
    DEJANET_CHECK(Reserve(other.size_));
    for (const T& item : other) new (items_ + size_++) T(item);
  }
  Vector(Vector&& other) noexcept : allocator_(other.allocator_) { swap(other); }
  Vector& operator=(Vector other) noexcept {
    swap(other);
    return *this;
  }
  ~Vector() {
    Truncate(0);
    if (items_ != nullptr) allocator_->Free(items_, capacity_ * sizeof(T));
  }

  void swap(Vector& other) noexcept {
    std::swap(allocator_, other.allocator_);
    std::swap(items_, other.items_);
    std::swap(size_, other.size_);
    std::swap(capacity_, other.capacity_);
  }

  Allocator& allocator() const { return *allocator_; }
  size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  T* begin() { return items_; }
  T* end() { return items_ + size_; }
  const T* begin() const { return items_; }
  const T* end() const { return items_ + size_; }
  T& operator[](size_t index) { return items_[index]; }
  const T& operator[](size_t index) const { return items_[index]; }
  T& back() { return items_[size_ - 1]; }

  [[nodiscard]] bool Reserve(size_t count) { return count <= capacity_ || Grow(count); }

  [[nodiscard]] bool PushBack(T item) {
    if (!Reserve(size_t{size_} + 1)) return false;
    new (items_ + size_++) T(std::move(item));
    return true;
  }

  void PopBack() { items_[--size_].~T(); }

  void Truncate(size_t count) {
    while (size_ > count) PopBack();
  }

  // Keeps the order of the rest.
  void Erase(size_t index) {
    for (size_t i = index + 1; i < size_; ++i) items_[i - 1] = std::move(items_[i]);
    PopBack();
  }

 private:
  [[gnu::noinline]] bool Grow(size_t count) {
    if (count < size_t{capacity_} * 2) count = size_t{capacity_} * 2;
    if (count > INT32_MAX / sizeof(T)) return false;
    T* items = MoveItemsTo(count * sizeof(T));
    if (items == nullptr) return false;
    items_ = items;
    capacity_ = static_cast<uint32_t>(count);
    return true;
  }

  T* MoveItemsTo(size_t bytes) {
    // One function serves all plain types, which saves firmware a copy for each.
    if constexpr (std::is_trivially_copyable_v<T>) {
      return static_cast<T*>(internal::Reallocate(*allocator_, items_, size_ * sizeof(T),
                                                  capacity_ * sizeof(T), bytes));
    } else {
      auto* items = static_cast<T*>(allocator_->Allocate(bytes));
      if (items == nullptr || items_ == nullptr) return items;
      for (size_t i = 0; i < size_; ++i) {
        new (items + i) T(std::move(items_[i]));
        items_[i].~T();
      }
      allocator_->Free(items_, capacity_ * sizeof(T));
      return items;
    }
  }

  Allocator* allocator_;
  T* items_ = nullptr;
  uint32_t size_ = 0;
  uint32_t capacity_ = 0;
};

}  // namespace dejanet

#endif  // DEJANET_CORE_BASE_VECTOR_H_

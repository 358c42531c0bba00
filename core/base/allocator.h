// Freestanding code takes all its memory from a caller's Allocator, and reports running out.
//
//   alignas(8) char memory[8192];
//   ArenaAllocator arena(memory);   // on an MCU; a hosted program passes Heap()
//   Buffer buffer(arena);
//   if (!buffer.Append("hello")) return Error::kOutOfMemory;

#ifndef DEJANET_CORE_BASE_ALLOCATOR_H_
#define DEJANET_CORE_BASE_ALLOCATOR_H_

#include <cstddef>
#include <new>
#include <span>
#include <utility>

namespace dejanet {

class Allocator {
 public:
  static constexpr size_t kAlignment = 8;

  // Returns null when there is no room.
  virtual void* Allocate(size_t size) = 0;
  virtual void Free(void* block, size_t size) = 0;

  template <class T, class... Args>
  T* New(Args&&... args) {
    static_assert(alignof(T) <= kAlignment);
    void* block = Allocate(sizeof(T));
    return block == nullptr ? nullptr : new (block) T(std::forward<Args>(args)...);
  }

  template <class T>
  void Delete(T* object) {
    object->~T();
    Free(object, sizeof(T));
  }

 protected:
  ~Allocator() = default;
};

// The process's heap, safe from any thread. Only hosted builds have it.
Allocator& Heap();

// First fit over one block of the caller's memory, merging neighbours as they are freed.
class ArenaAllocator final : public Allocator {
 public:
  explicit ArenaAllocator(std::span<char> memory);
  ArenaAllocator(const ArenaAllocator&) = delete;
  ArenaAllocator& operator=(const ArenaAllocator&) = delete;

  void* Allocate(size_t size) override;
  void Free(void* block, size_t size) override;

  size_t used() const { return used_; }
  size_t peak() const { return peak_; }

 private:
  struct Gap {
    Gap* next;
    size_t size;
  };

  static size_t RoundUp(size_t size);
  static void MergeWithNext(Gap* gap);

  Gap* gaps_ = nullptr;  // In address order.
  size_t used_ = 0;
  size_t peak_ = 0;
};

}  // namespace dejanet

#endif  // DEJANET_CORE_BASE_ALLOCATOR_H_

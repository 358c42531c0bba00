// The memory that one task's C code holds, all of which goes with the task.

#ifndef DEJANET_SIM_C_TASK_HEAP_H_
#define DEJANET_SIM_C_TASK_HEAP_H_

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <new>

namespace dejanet::internal {

class TaskHeap {
 public:
  TaskHeap() = default;
  TaskHeap(const TaskHeap&) = delete;
  TaskHeap& operator=(const TaskHeap&) = delete;
  ~TaskHeap() {
    while (blocks_.next != &blocks_) Free(blocks_.next + 1);
  }

  size_t used() const { return used_; }
  void set_limit(size_t limit) { limit_ = std::min(limit, kMost); }

  // Null beyond the limit.
  void* Allocate(size_t size) {
    if (size > limit_ || used_ > limit_ - size) return nullptr;
    void* memory = std::malloc(sizeof(Block) + size);
    if (memory == nullptr) return nullptr;
    used_ += size;
    auto* block = new (memory) Block{&blocks_, blocks_.next, this, size};
    blocks_.next = blocks_.next->previous = block;
    return block + 1;
  }

  // These two take memory of any task's.
  static size_t SizeOf(void* memory) { return (static_cast<Block*>(memory) - 1)->size; }
  static void Free(void* memory) {
    Block* block = static_cast<Block*>(memory) - 1;
    block->heap->used_ -= block->size;
    block->previous->next = block->next;
    block->next->previous = block->previous;
    std::free(block);
  }

 private:
  // Comes before the memory. The blocks are in a ring.
  struct alignas(std::max_align_t) Block {
    Block* previous = this;
    Block* next = this;
    TaskHeap* heap = nullptr;
    size_t size = 0;
  };

  static constexpr size_t kMost = PTRDIFF_MAX - sizeof(Block);

  Block blocks_;
  size_t used_ = 0;
  size_t limit_ = kMost;
};

}  // namespace dejanet::internal

#endif  // DEJANET_SIM_C_TASK_HEAP_H_

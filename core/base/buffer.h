// Contiguous bytes, appended at the back and consumed from the front. Throughout dejanet a run of
// bytes is a std::string_view, whether or not it is text.

#ifndef DEJANET_CORE_BASE_BUFFER_H_
#define DEJANET_CORE_BASE_BUFFER_H_

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string_view>

#include "dejanet/core/base/allocator.h"

namespace dejanet {

class Buffer {
 public:
  static constexpr size_t kMaxSize = INT32_MAX;

  explicit Buffer(Allocator& allocator) : allocator_(&allocator) {}
  Buffer(const Buffer& other);
  Buffer(Buffer&& other) noexcept : allocator_(other.allocator_) { swap(other); }
  Buffer& operator=(Buffer other) noexcept {
    swap(other);
    return *this;
  }
  ~Buffer() { Release(); }

  void swap(Buffer& other) noexcept;

  // Valid until the buffer next grows or is released. Consuming leaves the bytes in place.
  std::string_view view() const { return {data_ + begin_, size()}; }
  size_t size() const { return end_ - begin_; }
  bool empty() const { return end_ == begin_; }
  size_t capacity() const { return capacity_; }

  // Room for `count` more bytes, which Commit() then makes part of the buffer. Null if there is
  // no memory for them.
  [[nodiscard]] char* Reserve(size_t count) {
    return count <= capacity_ - end_ && data_ != nullptr ? data_ + end_ : MakeRoom(count);
  }
  void Commit(size_t count) { end_ += static_cast<uint32_t>(count); }

  [[nodiscard]] bool Append(std::string_view bytes) {
    if (bytes.empty()) return true;
    char* room = Reserve(bytes.size());
    if (room == nullptr) return false;
    std::memcpy(room, bytes.data(), bytes.size());
    Commit(bytes.size());
    return true;
  }

  void Consume(size_t count) {
    if (count >= size()) return Clear();
    begin_ += static_cast<uint32_t>(count);
  }
  // Keeps only the first `count` bytes, of which there must be that many.
  void Truncate(size_t count) { end_ = begin_ + static_cast<uint32_t>(count); }
  void Clear() { begin_ = end_ = 0; }

  // Empties the buffer and returns its memory.
  void Release();

 private:
  char* MakeRoom(size_t count);

  Allocator* allocator_;
  char* data_ = nullptr;
  uint32_t begin_ = 0;
  uint32_t end_ = 0;
  uint32_t capacity_ = 0;
};

}  // namespace dejanet

#endif  // DEJANET_CORE_BASE_BUFFER_H_

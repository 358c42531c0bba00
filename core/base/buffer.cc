#include "dejanet/core/base/buffer.h"

#include <algorithm>
#include <utility>

#include "dejanet/core/base/check.h"

namespace dejanet {

Buffer::Buffer(const Buffer& other) : allocator_(other.allocator_) {
  DEJANET_CHECK(Append(other.view()));
}

void Buffer::swap(Buffer& other) noexcept {
  std::swap(allocator_, other.allocator_);
  std::swap(data_, other.data_);
  std::swap(begin_, other.begin_);
  std::swap(end_, other.end_);
  std::swap(capacity_, other.capacity_);
}

void Buffer::Release() {
  if (data_ != nullptr) allocator_->Free(data_, capacity_);
  data_ = nullptr;
  begin_ = end_ = capacity_ = 0;
}

char* Buffer::MakeRoom(size_t count) {
  constexpr size_t kSmallest = 32;
  const size_t kept = size();
  if (count > kMaxSize - kept) return nullptr;
  const size_t needed = kept + count;
  const bool fits = data_ != nullptr && needed <= capacity_;
  char* target = data_;
  size_t capacity = capacity_;
  // Sliding is only worth it when it frees as much as it moves; that keeps appending linear.
  if (!fits || begin_ < kept) {
    capacity = std::max({needed, kSmallest, std::min(capacity * 2, kMaxSize)});
    target = static_cast<char*>(allocator_->Allocate(capacity));
    if (target == nullptr) {
      capacity = fits ? capacity_ : std::max<size_t>(needed, 1);
      target = fits ? data_ : static_cast<char*>(allocator_->Allocate(capacity));
    }
    if (target == nullptr) return nullptr;
  }
  if (kept > 0) std::memmove(target, data_ + begin_, kept);
  if (target != data_) Release();
  data_ = target;
  capacity_ = static_cast<uint32_t>(capacity);
  begin_ = 0;
  end_ = static_cast<uint32_t>(kept);
  return data_ + end_;
}

}  // namespace dejanet

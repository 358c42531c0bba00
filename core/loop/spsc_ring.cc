#include "dejanet/core/loop/spsc_ring.h"

#include <algorithm>
#include <cstring>

namespace dejanet {
namespace {

// Each record is its length and then its bytes, and is never cut by the end of the memory.
constexpr uint32_t kHeader = sizeof(uint32_t);
constexpr uint32_t kContinuedAtStart = UINT32_MAX;

}  // namespace

size_t SpscRing::largest_record() const {
  return std::max<size_t>(memory_.size() / 2, kHeader) - kHeader;
}

char* SpscRing::Reserve(size_t size) {
  if (size > memory_.size()) return nullptr;
  const size_t needed = size + kHeader;
  const uint32_t head = head_.load(std::memory_order_relaxed);
  const uint32_t tail = tail_.load(std::memory_order_acquire);
  // The head never catches up with the tail, because equal means empty.
  if (head >= tail ? head + needed <= memory_.size() : head + needed < tail) {
    reserved_at_ = head;
  } else if (head >= tail && needed < tail) {
    reserved_at_ = 0;
  } else {
    return nullptr;
  }
  return memory_.data() + reserved_at_ + kHeader;
}

void SpscRing::Commit(size_t size) {
  const uint32_t head = head_.load(std::memory_order_relaxed);
  if (reserved_at_ != head && head + kHeader <= memory_.size())
    SetLengthAt(head, kContinuedAtStart);
  SetLengthAt(reserved_at_, static_cast<uint32_t>(size));
  head_.store(reserved_at_ + kHeader + static_cast<uint32_t>(size), std::memory_order_release);
}

std::optional<std::string_view> SpscRing::Peek() const {
  const uint32_t tail = tail_.load(std::memory_order_relaxed);
  if (tail == head_.load(std::memory_order_acquire)) return std::nullopt;
  const uint32_t start = StartOfRecord(tail);
  return std::string_view(memory_.data() + start + kHeader, LengthAt(start));
}

void SpscRing::Delete() {
  const std::optional<std::string_view> record = Peek();
  if (!record) return;
  tail_.store(static_cast<uint32_t>(record->data() + record->size() - memory_.data()),
              std::memory_order_release);
}

uint32_t SpscRing::StartOfRecord(uint32_t offset) const {
  return offset + kHeader > memory_.size() || LengthAt(offset) == kContinuedAtStart ? 0 : offset;
}

uint32_t SpscRing::LengthAt(uint32_t offset) const {
  uint32_t length = 0;
  std::memcpy(&length, memory_.data() + offset, kHeader);
  return length;
}

void SpscRing::SetLengthAt(uint32_t offset, uint32_t length) {
  std::memcpy(memory_.data() + offset, &length, kHeader);
}

}  // namespace dejanet

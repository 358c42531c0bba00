// A lock-free queue of byte records from one producer (a thread or an interrupt handler) to one
// consumer. It needs only atomic loads and stores, which a Cortex-M0 has.
//
//   if (char* room = ring.Reserve(4)) { std::memcpy(room, "ping", 4); ring.Commit(4); }
//   if (auto record = ring.Peek()) { Use(*record); ring.Delete(); }

#ifndef DEJANET_CORE_LOOP_SPSC_RING_H_
#define DEJANET_CORE_LOOP_SPSC_RING_H_

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

namespace dejanet {

class SpscRing {
 public:
  explicit SpscRing(std::span<char> memory) : memory_(memory) {}

  std::span<char> memory() const { return memory_; }
  // Always fits an empty ring: half of the memory, less four bytes for its length.
  size_t largest_record() const;

  // Producer: room for a record of up to `size` bytes, or null if the ring is full.
  char* Reserve(size_t size);
  // Producer: publishes the first `size` bytes of the latest reservation.
  void Commit(size_t size);

  // Consumer: the oldest record, again and again until Delete().
  std::optional<std::string_view> Peek() const;
  void Delete();

 private:
  uint32_t LengthAt(uint32_t offset) const;
  void SetLengthAt(uint32_t offset, uint32_t length);
  uint32_t StartOfRecord(uint32_t offset) const;

  std::span<char> memory_;
  std::atomic<uint32_t> head_ = 0;  // Written by the producer.
  std::atomic<uint32_t> tail_ = 0;  // Written by the consumer.
  uint32_t reserved_at_ = 0;
};

}  // namespace dejanet

#endif  // DEJANET_CORE_LOOP_SPSC_RING_H_

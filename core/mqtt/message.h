// An application message: immutable bytes in one allocation, shared by every copy of the handle.
// Handles may be copied and dropped on different threads.
//
//   Result<Message> message = Message::Create(allocator, publish.topic, publish.payload,
//   publish.properties);

#ifndef DEJANET_CORE_MQTT_MESSAGE_H_
#define DEJANET_CORE_MQTT_MESSAGE_H_

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <utility>

#include "dejanet/core/base/allocator.h"
#include "dejanet/core/base/error.h"
#include "dejanet/core/base/state_encoder.h"
#include "dejanet/core/mqtt/properties.h"

namespace dejanet::mqtt {

class Message {
 public:
  // Leaves out the properties that hold for one hop only: Topic Alias, Message Expiry Interval
  // (carry a deadline beside the message) and Will Delay Interval. Fails with kTooLarge or
  // kOutOfMemory. The allocator must outlive every handle.
  static Result<Message> Create(Allocator& allocator, std::string_view topic,
                                std::string_view payload, Properties properties = {});

  // Null: only assignment, Encode() and the test for null are allowed.
  Message() = default;
  Message(const Message& other) : block_(other.block_) {
    if (block_ != nullptr) AddReferences(1);
  }
  Message(Message&& other) noexcept : block_(std::exchange(other.block_, nullptr)) {}
  Message& operator=(Message other) noexcept {
    std::swap(block_, other.block_);
    return *this;
  }
  ~Message() {
    if (block_ != nullptr) Release();
  }

  explicit operator bool() const { return block_ != nullptr; }
  std::string_view topic() const { return {bytes(), block_->topic_size}; }
  std::string_view payload() const { return {bytes() + block_->topic_size, block_->payload_size}; }
  Properties properties() const {
    return Properties(
        {bytes() + block_->topic_size + block_->payload_size, block_->properties_size});
  }

  // Of its topic, payload and properties.
  size_t size() const {
    return size_t{block_->topic_size} + block_->payload_size + block_->properties_size;
  }
  // How many handles share it.
  size_t use_count() const { return block_->references.load(std::memory_order_relaxed); }

  void Encode(StateEncoder& out) const;

 private:
  // The bytes follow it.
  struct Block {
    Allocator* allocator;
    std::atomic<int32_t> references;
    uint32_t topic_size;
    uint32_t payload_size;
    uint32_t properties_size;
  };

  const char* bytes() const { return reinterpret_cast<const char*>(block_ + 1); }

  // Returns the new count. A CPU with no atomic add (Cortex-M0) keeps messages on one thread.
  int32_t AddReferences(int32_t change) {
    std::atomic<int32_t>& references = block_->references;
    if constexpr (std::atomic<int32_t>::is_always_lock_free) {
      return references.fetch_add(change, std::memory_order_acq_rel) + change;
    } else {
      const int32_t count = references.load(std::memory_order_relaxed) + change;
      references.store(count, std::memory_order_relaxed);
      return count;
    }
  }
  void Release();

  Block* block_ = nullptr;
};

}  // namespace dejanet::mqtt

#endif  // DEJANET_CORE_MQTT_MESSAGE_H_

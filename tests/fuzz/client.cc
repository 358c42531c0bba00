// A server sends the client's state machine anything, while its application makes any calls and its
// memory may run out. It must send only well-formed packets, only while open, and free all it took.

#include <chrono>
#include <string>
#include <utility>

#include "dejanet/core/base/check.h"
#include "dejanet/core/client/client_machine.h"
#include "dejanet/core/mqtt/codec.h"
#include "dejanet/testing/fuzz/fuzz.h"
#include "tests/fuzz/input.h"

namespace dejanet::mqtt {
namespace {

class Rig final : private ClientSink {
 public:
  Rig(FuzzInput& input, Allocator& allocator)
      : input_(&input),
        version_(input.Flag() ? Version::k311 : Version::k5),
        client_(allocator, {.host = "broker",
                            .client_id = "c",
                            .version = version_,
                            .clean_start = input.Flag(),
                            .keepalive = std::chrono::seconds(input.Below(4)),
                            .window = {.max_inflight_messages = input.Below(4),
                                       .max_queued_messages = input.Below(5)},
                            .receive_maximum = input.Below(4)}) {
    (void)client_.Start(now_);
  }

  void Step() {
    for (int rounds = 0; client_.deadline() <= now_ && rounds < 4; ++rounds)
      client_.OnTime(now_, *this);
    if (transport_ == Transport::kClosing) Hangup();
    if (transport_ == Transport::kOpening && input_->Below(8) != 7) {
      transport_ = Transport::kOpen;
      client_.OnTransportOpen(now_, *this);
    }
    switch (input_->Below(12)) {
      case 0:
        return Publish();
      case 1: {
        const Qos qos{input_->Below(3)};
        return (void)client_.Subscribe(now_, input_->Text(), {.qos = qos}, *this);
      }
      case 2:
        return (void)client_.Unsubscribe(now_, input_->Text(), *this);
      case 3:
        return Hangup();
      case 4:
        return (void)(now_ += std::chrono::milliseconds(500) * (input_->Below(80) - 8));
      case 5:
        return input_->Flag() ? client_.Stop(now_, *this) : (void)client_.Start(now_);
      case 6:
        congested_ = !congested_;
        if (transport_ == Transport::kOpen) client_.OnWritable(now_, *this);
        return;
      case 7:
        return Feed(input_->Text());
      default:
        return Feed(input_->Packet());
    }
  }

 private:
  enum class Transport : uint8_t { kClosed, kOpening, kOpen, kClosing };

  void Publish() {
    const Qos qos{input_->Below(3)};
    const std::string_view topic = input_->Text();
    (void)client_.Publish(now_, topic, input_->Text(), {.qos = qos}, *this);
  }

  void Hangup() {
    unread_.clear();
    if (std::exchange(transport_, Transport::kClosed) == Transport::kClosed) return;
    client_.OnTransportClosed(now_, Error::kReset, *this);
  }

  void Feed(std::string_view bytes) {
    if (transport_ != Transport::kOpen) return;
    const size_t used = client_.OnReceived(now_, unread_ += bytes, *this);
    DEJANET_CHECK(used <= unread_.size());
    unread_.erase(0, used);
  }

  Error OpenTransport(std::string_view /*host*/, uint16_t /*port*/) override {
    DEJANET_CHECK(std::exchange(transport_, Transport::kOpening) == Transport::kClosed);
    return Error::kNone;
  }
  bool Send(std::string_view packet) override {
    const Decoded decoded = Decode(packet, version_, Sender::kClient);
    DEJANET_CHECK(transport_ == Transport::kOpen && !decoded.fault &&
                  decoded.size == packet.size());
    return true;
  }
  void CloseTransport(bool /*flush*/) override {
    DEJANET_CHECK(std::exchange(transport_, Transport::kClosing) != Transport::kClosed);
  }
  bool Congested() override { return congested_; }

  FuzzInput* input_;
  Version version_;
  Time now_{std::chrono::hours(1)};
  Transport transport_ = Transport::kClosed;
  bool congested_ = false;
  std::string unread_;
  ClientMachine client_;
};

// The heap, so that AddressSanitizer sees each block, up to a limit.
struct Budget final : Allocator {
  void* Allocate(size_t size) override {
    if (used + size > limit) return nullptr;
    used += size;
    return Heap().Allocate(size);
  }
  void Free(void* block, size_t size) override {
    used -= size;
    Heap().Free(block, size);
  }

  size_t limit = 0;
  size_t used = 0;
};

}  // namespace
}  // namespace dejanet::mqtt

DEJANET_FUZZ(bytes) {
  FuzzInput input(bytes);
  mqtt::Budget memory;
  memory.limit = (size_t{256} - input.Below(256)) * 32;
  for (mqtt::Rig rig(input, memory); !input.empty();) rig.Step();
  DEJANET_CHECK(memory.used == 0);
}

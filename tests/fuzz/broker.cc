// Three peers send the broker's state machine anything, in any pieces, as time passes. It must send
// only well-formed packets, only to open connections, and copy faithfully.

#include <array>
#include <chrono>
#include <string>

#include "dejanet/core/base/check.h"
#include "dejanet/core/broker/broker_machine.h"
#include "dejanet/testing/fuzz/fuzz.h"
#include "tests/fuzz/input.h"

namespace dejanet::mqtt {
namespace {

BrokerSettings SettingsFrom(FuzzInput& input) {
  BrokerSettings settings{.max_inflight_messages = input.Below(4),
                          .max_inflight_bytes = input.Below(4) * 20,
                          .max_queued_messages = input.Below(5),
                          .queue_qos0_messages = input.Flag(),
                          .listeners = {{}}};
  settings.listeners[0].messages.rate.tokens = input.Below(3);
  settings.listeners[0].delivery_bytes.rate.tokens = uint64_t{input.Below(3)} * 16;
  settings.allow_anonymous = true;
  return settings;
}

class Rig final : private BrokerSink {
 public:
  explicit Rig(FuzzInput& input) : input_(&input), broker_(SettingsFrom(input), now_) {}

  void Step() {
    const PeerId id{input_->Below(kPeers)};
    switch (input_->Below(8)) {
      case 0:
        Connect(id);
        break;
      case 1:
        Feed(id, input_->Text());
        break;
      case 2:
        Hangup(id);
        break;
      case 3:
        now_ += std::chrono::milliseconds(250) * (input_->Below(64) - 8);
        break;
      case 4:
        At(id).congested = !At(id).congested;
        if (!At(id).congested) broker_.OnWritable(id, now_, *this);
        break;
      case 5:
        Reconfigure();
        break;
      default:
        Feed(id, input_->Packet());
    }
    for (int rounds = 0; broker_.deadline() <= now_; ++rounds) {
      DEJANET_CHECK(rounds < 100);
      broker_.OnTime(now_, *this);
    }
    for (uint8_t other = 0; other < kPeers; ++other) Feed(PeerId{other}, {});
  }

 private:
  static constexpr int kPeers = 3;

  struct Socket {
    bool open = false;
    bool paused = false;
    bool congested = false;
    Version version = Version::k5;
    std::string unread;
  };

  Socket& At(PeerId id) { return sockets_[static_cast<size_t>(id)]; }

  void Hangup(PeerId id) {
    if (std::exchange(At(id), {}).open) broker_.OnClosed(id, now_, *this);
  }

  // The head of a CONNECT is given, and the rest is the fuzzer's.
  void Connect(PeerId id) {
    Hangup(id);
    At(id) = {.open = true, .version = input_->Flag() ? Version::k311 : Version::k5};
    broker_.OnAccept(ListenerId{0}, id, now_, *this);
    const std::string body = std::string("\0\4MQTT", 6) + static_cast<char>(At(id).version) +
                             std::string(input_->Bytes(input_->Below(100)));
    Feed(id, std::string{'\x10', static_cast<char>(body.size())} + body);
  }

  void Reconfigure() {
    const BrokerMachine copy = broker_;
    DEJANET_CHECK(EncodingOf(copy, now_) == EncodingOf(broker_, now_));
    broker_ = copy;
    broker_.Update(SettingsFrom(*input_), now_, *this);
  }

  void Feed(PeerId id, std::string_view bytes) {
    Socket& socket = At(id);
    if (!socket.open || (socket.unread += bytes).empty() || socket.paused) return;
    const size_t used = broker_.OnBytes(id, socket.unread, now_, *this);
    DEJANET_CHECK(used <= socket.unread.size());
    socket.unread.erase(0, used);
  }

  bool Send(PeerId id, std::string_view packet) override {
    const Decoded decoded = Decode(packet, At(id).version, Sender::kServer);
    DEJANET_CHECK(At(id).open && !decoded.fault && decoded.complete &&
                  decoded.size == packet.size());
    return !At(id).congested;
  }
  void Close(PeerId id) override { DEJANET_CHECK(std::exchange(At(id).open, false)); }
  void SetReadingPaused(PeerId id, bool paused) override { At(id).paused = paused; }
  void SetAcceptingPaused(ListenerId /*listener*/, bool /*paused*/) override {}

  FuzzInput* input_;
  Time now_{std::chrono::hours(1)};
  std::array<Socket, kPeers> sockets_;
  BrokerMachine broker_;
};

}  // namespace
}  // namespace dejanet::mqtt

DEJANET_FUZZ(bytes) {
  FuzzInput input(bytes);
  for (mqtt::Rig rig(input); !input.empty();) rig.Step();
}

#include "dejanet/scenarios/swarm/reframing.h"

#include <algorithm>
#include <string>
#include <string_view>

namespace dejanet::swarm {
namespace {

// The bits of a frame's first two bytes (RFC 6455, section 5.2).
constexpr uint8_t kFinal = 0x80;
constexpr uint8_t kContinuation = 0;
constexpr uint8_t kTextFrame = 1;
constexpr uint8_t kBinaryFrame = 2;
constexpr uint8_t kPing = 9;
constexpr uint8_t kMasked = 0x80;
constexpr size_t kLongestShortPayload = 125;
constexpr size_t kKeySize = 4;

class Reframer final : public Layer {
 public:
  explicit Reframer(Framing framing) : framing_(framing) {}

  Flow OnEvent(const Event& /*event*/) override { return Flow::kPass; }
  void OnRemoved() override { delete this; }

  // Each call brings one whole frame, or the head of the upgrade.
  bool Send(std::string_view frame) override {
    if (static_cast<uint8_t>(frame[0]) != (kFinal | kBinaryFrame)) return SendBelow(frame);
    const size_t length = static_cast<uint8_t>(frame[1]) & ~kMasked;
    size_t header = 2;
    if (length > kLongestShortPayload) header += length == kLongestShortPayload + 1 ? 2 : 8;
    const size_t key_size = (frame[1] & kMasked) != 0 ? kKeySize : 0;
    return SendBelow(Cut(frame.substr(header, key_size), frame.substr(header + key_size)));
  }

 private:
  // The payload stays masked, so each piece takes the key from where it had got to.
  std::string Cut(std::string_view key, std::string_view payload) const {
    const size_t step = std::clamp<size_t>(payload.size() / 2, 1, kLongestShortPayload);
    std::string frames;
    const auto add = [&](uint8_t first_byte, size_t start, std::string_view piece) {
      const size_t second_byte = (key.empty() ? 0 : kMasked) | piece.size();
      frames += {static_cast<char>(first_byte), static_cast<char>(second_byte)};
      const size_t turn = key.empty() ? 0 : start % kKeySize;
      frames.append(key.substr(turn)).append(key.substr(0, turn));
      frames += piece;
    };
    for (size_t start = 0; start < payload.size(); start += step) {
      if (start > 0 && framing_ == Framing::kFragmentsAndPings) add(kFinal | kPing, 0, "?");
      add(FirstByte(start == 0, start + step >= payload.size()), start,
          payload.substr(start, step));
    }
    return frames;
  }

  uint8_t FirstByte(bool first, bool last) const {
    if (framing_ == Framing::kText) return kFinal | kTextFrame;
    if (framing_ == Framing::kSeveralMessages) return kFinal | kBinaryFrame;
    return (first ? kBinaryFrame : kContinuation) | (last ? kFinal : 0);
  }

  Framing framing_;
};

}  // namespace

Layer& NewReframer(Framing framing) { return *new Reframer(framing); }

}  // namespace dejanet::swarm

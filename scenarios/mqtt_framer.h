// Finds where the MQTT packets of one direction of a stream end, and looks no further into them.
// It copies only a packet that is wanted whole and comes in pieces.

#ifndef DEJANET_SCENARIOS_MQTT_FRAMER_H_
#define DEJANET_SCENARIOS_MQTT_FRAMER_H_

#include <algorithm>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "dejanet/core/mqtt/types.h"

namespace dejanet {

class MqttFramer {
 public:
  // Calls `handle(type, packet)` at the end of each packet. `packet` is empty unless its type was
  // in `wanted`, an mqtt::SetOf() types, when it began.
  template <class Handler>
  void Feed(std::string_view bytes, uint32_t wanted, Handler handle) {
    // Most packets come whole, with a length of one byte.
    while (stage_ == Stage::kBetween && bytes.size() >= 2) {
      const size_t length = static_cast<uint8_t>(bytes[1]);
      if (length >= 0x80 || length + 2 > bytes.size()) break;
      const auto type = static_cast<mqtt::PacketType>(static_cast<uint8_t>(bytes[0]) >> 4);
      handle(type,
             std::string_view(bytes.data(), (wanted & mqtt::SetOf(type)) != 0 ? length + 2 : 0));
      bytes.remove_prefix(length + 2);
    }
    if (!bytes.empty()) FeedPieces(bytes, wanted, handle);
  }

  // Returns the mqtt::SetOf() packets that end within `bytes`.
  uint16_t Feed(std::string_view bytes) {
    uint16_t ended = 0;
    Feed(bytes, 0, [&](mqtt::PacketType type, std::string_view) { ended |= mqtt::SetOf(type); });
    return ended;
  }

  // The mqtt::SetOf() the packet that has begun and not ended, if there is one.
  uint16_t unfinished() const { return stage_ == Stage::kBetween ? 0 : mqtt::SetOf(type_); }
  // So many more bytes are sure not to pass the end of a packet.
  uint32_t safe_size() const {
    if (stage_ == Stage::kLost) return UINT32_MAX;
    return stage_ == Stage::kBody ? left_ : 1;
  }

 private:
  enum class Stage : uint8_t { kBetween, kLength, kBody, kLost };
  static constexpr uint8_t kMostLengthBits = 28;

  template <class Handler>
  [[gnu::noinline]] void FeedPieces(std::string_view bytes, uint32_t wanted, Handler handle) {
    while (!bytes.empty() && stage_ != Stage::kLost) {
      const std::string_view piece = bytes.substr(0, Advance(bytes, wanted));
      bytes.remove_prefix(piece.size());
      if (stage_ != Stage::kBetween) {
        if (keeps_) Keep(piece);
      } else if (kept_ == nullptr) {
        handle(type_, keeps_ ? piece : std::string_view());
      } else {
        const std::unique_ptr<std::string> start = std::move(kept_);
        handle(type_, std::string_view(start->append(piece)));
      }
    }
  }

  // Returns how many of the bytes belong to the current packet.
  size_t Advance(std::string_view bytes, uint32_t wanted) {
    size_t used = 0;
    if (stage_ == Stage::kBetween) {
      type_ = static_cast<mqtt::PacketType>(static_cast<uint8_t>(bytes[used++]) >> 4);
      keeps_ = (wanted & mqtt::SetOf(type_)) != 0;
      length_bits_ = 0;
      stage_ = Stage::kLength;
    }
    while (stage_ == Stage::kLength && used < bytes.size()) {
      const auto byte = static_cast<uint8_t>(bytes[used++]);
      left_ |= (byte & 0x7FU) << length_bits_;
      length_bits_ += 7;
      if (byte < 0x80) {
        stage_ = Stage::kBody;
      } else if (length_bits_ == kMostLengthBits) {
        stage_ = Stage::kLost;
      }
    }
    if (stage_ != Stage::kBody) return used;
    const auto taken = static_cast<uint32_t>(std::min<size_t>(left_, bytes.size() - used));
    left_ -= taken;
    if (left_ == 0) stage_ = Stage::kBetween;
    return used + taken;
  }

  void Keep(std::string_view piece) {
    if (kept_ == nullptr) kept_ = std::make_unique<std::string>();
    kept_->append(piece);
  }

  std::unique_ptr<std::string> kept_;
  uint32_t left_ = 0;  // Of the body.
  mqtt::PacketType type_{};
  Stage stage_ = Stage::kBetween;
  uint8_t length_bits_ = 0;
  bool keeps_ = false;
};

}  // namespace dejanet

#endif  // DEJANET_SCENARIOS_MQTT_FRAMER_H_

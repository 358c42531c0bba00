// Finds the packets in one direction of a stream, whatever they hold.

#ifndef DEJANET_SCENARIOS_SWARM_FRAMER_H_
#define DEJANET_SCENARIOS_SWARM_FRAMER_H_

#include <algorithm>
#include <cstdint>
#include <string_view>
#include <utility>

namespace dejanet::swarm {

class Framer {
 public:
  // The mqtt::SetOf() packets that end within `bytes`.
  uint16_t Feed(std::string_view bytes);
  uint16_t unfinished() const { return type_bit_; }
  // So many more bytes are sure not to pass the end of a packet.
  uint32_t wanted() const { return type_bit_ != 0 && shift_ < 0 ? length_ : 1; }

 private:
  uint16_t type_bit_ = 0;  // Zero between packets.
  uint32_t length_ = 0;
  int shift_ = 0;  // Negative once the length is whole.
};

inline uint16_t Framer::Feed(std::string_view bytes) {
  constexpr int kLastShift = 21;
  uint16_t ended = 0;
  while (!bytes.empty()) {
    const auto byte = static_cast<uint8_t>(bytes.front());
    size_t taken = 1;
    if (type_bit_ == 0) {
      type_bit_ = static_cast<uint16_t>(1U << (byte >> 4));
      shift_ = 0;
    } else if (shift_ >= 0) {
      length_ |= (byte & 0x7FU) << shift_;
      shift_ = byte >= 0x80 && shift_ < kLastShift ? shift_ + 7 : -1;
    } else {
      taken = std::min<size_t>(length_, bytes.size());
      length_ -= taken;
    }
    bytes.remove_prefix(taken);
    if (shift_ < 0 && length_ == 0) ended |= std::exchange(type_bit_, 0);
  }
  return ended;
}

}  // namespace dejanet::swarm

#endif  // DEJANET_SCENARIOS_SWARM_FRAMER_H_

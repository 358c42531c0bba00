// Cuts a fuzzer's input into numbers and runs of bytes. Past its end come zeros and nothing.

#ifndef DEJANET_TESTS_FUZZ_INPUT_H_
#define DEJANET_TESTS_FUZZ_INPUT_H_

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "dejanet/core/base/buffer.h"
#include "dejanet/core/base/state_encoder.h"

namespace dejanet {

class FuzzInput {
 public:
  explicit FuzzInput(std::string_view bytes) : rest_(bytes) {}

  bool empty() const { return rest_.empty(); }

  // From 0 to `count` - 1, for a count of up to 256.
  uint8_t Below(int count) {
    const std::string_view byte = Bytes(1);
    return byte.empty() ? 0 : static_cast<uint8_t>(static_cast<uint8_t>(byte[0]) % count);
  }
  bool Flag() { return Below(2) != 0; }

  std::string_view Bytes(size_t count) {
    const std::string_view bytes = rest_.substr(0, count);
    rest_.remove_prefix(bytes.size());
    return bytes;
  }
  std::string_view Text() { return Bytes(Below(128)); }

  // Any bytes behind a right length, which chance alone would seldom give.
  std::string Packet() {
    std::string packet(1, static_cast<char>(Below(256)));
    const std::string_view body = Text();
    return (packet += static_cast<char>(body.size())) += body;
  }

 private:
  std::string_view rest_;
};

template <class Machine>
std::string EncodingOf(const Machine& machine, Time now) {
  Buffer bytes(Heap());
  StateEncoder out(bytes, now);
  machine.Encode(out);
  return std::string(bytes.view());
}

}  // namespace dejanet

#endif  // DEJANET_TESTS_FUZZ_INPUT_H_

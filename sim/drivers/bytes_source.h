// Answers from a fuzzer's bytes, read in order of asking. Zeros are calm, and so is everything once
// the bytes run out.

#ifndef DEJANET_SIM_DRIVERS_BYTES_SOURCE_H_
#define DEJANET_SIM_DRIVERS_BYTES_SOURCE_H_

#include <cstdint>
#include <string_view>

#include "dejanet/sim/choice_source.h"

namespace dejanet {

class BytesSource final : public ChoiceSource {
 public:
  explicit BytesSource(std::string_view bytes) : rest_(bytes) {}

  uint64_t Answer(const Question& question) override;

 private:
  uint64_t TakeUpTo(uint64_t max);

  std::string_view rest_;
};

inline uint64_t BytesSource::Answer(const Question& question) {
  if (!question.nonzero.possible()) return TakeUpTo(question.max);
  // A byte of its own decides, so that random bytes keep roughly to the odds.
  const uint64_t byte = TakeUpTo(255);
  if (byte == 0 || (255 - byte) * question.nonzero.out_of >= uint64_t{256} * question.nonzero.times)
    return 0;
  return 1 + TakeUpTo(question.max - 1);
}

inline uint64_t BytesSource::TakeUpTo(uint64_t max) {
  uint64_t value = 0;
  for (int shift = 0; shift < 64 && (max >> shift) != 0 && !rest_.empty(); shift += 8) {
    value |= uint64_t{static_cast<uint8_t>(rest_.front())} << shift;
    rest_.remove_prefix(1);
  }
  return max == UINT64_MAX ? value : value % (max + 1);
}

}  // namespace dejanet

#endif  // DEJANET_SIM_DRIVERS_BYTES_SOURCE_H_

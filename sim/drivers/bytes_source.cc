#include "sim/drivers/bytes_source.h"

namespace dejanet {

uint64_t BytesSource::Answer(const Question& question) {
  if (!question.nonzero.possible()) return TakeUpTo(question.max);
  // A byte of its own decides, so that random bytes keep roughly to the odds.
  const uint64_t byte = TakeUpTo(255);
  if (byte == 0 || (255 - byte) * question.nonzero.out_of >= uint64_t{256} * question.nonzero.times)
    return 0;
  return 1 + TakeUpTo(question.max - 1);
}

uint64_t BytesSource::TakeUpTo(uint64_t max) {
  uint64_t value = 0;
  for (int shift = 0; shift < 64 && (max >> shift) != 0 && !rest_.empty(); shift += 8) {
    value |= uint64_t{static_cast<uint8_t>(rest_.front())} << shift;
    rest_.remove_prefix(1);
  }
  return max == UINT64_MAX ? value : value % (max + 1);
}

}  // namespace dejanet

// Answers from a fuzzer's bytes, read in order of asking. Zeros are calm, and so is everything once
// the bytes run out.

#ifndef DEJANET_SIM_DRIVERS_BYTES_SOURCE_H_
#define DEJANET_SIM_DRIVERS_BYTES_SOURCE_H_

#include <cstdint>
#include <string_view>

#include "sim/choice_source.h"

namespace dejanet {

class BytesSource final : public ChoiceSource {
 public:
  explicit BytesSource(std::string_view bytes) : rest_(bytes) {}

  uint64_t Answer(const Question& question) override;

 private:
  uint64_t TakeUpTo(uint64_t max);

  std::string_view rest_;
};

}  // namespace dejanet

#endif  // DEJANET_SIM_DRIVERS_BYTES_SOURCE_H_

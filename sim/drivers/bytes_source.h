// Answers from a fuzzer's bytes, which come in two forms. Plain bytes are read in order of asking;
// zeros are calm, and so is everything once they run out. Keyed bytes are a KeyedInput.

#ifndef DEJANET_SIM_DRIVERS_BYTES_SOURCE_H_
#define DEJANET_SIM_DRIVERS_BYTES_SOURCE_H_

#include <array>
#include <cstdint>
#include <cstring>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "dejanet/sim/choice_source.h"

namespace dejanet {

// Answers by key, so that changing one step moves no other. A draw that is not listed gets its
// answer from the seed of its step, or else from the seed of the run. The seed zero is calm.
// Its bytes are kMark, and then pairs of a key and a value, each of 8 bytes with the lowest first.
struct KeyedInput {
  static constexpr std::string_view kMark = "\x89keyed\r\n";
  static constexpr uint64_t kRunKey = 1;

  static uint64_t KeyOf(const Question& question) {
    return Mix(Mix(question.series_key(), 0), question.index);
  }
  // Nothing if they are plain bytes.
  static std::optional<KeyedInput> From(std::string_view bytes);
  std::string Bytes() const;
  uint64_t Answer(const Question& question) const;

  // The answers of draws, and the seeds of steps and of the run.
  std::map<uint64_t, uint64_t> values;
};

class BytesSource final : public ChoiceSource {
 public:
  explicit BytesSource(std::string_view bytes) : rest_(bytes), keyed_(KeyedInput::From(bytes)) {}

  uint64_t Answer(const Question& question) override;

 private:
  uint64_t TakeUpTo(uint64_t max);

  std::string_view rest_;
  std::optional<KeyedInput> keyed_;
};

inline std::optional<KeyedInput> KeyedInput::From(std::string_view bytes) {
  if (!bytes.starts_with(kMark)) return std::nullopt;
  KeyedInput input;
  std::array<uint64_t, 2> pair{};
  for (size_t at = kMark.size(); at + sizeof(pair) <= bytes.size(); at += sizeof(pair)) {
    std::memcpy(pair.data(), &bytes[at], sizeof(pair));
    input.values[pair[0]] = pair[1];
  }
  return input;
}

inline std::string KeyedInput::Bytes() const {
  std::string bytes(kMark);
  for (const auto& [key, value] : values) {
    const std::array pair = {key, value};
    bytes.append(reinterpret_cast<const char*>(pair.data()), sizeof(pair));
  }
  return bytes;
}

inline uint64_t KeyedInput::Answer(const Question& question) const {
  if (const auto answer = values.find(KeyOf(question)); answer != values.end()) {
    return answer->second;
  }
  auto seed = values.find(question.step);
  if (seed == values.end()) seed = values.find(kRunKey);
  if (seed == values.end() || seed->second == 0) return 0;
  return SeededSource(seed->second).Answer(question);
}

inline uint64_t BytesSource::Answer(const Question& question) {
  if (keyed_) return keyed_->Answer(question);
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

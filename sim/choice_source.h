// Everything undetermined in a run is a question to one ChoiceSource. Drivers differ only in how
// they answer: from a seed, from a file, from a fuzzer's bytes.

#ifndef DEJANET_SIM_CHOICE_SOURCE_H_
#define DEJANET_SIM_CHOICE_SOURCE_H_

#include <cstdint>
#include <string_view>

#include "dejanet/sim/name.h"

namespace dejanet {

// A chance as an integer ratio, since floating point differs between hosts.
struct Chance {
  uint32_t times = 0;
  uint32_t out_of = 1;

  constexpr bool possible() const { return times > 0; }
};

inline constexpr Chance kAlways{1, 1};

// One workload action or one fault: the `ordinal`-th of its kind for its owner.
struct Step {
  Name kind;  // One word.
  Name owner;
  uint64_t ordinal = 0;

  constexpr uint64_t key() const { return Mix(Mix(Mix(1, kind.hash()), owner.hash()), ordinal); }
};

// The key of draws that no step caused.
inline constexpr uint64_t kNoStep = 0;

// Asks for a number from 0 to `max`. Zero is always the calm answer: no fault, the least delay.
struct Question {
  Name purpose;  // One word.
  Name owner;
  uint64_t step = kNoStep;  // The key of the step that caused it.
  uint32_t index = 0;       // Counts from 0 for each purpose, owner and step.
  uint64_t max = 0;
  // For a random source: how often to answer from 1 to `max`. If impossible, 0 to `max` alike.
  Chance nonzero;

  constexpr uint64_t series_key() const {
    return Mix(Mix(Mix(2, purpose.hash()), owner.hash()), step);
  }
};

class ChoiceSource {
 public:
  virtual ~ChoiceSource() = default;

  // An answer above `question.max` counts as `max`.
  virtual uint64_t Answer(const Question& question) = 0;
  // False leaves the step out of the run.
  virtual bool Takes(const Step& /*step*/) { return true; }
  // True has the run go on after this finding, if its judge can.
  virtual bool PassesOver(std::string_view /*finding*/) { return false; }
};

// Answers every question with zero.
class CalmSource final : public ChoiceSource {
 public:
  uint64_t Answer(const Question& /*question*/) override { return 0; }
};

// Each answer is a hash of the seed and the question's key, so no draw disturbs another.
class SeededSource final : public ChoiceSource {
 public:
  explicit SeededSource(uint64_t seed) : seed_(Mix(Mix(3, seed), 0)) {}

  uint64_t Answer(const Question& question) override;

 private:
  // Maps evenly spread `bits` to 0 .. count - 1.
  static uint64_t Below(uint64_t count, uint64_t bits) {
    return static_cast<uint64_t>(static_cast<__uint128_t>(bits) * count >> 64);
  }

  uint64_t seed_;
};

inline uint64_t SeededSource::Answer(const Question& question) {
  const uint64_t bits = Mix(Mix(Mix(seed_, question.series_key()), question.index), seed_);
  if (!question.nonzero.possible()) {
    return question.max == UINT64_MAX ? bits : Below(question.max + 1, bits);
  }
  if (Below(question.nonzero.out_of, bits) >= question.nonzero.times) return 0;
  return 1 + Below(question.max, Mix(Mix(bits, 1), 2));
}

}  // namespace dejanet

#endif  // DEJANET_SIM_CHOICE_SOURCE_H_

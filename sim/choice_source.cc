#include "sim/choice_source.h"

namespace dejanet {
namespace {

// Maps evenly spread `bits` to 0 .. count - 1.
uint64_t Below(uint64_t count, uint64_t bits) {
  return static_cast<uint64_t>(static_cast<__uint128_t>(bits) * count >> 64);
}

}  // namespace

uint64_t SeededSource::Answer(const Question& question) {
  const uint64_t bits = Mix(Mix(Mix(seed_, question.series_key()), question.index), seed_);
  if (!question.nonzero.possible()) {
    return question.max == UINT64_MAX ? bits : Below(question.max + 1, bits);
  }
  if (Below(question.nonzero.out_of, bits) >= question.nonzero.times) return 0;
  return 1 + Below(question.max, Mix(Mix(bits, 1), 2));
}

}  // namespace dejanet

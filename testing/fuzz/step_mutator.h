// Changes a fuzzer's input by the steps of its run. Changing a byte of a plain input may move the
// answers of all later draws, and so lose what made the input worth keeping.

#ifndef DEJANET_TESTING_FUZZ_STEP_MUTATOR_H_
#define DEJANET_TESTING_FUZZ_STEP_MUTATOR_H_

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "dejanet/sim/drivers/bytes_source.h"

namespace dejanet {

// Answers as a BytesSource does, and remembers the draws.
class MutableRun final : public ChoiceSource {
 public:
  explicit MutableRun(std::string_view input) : input_(input), source_(input_) {}
  MutableRun(const MutableRun&) = delete;
  MutableRun& operator=(const MutableRun&) = delete;

  uint64_t Answer(const Question& question) override;

  const std::string& input() const { return input_; }
  // After the run: a keyed input with the same answers, but for those of one step. The draws that
  // no step caused count as a step. `vary` makes a number from another, as a fuzzer would.
  std::string Mutated(uint64_t seed, const std::function<uint64_t(uint64_t)>& vary) const;

 private:
  struct Draw {
    uint64_t key;
    uint64_t step;
    uint64_t role;  // What it has in common with its like in another step.
    uint64_t max;
    uint64_t answer;
  };

  KeyedInput Keyed() const;

  std::string input_;
  BytesSource source_;
  std::vector<Draw> draws_;
};

}  // namespace dejanet

#endif  // DEJANET_TESTING_FUZZ_STEP_MUTATOR_H_

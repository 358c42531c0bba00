// Draws for a run. Each is keyed by its purpose, its owner and the step that caused it, so leaving
// one step out does not shift the answers that the others get.
//
//   const uint64_t size = sim.choices().Uniform("payload-size", node.id(), 1024);
//
// Never put two draws in one expression: compilers order arguments differently.

#ifndef DEJANET_SIM_CHOICES_H_
#define DEJANET_SIM_CHOICES_H_

#include <cstdint>
#include <memory>
#include <string_view>

#include "dejanet/core/base/time.h"
#include "dejanet/sim/choice_source.h"
#include "dejanet/sim/name.h"

namespace dejanet {

// The step behind whatever is happening. It travels with bytes and stays with the node they reach.
struct Cause {
  uint64_t step = kNoStep;
  uint64_t order = 0;  // Later steps have higher numbers.

  void Absorb(const Cause& other) {
    if (other.order > order) *this = other;
  }
};

class Choices {
 public:
  explicit Choices(ChoiceSource& source);
  ~Choices();

  // 0 to `max`, all alike.
  uint64_t Uniform(Name purpose, Name owner, uint64_t max) { return Ask(purpose, owner, max, {}); }
  // Zero to `max` in whole microseconds.
  Duration Delay(Name purpose, Name owner, Duration max);
  // 1 to `max` by `chance`, and otherwise 0.
  uint64_t Maybe(Name purpose, Name owner, Chance chance, uint64_t max = 1) {
    return chance.possible() ? Ask(purpose, owner, max, chance) : 0;
  }

  // Numbers the next step of this kind and owner. If the source takes it, it becomes the cause.
  bool BeginStep(Name kind, Name owner, uint64_t& ordinal);

  // The same, for an owner that numbers its own steps.
  bool BeginStep(const Step& step);

  bool PassesOver(std::string_view finding) { return source_->PassesOver(finding); }

  const Cause& cause() const { return cause_; }
  void set_cause(const Cause& cause) { cause_ = cause; }

 private:
  struct Counters;

  uint64_t Ask(Name purpose, Name owner, uint64_t max, Chance nonzero);

  Cause cause_;
  ChoiceSource* source_;
  uint64_t steps_ = 0;
  std::unique_ptr<Counters> counters_;
};

}  // namespace dejanet

#endif  // DEJANET_SIM_CHOICES_H_

#include "dejanet/sim/choices.h"

#include <algorithm>
#include <chrono>

#include "absl/container/flat_hash_map.h"

namespace dejanet {
namespace {

uint64_t KeyOf(const Name& what, const Name& owner) {
  return Mix(Mix(0, what.hash()), owner.hash());
}

}  // namespace

// One entry for each purpose and owner, however long the run.
struct Choices::Counters {
  struct Series {
    Cause cause;  // Only ever moves to a later step, so no key is asked twice.
    uint32_t next_index = 0;
  };
  absl::flat_hash_map<uint64_t, Series> draws;
  absl::flat_hash_map<uint64_t, uint64_t> steps;
};

Choices::Choices(ChoiceSource& source)
    : source_(&source), counters_(std::make_unique<Counters>()) {}

Choices::~Choices() = default;

uint64_t Choices::Ask(Name purpose, Name owner, uint64_t max, Chance nonzero) {
  if (max == 0) return 0;
  Counters::Series& series = counters_->draws[KeyOf(purpose, owner)];
  if (cause_.order > series.cause.order) series = {cause_};
  return std::min(max, source_->Answer({.purpose = purpose,
                                        .owner = owner,
                                        .step = series.cause.step,
                                        .index = series.next_index++,
                                        .max = max,
                                        .nonzero = nonzero}));
}

Duration Choices::Delay(Name purpose, Name owner, Duration max) {
  using std::chrono::microseconds;
  return microseconds(Uniform(purpose, owner, static_cast<uint64_t>(max / microseconds(1))));
}

bool Choices::BeginStep(Name kind, Name owner, uint64_t& ordinal) {
  ordinal = ++counters_->steps[KeyOf(kind, owner)];
  return BeginStep({kind, owner, ordinal});
}

bool Choices::BeginStep(const Step& step) {
  if (!source_->Takes(step)) return false;
  cause_ = {step.key(), ++steps_};
  return true;
}

}  // namespace dejanet

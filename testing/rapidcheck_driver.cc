#include "dejanet/testing/rapidcheck_driver.h"

#include <cstdint>

#include "dejanet/harness/loop_judge.h"
#include "dejanet/harness/playback.h"
#include "dejanet/harness/report/text.h"
#include "rapidcheck.h"

namespace dejanet {
namespace {

class GeneratorSource final : public ChoiceSource {
 public:
  uint64_t Answer(const Question& question) override {
    // The odds are a seed's, at any size; RapidCheck's part is the randomness and the shrinking.
    return *rc::Gen<uint64_t>(
        [max = question.max, odds = question.nonzero](rc::Random random, int /*size*/) {
          const uint64_t answer = SeededSource(random.next()).Answer({.max = max, .nonzero = odds});
          return rc::shrinkable::shrinkRecur(
              answer, [](uint64_t value) { return rc::shrink::towards<uint64_t>(value, 0); });
        });
  }
};

}  // namespace

void CheckScenario(const std::function<void(Sim&)>& scenario) {
  GeneratorSource source;
  const Playback playback = PlayHere(WithLoopsJudged(scenario), source, /*break_at=*/0);
  if (const std::optional<Violation>& violation = playback.result.violation) {
    RC_FAIL("The run broke " + ViolationText(*violation, {}) +
            TimelineText(playback.timeline, violation, {}));
  }
}

}  // namespace dejanet

#include "dejanet/testing/fuzz/scenario.h"

#include <cstdlib>
#include <iostream>

#include "dejanet/harness/loop_judge.h"
#include "dejanet/harness/report/text.h"
#include "dejanet/sim/drivers/bytes_source.h"

namespace dejanet {

void FuzzScenario(const std::function<void(Sim&)>& scenario, std::string_view input,
                  std::string_view advice) {
  BytesSource source(input);
  const RunResult run = RunOnce(WithLoopsJudged(scenario), source);
  if (!run.violation) return;
  std::cerr << "The input broke " << ViolationText(*run.violation, {}) << advice << "\n";
  std::abort();
}

}  // namespace dejanet

#include "testing/fuzz/scenario.h"

#include <cstdlib>
#include <iostream>

#include "harness/loop_judge.h"
#include "harness/report/text.h"
#include "sim/drivers/bytes_source.h"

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

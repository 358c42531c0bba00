// Usage: check_bench MANAGERS [JOBS]
// Checks two-phase commit with no reduction, and prints the states per CPU second of the process.

#include <cstdlib>

#include "dejanet/model/explore/check.h"
#include "dejanet/model/specs/two_phase.h"
#include "tests/bench/check_rate.h"

int main(int argc, char** argv) {
  if (argc < 2) return 2;
  const dejanet::explore::Result result =
      dejanet::explore::Check(dejanet::specs::TwoPhase{.managers = std::atoi(argv[1])},
                              {.jobs = argc > 2 ? std::atoi(argv[2]) : 0});
  return PrintRate(result);
}

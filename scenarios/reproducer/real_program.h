// How a script starts the program that a finding blames.

#ifndef DEJANET_SCENARIOS_REPRODUCER_REAL_PROGRAM_H_
#define DEJANET_SCENARIOS_REPRODUCER_REAL_PROGRAM_H_

#include <cstdint>
#include <string>

#include "absl/status/statusor.h"
#include "dejanet/scenarios/file/spec.h"
#include "dejanet/scenarios/reproducer/dialogue.h"
#include "dejanet/sim/drivers/record.h"
#include "dejanet/sim/guest/program.h"

namespace dejanet::reproducer {

struct RealProgram {
  bool is_broker = false;
  guest::Program program;  // With @PORT@ and @FOLDER@ left to fill in.
  uint16_t port = 0;       // In the simulation.
  Duration slack{};
};

// `record` has the run's draws, from which a search takes its broker's settings.
absl::StatusOr<RealProgram> RealProgramOf(const scenario::Spec& spec, const Recording& record,
                                          const Dialogue& dialogue);

}  // namespace dejanet::reproducer

#endif  // DEJANET_SCENARIOS_REPRODUCER_REAL_PROGRAM_H_

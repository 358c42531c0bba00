// A run as one program saw it: what it read and was told, and what it did. The network's faults
// need no telling, since they show only in what it read, and when.

#ifndef DEJANET_SCENARIOS_REPRODUCER_DIALOGUE_H_
#define DEJANET_SCENARIOS_REPRODUCER_DIALOGUE_H_

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "dejanet/sim/drivers/run.h"

namespace dejanet::reproducer {

struct Turn {
  enum class Kind : uint8_t {
    kRemark,  // What a step of the scenario was.
    // What happens to the program.
    kIsConnectedTo,
    kReads,
    kFindsEnd,
    kFindsReset,
    kIsTold,
    kIsSignalled,
    kIsStarted,
    kIsRefused,  // From here on, when it connects.
    kIsWelcome,
    // What it does.
    kConnects,
    kWrites,
    kCloses,
    kReports,
    kExits,  // `number` is its status, or -1 for a crash.
  };

  bool is_deed() const { return kind >= Kind::kConnects; }

  Kind kind{};
  Time time;
  size_t connection = 0;
  size_t begin = 0;  // Within the bytes that it read or wrote there.
  size_t end = 0;
  int number = 0;
  std::string text;
  bool is_last_before_finding = false;
};

struct Connection {
  std::string peer;  // The node at the other end.
  std::string read;
  std::string written;
};

struct Dialogue {
  Violation finding;
  std::vector<Connection> connections;
  std::vector<Turn> turns;
  std::vector<std::string> printed;
  std::string doubt;  // What the simulation had and real sockets may lack, if anything.
};

// Runs the scenario, and follows the program that its finding blames. An error gives the cause why
// that cannot be played on loopback.
absl::StatusOr<Dialogue> RecordDialogue(const Scenario& scenario, ChoiceSource& source);

}  // namespace dejanet::reproducer

#endif  // DEJANET_SCENARIOS_REPRODUCER_DIALOGUE_H_

// Has somebody else's client take commands, as the lines of docs/clients.md. A search does this by
// itself for a guest, a task or a board. A program that never reads them goes its own way.

#ifndef DEJANET_SCENARIOS_SUBJECTS_COMMANDED_H_
#define DEJANET_SCENARIOS_SUBJECTS_COMMANDED_H_

#include <chrono>
#include <cstdint>
#include <optional>

#include "dejanet/scenarios/subjects/subject.h"

namespace dejanet {

// Longer than three of the longest waits that libraries put between attempts.
inline constexpr Duration kLongestWindDown = std::chrono::minutes(7);

// What a client that is not dejanet's can do.
struct Abilities {
  std::optional<Version> only_version;
  Qos max_qos = Qos::kExactlyOnce;
  MqttTransport transport = MqttTransport::kTcp;
  uint32_t max_payload_size = UINT32_MAX;  // No message is padded beyond it, in either direction.
  bool takes_commands = true;              // If not, it has no input.
};

// Once the faults have healed, the run goes on until the client has been connected for some seconds
// and owes nothing, or for kLongestWindDown.
ClientAdapter Commanded(ClientAdapter client, const Abilities& abilities = {});

}  // namespace dejanet

#endif  // DEJANET_SCENARIOS_SUBJECTS_COMMANDED_H_

// The keys of a broker or a group of clients that has a `command`.

#ifndef DEJANET_SCENARIOS_FILE_READ_GUEST_H_
#define DEJANET_SCENARIOS_FILE_READ_GUEST_H_

#include <functional>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "dejanet/os/toml_reader.h"
#include "dejanet/scenarios/file/spec.h"

namespace dejanet::scenario {

// Each takes a name as the scenario spells it.
struct GuestLoader {
  // For a program named by a path or a label: where it is.
  std::function<absl::StatusOr<std::string>(const std::string&)> locate;
  std::function<absl::StatusOr<std::string>(const std::string&)> read;
  // The full path of a program that is to run in its place, if there is one.
  std::function<std::optional<std::string>(const std::string&)> substitute;
};

guests::BrokerSpec ReadGuestBroker(const config::Value& command, config::Table& table,
                                   const GuestLoader& load);
guests::ClientSpec ReadGuestClient(const config::Value& command, config::Table& table,
                                   const GuestLoader& load);
void ReadGuestExpectations(config::Table& expect, guests::ClientSpec& client);
// The keys of a broker's `promise` that need no hold on its process.
BrokerPromise ReadWirePromise(const config::Value& value);

}  // namespace dejanet::scenario

#endif  // DEJANET_SCENARIOS_FILE_READ_GUEST_H_

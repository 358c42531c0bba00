// The keys of a broker or a group of clients that has a `command`.

#ifndef DEJANET_SCENARIOS_FILE_READ_GUEST_H_
#define DEJANET_SCENARIOS_FILE_READ_GUEST_H_

#include <functional>
#include <string>

#include "absl/status/statusor.h"
#include "dejanet/os/toml_reader.h"
#include "dejanet/scenarios/file/spec.h"

namespace dejanet::scenario {

// Both take a name as the scenario spells it.
struct GuestLoader {
  // For a program named by a path or a label: where it is.
  std::function<absl::StatusOr<std::string>(const std::string&)> locate;
  std::function<absl::StatusOr<std::string>(const std::string&)> read;
};

guests::BrokerSpec ReadGuestBroker(const config::Value& command, config::Table& table,
                                   const GuestLoader& load);
guests::ClientSpec ReadGuestClient(const config::Value& command, config::Table& table,
                                   const GuestLoader& load);

}  // namespace dejanet::scenario

#endif  // DEJANET_SCENARIOS_FILE_READ_GUEST_H_

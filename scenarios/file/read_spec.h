// From a scenario's text to a checked Spec.

#ifndef DEJANET_SCENARIOS_FILE_READ_SPEC_H_
#define DEJANET_SCENARIOS_FILE_READ_SPEC_H_

#include <functional>
#include <string>

#include "absl/status/statusor.h"
#include "dejanet/scenarios/file/read_firmware.h"
#include "dejanet/scenarios/file/read_guest.h"
#include "dejanet/scenarios/file/spec.h"

namespace dejanet::scenario {

// Gives the settings in the mosquitto.conf that a broker's `config` names.
using ConfigLoader = std::function<absl::StatusOr<mqtt::BrokerSettings>(const std::string& path)>;

struct Loaders {
  ConfigLoader config;
  FirmwareLoader firmware;
  GuestLoader guest;
  // The text is a replay file's copy, which must run as it ran: settings to spare are no mistake.
  bool recorded = false;
  bool allow_remote = false;
  std::string probe;  // What the probe found, as RunProbe() gives it.
};

// Errors read "name:line: cause".
absl::StatusOr<Spec> ReadSpec(const std::string& text, const std::string& name,
                              const Loaders& load);

}  // namespace dejanet::scenario

#endif  // DEJANET_SCENARIOS_FILE_READ_SPEC_H_

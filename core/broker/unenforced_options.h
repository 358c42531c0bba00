// Mosquitto's access-control and TLS options that this broker lacks. Ignoring one would let in
// clients or traffic that the file means to keep out.

#ifndef DEJANET_CORE_BROKER_UNENFORCED_OPTIONS_H_
#define DEJANET_CORE_BROKER_UNENFORCED_OPTIONS_H_

#include "absl/status/status.h"
#include "absl/strings/string_view.h"

namespace dejanet::mqtt {

// kNotFound for any other option, and OK for a value that asks for what the broker does anyway.
absl::Status CheckUnenforced(absl::string_view name, absl::string_view value);

}  // namespace dejanet::mqtt

#endif  // DEJANET_CORE_BROKER_UNENFORCED_OPTIONS_H_

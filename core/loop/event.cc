#include "dejanet/core/loop/event.h"

#include <iterator>

namespace dejanet {

std::string_view NameOf(const Event& event) {
  static constexpr const char* kNames[] = {
      "ERROR",  "OPEN",      "POLL",     "RESOLVE",  "CONNECT", "ACCEPT",  "TLS_HS",
      "READ",   "WRITE",     "DATAGRAM", "CLOSE",    "WAKEUP",  "WS_OPEN", "WS_MSG",
      "WS_CTL", "MQTT_OPEN", "MQTT_CMD", "MQTT_MSG", "USER"};
  static_assert(std::size(kNames) == std::variant_size_v<Event>);
  return kNames[event.index()];
}

}  // namespace dejanet

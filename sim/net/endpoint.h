// What the three kinds of simulated socket (stream end, listener, datagram socket) have in common.

#ifndef DEJANET_SIM_NET_ENDPOINT_H_
#define DEJANET_SIM_NET_ENDPOINT_H_

#include <cstdint>

#include "dejanet/core/port/port.h"

namespace dejanet {

class Host;

struct Endpoint {
  enum class Kind : uint8_t { kStream, kListener, kDatagram };
  static constexpr uint32_t kNotListed = UINT32_MAX;

  bool ready() const {
    return (state.readable && interest.read) || (state.writable && interest.write) ||
           state.resolved || state.connected || state.failure != Error::kNone;
  }

  Host* host = nullptr;
  Readiness state;  // Whatever the interest. After a change, call Host::Notify().
  uint32_t ready_position = kNotListed;
  Interest interest;
  uint16_t port = 0;
  Kind kind = Kind::kStream;
};

}  // namespace dejanet

#endif  // DEJANET_SIM_NET_ENDPOINT_H_

// What joins a board to the simulated network. It drives the sockets of the board's node.

#ifndef DEJANET_HW_MODELS_NODE_NETWORK_ADAPTER_H_
#define DEJANET_HW_MODELS_NODE_NETWORK_ADAPTER_H_

#include "dejanet/core/base/time.h"

namespace dejanet::hw {

class Uart;

class NetworkAdapter {
 public:
  virtual ~NetworkAdapter() = default;

  // The node has booted, and has no sockets.
  virtual void PowerOn() = 0;
  // The same, but only the MCU was reset.
  virtual void OutliveReset() = 0;
  // Acts on what the firmware has sent, and on its sockets. Returns the time of its next deadline.
  virtual Time Poll() = 0;
  // Has the trace show all that the firmware may have read, before it shows what that led to.
  virtual void TraceInput() {}

  // A time that has passed ends an outage.
  virtual void LoseNetworkUntil(Time time) = 0;
  virtual void Heal() { LoseNetworkUntil({}); }

  // The one that it is wired to, or null.
  virtual Uart* uart() const { return nullptr; }
  // While this is on, it has flow control whatever its settings are.
  virtual void set_patient(bool /*on*/) {}
  virtual void OnUartOverrun() {}

  // By a connection of this boot.
  virtual bool connected() const = 0;
  // When bytes or connections last came or went.
  virtual Time last_traffic() const = 0;
};

}  // namespace dejanet::hw

#endif  // DEJANET_HW_MODELS_NODE_NETWORK_ADAPTER_H_

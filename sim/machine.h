// What runs on a node in place of its event loop, such as an emulated board or a Linux program. It
// drives the node's Host itself, and outlives the node's crashes. See Node::set_machine().

#ifndef DEJANET_SIM_MACHINE_H_
#define DEJANET_SIM_MACHINE_H_

#include <cstdint>

#include "dejanet/core/base/time.h"
#include "dejanet/sim/fault.h"

namespace dejanet {

struct FaultOptions;
class Hardware;

class Machine {
 public:
  // Called when a socket is ready, after Host::Wake(), and at the true time that it last returned.
  virtual Time Poll() = 0;
  // The node is about to go down.
  virtual void Halt() = 0;
  // Follows Halt() if that was why.
  virtual void OnPowerLoss() {}
  virtual Hardware* hardware() { return nullptr; }

 protected:
  ~Machine() = default;
};

// A machine with clocks and faults of its own. It is never stalled, and its clock never steps.
class Hardware : public Machine {
 public:
  Hardware* hardware() final { return this; }

  virtual void SetDrift(int32_t ppm) = 0;
  // Takes a random power loss, to choose its moment, or a timed fault of hardware.
  virtual void Strike(Fault fault, Duration length, const FaultOptions& options) = 0;
  virtual void Heal() = 0;

 protected:
  ~Hardware() = default;
};

}  // namespace dejanet

#endif  // DEJANET_SIM_MACHINE_H_

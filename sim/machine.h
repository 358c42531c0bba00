// Hardware that runs on a node in place of its event loop, such as an emulated board. It drives the
// node's Host itself, and outlives the node's crashes. See Node::set_machine().

#ifndef DEJANET_SIM_MACHINE_H_
#define DEJANET_SIM_MACHINE_H_

#include <cstdint>

#include "core/base/time.h"
#include "sim/fault.h"

namespace dejanet {

struct FaultOptions;

class Machine {
 public:
  // Called when a socket is ready, after Host::Wake(), and at the true time that it last returned.
  virtual Time Poll() = 0;
  // The node is about to go down.
  virtual void Halt() = 0;
  virtual void SetDrift(int32_t ppm) = 0;

  // Takes a random power loss, to choose its moment, or a timed fault of hardware.
  virtual void Strike(Fault fault, Duration length, const FaultOptions& options) = 0;
  virtual void Heal() = 0;

 protected:
  ~Machine() = default;
};

}  // namespace dejanet

#endif  // DEJANET_SIM_MACHINE_H_

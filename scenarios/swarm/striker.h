// Carries out Strike steps: now, later, or at the next packet of a type that a node writes or
// reads.

#ifndef DEJANET_SCENARIOS_SWARM_STRIKER_H_
#define DEJANET_SCENARIOS_SWARM_STRIKER_H_

#include <cstdint>
#include <vector>

#include "dejanet/scenarios/mqtt_framer.h"
#include "dejanet/scenarios/swarm/peer.h"
#include "dejanet/sim/sim.h"

namespace dejanet::swarm {

// Make it with sim.Make(), before the first connection.
class Striker final : private TraceObserver {
 public:
  // Following packets costs time, so it does so only if `aims`.
  Striker(Sim& sim, bool aims, Witness& witness);

  void Take(const Strike& strike, Node& node);
  // Nothing strikes from now on.
  void Disarm();

 private:
  struct End {
    MqttFramer written;
    MqttFramer read;
  };
  struct Aim {
    Strike strike;
    Node* node;
    Cause cause;
  };

  void OnTrace(Time now, const TraceEvent& event) override;
  void Fire(NodeIndex node, Strike::Moment moment, uint16_t packets);
  void Schedule(const Aim& aim);
  void Hit(const Strike& strike, Node& node) const;

  Sim* sim_;
  Witness* witness_;
  std::vector<End> ends_;
  std::vector<Aim> aims_;
  bool disarmed_ = false;
};

}  // namespace dejanet::swarm

#endif  // DEJANET_SCENARIOS_SWARM_STRIKER_H_

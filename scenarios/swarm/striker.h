// Carries out Strike steps: now, later, or at the next packet of a type that a node writes or
// reads.

#ifndef DEJANET_SCENARIOS_SWARM_STRIKER_H_
#define DEJANET_SCENARIOS_SWARM_STRIKER_H_

#include <cstdint>
#include <vector>

#include "scenarios/swarm/peer.h"
#include "sim/sim.h"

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
  // Finds the packets in one direction of a stream.
  class Framer {
   public:
    // The mqtt::SetOf() packets that end within `bytes`.
    uint16_t Feed(std::string_view bytes);
    uint16_t unfinished() const { return type_bit_; }

   private:
    uint16_t type_bit_ = 0;  // Zero between packets.
    uint32_t length_ = 0;
    int shift_ = 0;  // Negative once the length is whole.
  };
  struct End {
    Framer written;
    Framer read;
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

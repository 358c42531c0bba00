// Holds a script's schedule to the real clock, and gives turns to the parts that have real sockets.
// The schedule waits for them when they are slow, so load changes the order of nothing.

#ifndef DEJANET_SCENARIOS_CONFIRM_STAGE_H_
#define DEJANET_SCENARIOS_CONFIRM_STAGE_H_

#include <algorithm>
#include <vector>

#include "absl/status/status.h"
#include "dejanet/sim/sim.h"

namespace dejanet::confirm {

class RealPart {
 public:
  // Moves what can be moved between its real sockets and its node.
  virtual void Pump() = 0;

 protected:
  ~RealPart() = default;
};

// It must outlive the nodes of the Sim, and the relays.
class Stage final : private Schedulable, private TraceObserver {
 public:
  explicit Stage(bool together = false) : together_(together) {}

  void Open(Sim& sim);
  // As in PlayOptions.
  bool together() const { return together_; }
  // Neither may be called from Pump().
  void Add(RealPart& part) { parts_.push_back(&part); }
  void Remove(RealPart& part) { std::erase(parts_, &part); }

  // How far the schedule has fallen behind the real clock by now.
  Duration Lateness();

  // Ends the play with no verdict.
  void GiveUp(const absl::Status& status);
  const absl::Status& status() const { return status_; }

  // Nobody can say at which moment of such a spell the process acted.
  void NoteBlindSpell(Duration length) { blindest_ = std::max(blindest_, length); }
  Duration longest_blind_spell() const { return blindest_; }

 private:
  void OnDue() override;
  void OnTrace(Time now, const TraceEvent& event) override;
  // Negative if the schedule is early.
  Duration Lag() const;

  bool together_;
  Sim* sim_ = nullptr;
  std::vector<RealPart*> parts_;
  Time opened_;  // On the real clock.
  Time latest_event_;
  Duration lateness_{};
  Duration blindest_{};
  absl::Status status_;
};

}  // namespace dejanet::confirm

#endif  // DEJANET_SCENARIOS_CONFIRM_STAGE_H_

// Takes one step many times over, as fast as it is answered. The rounds are one step to the
// shrinker, which lowers their count.

#ifndef DEJANET_SCENARIOS_SWARM_REPEATER_H_
#define DEJANET_SCENARIOS_SWARM_REPEATER_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "dejanet/scenarios/subjects/subject.h"
#include "dejanet/scenarios/swarm/actor.h"
#include "dejanet/scenarios/swarm/steps.h"

namespace dejanet::swarm {

// What the step does in this round, counting from 1. Each message has a stamp of its own.
Action RoundOf(const Step& step, uint32_t round);
// What takes back the action of a round, if it leaves anything under its name.
std::optional<Action> UndoOf(const Action& action);

class Repeater {
 public:
  // The rounds end early once they have added `longest_queue` messages to a subject's queue.
  Repeater(Testbed& testbed, Actor& actor, const Step& step,
           std::span<BrokerSubject* const> brokers, std::span<const std::unique_ptr<Actor>> clients,
           uint32_t longest_queue);

  // Runs the simulation. Call it while the step is the cause of draws.
  void Run();
  // The rounds ended for want of an answer.
  bool stuck() const { return stuck_; }

 private:
  // These return false if the rounds cannot go on.
  bool RunTo(uint32_t rounds);
  bool AwaitAnswers();
  bool AwaitRoom();

  bool IsAnswered() const;
  uint64_t Queued() const;
  void Pass(Duration time);

  Testbed* testbed_;
  Actor* actor_;
  const Step* step_;
  std::span<const std::unique_ptr<Actor>> clients_;  // Null until its first step.
  std::vector<const Subject*> subjects_;
  uint32_t longest_queue_;
  Cause cause_;
  uint32_t done_ = 0;
  bool stuck_ = false;
  // What was unfinished before the first round, and may stay so.
  uint64_t old_backlog_;
  uint64_t old_queue_;
};

}  // namespace dejanet::swarm

#endif  // DEJANET_SCENARIOS_SWARM_REPEATER_H_

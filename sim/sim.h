// One run of a simulation: nodes, a network, faults and a virtual clock. The same answers from the
// ChoiceSource always give the same run.
//
//   SeededSource source(/*seed=*/1);
//   Sim sim(source);
//   sim.AddNode("server", BootServer);
//   Node& client = sim.AddNode("client", BootClient);
//   sim.faults().Enable({.resets = true, .crash = {client}});
//   sim.RunFor(5min);
//   sim.HealAndSettle();
//   if (sim.violation()) ...
//
// DEJANET_TEST makes the Sim for you, and runs many seeds.

#ifndef DEJANET_SIM_SIM_H_
#define DEJANET_SIM_SIM_H_

#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "dejanet/sim/belongings.h"
#include "dejanet/sim/engine.h"
#include "dejanet/sim/faults.h"
#include "dejanet/sim/net/network.h"
#include "dejanet/sim/node.h"
#include "dejanet/sim/stable_array.h"
#include "dejanet/sim/violation.h"

namespace dejanet {

class Sim {
 public:
  explicit Sim(ChoiceSource& source);
  Sim(const Sim&) = delete;
  Sim& operator=(const Sim&) = delete;
  ~Sim();

  // Boots it at once. Its name is its host name, and must be new.
  Node& AddNode(std::string name, Node::BootFunction boot);
  Node& node(NodeIndex index) { return nodes_[index]; }
  size_t node_count() const { return nodes_.size(); }

  // What the wall clocks of the nodes that are added from now on read at time zero.
  WallTime date() const { return date_; }
  void set_date(WallTime date) { date_ = date; }

  // True time, from zero.
  Time now() const { return engine_.now(); }
  Choices& choices() { return engine_.choices(); }
  Trace& trace() { return engine_.trace(); }
  Network& network() { return network_; }
  Faults& faults() { return faults_; }

  // Builds an object that outlives every node.
  template <class T, class... Args>
  T& Make(Args&&... args) {
    return belongings_.Make<T>(std::forward<Args>(args)...);
  }

  // Runs `action` outside any node. The run is not idle until it has, so a chain of these must end.
  void After(Duration delay, std::function<void()> action);
  // As After(), but the run may be idle, and end, before it.
  void InBackground(Duration delay, std::function<void()> action);
  // Call before each workload action, and act only if it returns true: a replay may leave the step
  // out. What follows from the action is then keyed by it. `kind` is one word.
  [[nodiscard]] bool BeginStep(const Node& node, Name kind);

  // All three return at once when a rule has been broken.
  void RunFor(Duration duration);
  // Runs until nothing is in transit, no action is pending, and every backlog is zero.
  // Timers and sleeping tasks do not keep a run going. Breaks "never-idle" when that makes no
  // progress for the settle limit.
  void RunUntilIdle();
  // Heals every fault, runs until idle, and then has the judges check that all promised was done.
  void HealAndSettle();

  // `backlog` counts what is left to do that the simulator cannot see, such as unsent messages.
  // If it never reaches zero, `explain` says for the finding who is stuck, and why.
  void AddBacklog(std::function<uint64_t()> backlog, std::function<std::string()> explain = {}) {
    backlogs_.push_back({std::move(backlog), std::move(explain)});
  }
  // Runs in HealAndSettle(), as soon as the faults have healed.
  void OnSettling(std::function<void()> action) { on_settling_.push_back(std::move(action)); }
  void OnSettled(std::function<void()> judge) { judges_.push_back(std::move(judge)); }
  void set_settle_limit(Duration limit) { settle_limit_ = limit; }

  // Marks a state that some seed of a sweep should reach; the summary lists the marks that none
  // did. A mark is known from its first call, so declare one in rarely run code with a false
  // condition. The name must be a literal.
  void Sometimes(Name name, bool condition) { engine_.Mark(name, condition); }

  // Has Fail() and Advise() ignore this rule.
  void Waive(std::string rule) { waived_.push_back(std::move(rule)); }
  // Ends the run as a failure. Only the first call counts.
  void Fail(std::string_view rule, std::string detail) {
    Fail({std::string(rule), std::move(detail)});
  }
  void Fail(Violation violation);
  // The same for a judge that can go on. True if the run does: its driver passes over the finding.
  // If that `taints` the run, a failed expectation and work left undone are no longer findings.
  bool FailOrGoOn(Violation violation, bool taints);
  // Reports a departure from what is only recommended. The run goes on, and may pass. Only the
  // first call for each rule counts.
  void Advise(Violation violation);
  // Ends the run with no verdict, because it cannot be simulated. No waiver covers that.
  void GiveUp(std::string_view label, std::string detail);
  const std::optional<Violation>& violation() const { return violation_; }
  // The first of each finding that the run went on after.
  const std::vector<Violation>& passed_over() const { return passed_over_; }
  const std::vector<Violation>& advice() const { return advice_; }

  // Internal: for drivers, machines and judges.
  Engine& engine() { return engine_; }

 private:
  struct BacklogSource {
    std::function<uint64_t()> count;
    std::function<std::string()> explain;
  };

  bool IsWaived(const Violation& violation);
  Violation Dated(Violation violation);
  bool RunNext(Time limit);
  void RunTo(Time end);
  void CheckForSpin();
  bool AwaitIdle();
  void FailAsNeverIdle();
  uint64_t Backlog() const;

  Engine engine_;
  uint64_t next_spin_check_ = 0;
  uint64_t last_spin_events_ = 0;
  Time last_spin_check_ = Time::min();
  std::optional<Violation> violation_;
  std::vector<Violation> advice_;
  Network network_;
  Faults faults_;
  WallTime date_{NodeClock::kWallEpoch};
  Duration settle_limit_ = std::chrono::hours(1);
  std::vector<BacklogSource> backlogs_;
  std::vector<std::function<void()>> on_settling_;
  std::vector<std::function<void()>> judges_;
  std::vector<std::string> waived_;
  std::vector<Violation> passed_over_;
  bool tainted_ = false;
  StableArray<Node> nodes_;
  Belongings belongings_{engine_.memory()};
};

}  // namespace dejanet

#endif  // DEJANET_SIM_SIM_H_

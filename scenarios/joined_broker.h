// Judges several nodes as one broker: those of a cluster, or a proxy and the broker behind it. Its
// connections are those that its nodes accept from anybody else.

#ifndef DEJANET_SCENARIOS_JOINED_BROKER_H_
#define DEJANET_SCENARIOS_JOINED_BROKER_H_

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "dejanet/scenarios/mqtt_trace_judge.h"
#include "dejanet/sim/sim.h"

namespace dejanet {

class JoinedBroker final : private MqttTraceJudge::Renumbering {
 public:
  JoinedBroker(Sim& sim, MqttTraceJudge::Environment& outer, std::vector<std::string> names)
      : Renumbering(outer), sim_(&sim), names_(std::move(names)) {}

  bool IsNamed(std::string_view name) const { return std::ranges::count(names_, name) > 0; }
  bool Has(NodeIndex node) const { return members_.contains(node); }
  // The whole promises no more than any of its nodes.
  void Add(const Node& node, const BrokerPromise& promise, const std::vector<uint16_t>& ports);

  void OnEvent(const TraceEvent& event);
  void OnFaultyFrame(const TraceEvent& event, const char* cause);
  // It was asked to stop or has exited, or it runs again.
  void SetRunning(NodeIndex node, bool running);
  // The faults have healed. If its nodes were apart, the run goes on until they can be together.
  void AwaitRecovery();
  void JudgeEnd(bool cut_off);

  MqttMonitor& monitor() { return judge_.monitor(); }
  Moment At() { return judge_.At(kWhole, sim_->now()); }

 private:
  struct Member {
    bool running = true;
    uint32_t links = 0;  // Open connections with other members.
  };

  static constexpr NodeIndex kWhole = 0;

  // Its nodes' clocks differ, so it goes by true time.
  Time ClockOf(NodeIndex /*party*/) override { return sim_->now(); }
  Time ClockAfter(NodeIndex /*party*/, Duration ahead) override {
    return After(sim_->now(), ahead);
  }
  NodeIndex NodeOf(NodeIndex /*party*/) const override { return members_.begin()->first; }

  void OnMemberEvent(const TraceEvent& event);
  void OnInnerEvent(const TraceEvent& event);
  bool IsBroken() const;
  void NoteBreak();
  void AllowForDivision();

  Sim* sim_;
  std::vector<std::string> names_;
  std::map<NodeIndex, Member> members_;
  std::set<std::pair<uint32_t, bool>> inner_ends_;  // The open ones, by stream and initiator.
  std::optional<BrokerPromise> promise_;
  MqttTraceJudge judge_{*this};
  std::optional<Time> broken_since_;
  Time divided_until_ = Time::min();
  bool has_dead_link_ = false;
};

}  // namespace dejanet

#endif  // DEJANET_SCENARIOS_JOINED_BROKER_H_

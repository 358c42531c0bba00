// Gathers what the monitors say about a capture, and sets apart what the wire alone cannot prove.

#ifndef DEJANET_SCENARIOS_CAPTURE_FINDINGS_H_
#define DEJANET_SCENARIOS_CAPTURE_FINDINGS_H_

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include "dejanet/scenarios/capture/judge.h"
#include "dejanet/scenarios/mqtt_trace_judge.h"

namespace dejanet::capture {

class Findings final : public MqttTraceJudge::Environment {
 public:
  // `names` has those of the nodes. Both must outlive it.
  Findings(Report& report, const std::vector<std::string>& names, bool knows_promise)
      : report_(&report), names_(&names), knows_promise_(knows_promise) {}

  void MoveTo(Time time, uint64_t frame) {
    now_ = time;
    frame_ = frame;
  }
  // It may be one of several listeners of one broker, which pass messages to each other.
  void NoteSibling(std::string broker) { siblings_.insert(std::move(broker)); }
  Time now() const { return now_; }

  Time ClockOf(NodeIndex /*node*/) override { return now_; }
  Time ClockAfter(NodeIndex /*node*/, Duration ahead) override { return After(now_, ahead); }
  bool IsUp(NodeIndex /*node*/) override { return true; }
  void NotJudged(NodeIndex node, std::string_view note) override;
  void Broken(const Rule& rule, std::string detail) override { Blame(rule, "", detail); }
  void Blame(const Rule& rule, std::string_view party, std::string_view deed) override;
  void Advise(const Rule& rule, std::string_view party, std::string_view deed) override;
  void Doubt(std::string_view party, std::string_view what) override;

 private:
  void Add(std::vector<Finding>& list, const Rule& rule, std::string_view party,
           std::string_view deed);

  Report* report_;
  const std::vector<std::string>* names_;
  bool knows_promise_;
  std::set<std::string, std::less<>> siblings_;
  Time now_;
  uint64_t frame_ = 0;
  std::map<std::tuple<const void*, std::string, std::string>, size_t> places_;
};

}  // namespace dejanet::capture

#endif  // DEJANET_SCENARIOS_CAPTURE_FINDINGS_H_

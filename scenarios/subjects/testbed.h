// What the subjects of one run share: the Sim, the judge, and what sets the settle limit.

#ifndef DEJANET_SCENARIOS_SUBJECTS_TESTBED_H_
#define DEJANET_SCENARIOS_SUBJECTS_TESTBED_H_

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <forward_list>
#include <string>
#include <string_view>
#include <utility>

#include "dejanet/scenarios/client_settings.h"
#include "dejanet/scenarios/mqtt_judge.h"
#include "dejanet/sim/sim.h"

namespace dejanet {

inline constexpr char kQueuePlot[] = "Queue depth (messages)";

class Testbed {
 public:
  explicit Testbed(Sim& sim) : sim_(&sim), judge_(&sim.Make<MqttJudge>(sim)) {
    sim.OnSettling([this] { settling_ = true; });
  }

  Sim& sim() const { return *sim_; }
  MqttJudge& judge() const { return *judge_; }
  MqttMonitor& monitor() const { return judge_->monitor(); }
  // For building one payload at a time.
  std::string& scratch() { return scratch_; }
  bool settling() const { return settling_; }
  bool left_out_steps() const { return left_out_steps_; }

  // Lasts as long as the run. The devices of a group mostly share one copy.
  const ClientSettings& Keep(ClientSettings settings) {
    auto recent = settings_.begin();
    for (int left = 4; left > 0 && recent != settings_.end(); --left, ++recent) {
      if (*recent == settings) return *recent;
    }
    return settings_.emplace_front(std::move(settings));
  }

  [[nodiscard]] bool BeginStep(const Node& node, Name kind) {
    const bool taken = sim_->BeginStep(node, kind);
    left_out_steps_ |= !taken;
    return taken;
  }

  // The scenario asked for something that cannot be done.
  void Misuse(const Node& node, std::string_view problem) const {
    sim_->Fail("misuse", std::string(node.name()).append(": ").append(problem));
  }

  // Whether the run could end now with no finding against the node, and nothing left unjudged.
  bool OwesNothing(Node& node) const {
    struct Trial final : Verdicts {
      void Broken(const Rule& /*rule*/, std::string /*detail*/) override { broken = true; }

      bool broken = false;
    } trial;
    monitor().Settled({node.index(), node.Now(), trial});
    return !trial.broken && !monitor().HoldsMessages(node.index());
  }

  // A node may rightly do nothing for this long, so the run is not stuck until well after.
  void AllowPause(Duration pause) {
    if (pause <= longest_pause_ || pause > kForever / 4) return;
    longest_pause_ = pause;
    sim_->set_settle_limit(2 * pause);
  }

  // How long a node may rightly pause depends on the size of what it is given to carry.
  void CountMessages(uint64_t count, uint64_t size) {
    size += kMostOverhead;
    largest_message_ = std::max(largest_message_, size);
    const __uint128_t bytes = published_bytes_ + __uint128_t{count} * size;
    published_bytes_ = static_cast<uint64_t>(std::min<__uint128_t>(bytes, UINT64_MAX));
  }
  uint64_t largest_message() const { return largest_message_; }
  uint64_t published_bytes() const { return published_bytes_; }

 private:
  static constexpr uint64_t kMostOverhead = 128;  // A stamp, and the headers of all layers.

  Sim* sim_;
  MqttJudge* judge_;
  std::string scratch_;
  std::forward_list<ClientSettings> settings_;  // The newest first.
  Duration longest_pause_ = std::chrono::minutes(30);
  uint64_t largest_message_ = 0;
  uint64_t published_bytes_ = 0;
  bool settling_ = false;
  bool left_out_steps_ = false;
};

// A few words that tell one message from another on the timeline.
inline std::string Mention(const MessageView& message) {
  constexpr size_t kLongest = 40;
  std::string_view payload = message.payload.substr(0, kLongest);
  payload = payload.substr(0, payload.find(".."));  // A stamp's padding.
  return std::string("\"").append(payload).append("\" on ").append(message.topic);
}

}  // namespace dejanet

#endif  // DEJANET_SCENARIOS_SUBJECTS_TESTBED_H_

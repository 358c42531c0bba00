#include "dejanet/harness/loop_judge.h"

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "dejanet/model/monitors/loop_watch.h"

namespace dejanet {
namespace {

// Lives for one boot of one node.
class LoopJudge final : private Verdicts, public LoopWatch {
 public:
  explicit LoopJudge(Node& node)
      : LoopWatch(static_cast<Verdicts&>(*this), node.host().allocator()),
        node_(&node),
        disturbances_(node.disturbances()) {}

  void OnPoll(Time now) override {
    Polled(now, std::exchange(disturbances_, node_->disturbances()) == node_->disturbances());
  }

  void OnSettled() {
    if (!node_->stalled()) Settled(node_->Now());
  }

 private:
  void Broken(const Rule& rule, std::string detail) override {
    const std::string name(node_->name());
    node_->sim().Fail(
        {.rule = std::string(rule.name), .detail = "on " + name + ", " + detail, .subject = name});
  }

  Node* node_;
  uint32_t disturbances_;
};

}  // namespace

void JudgeLoops(Sim& sim) {
  auto& judges = sim.Make<std::vector<std::weak_ptr<LoopJudge>>>();
  sim.engine().ObserveLoops([&judges](Node& node) {
    Allocator* memory = &node.host().allocator();
    std::shared_ptr<LoopJudge> judge(memory->New<LoopJudge>(node),
                                     [memory](LoopJudge* old) { memory->Delete(old); });
    if (node.index() >= judges.size()) judges.resize(node.index() + 1);
    judges[node.index()] = judge;
    return judge;
  });
  sim.OnSettled([&judges] {
    for (const std::weak_ptr<LoopJudge>& weak : judges) {
      if (const std::shared_ptr<LoopJudge> judge = weak.lock()) judge->OnSettled();
    }
  });
}

std::function<void(Sim&)> WithLoopsJudged(std::function<void(Sim&)> scenario) {
  return [scenario = std::move(scenario)](Sim& sim) {
    JudgeLoops(sim);
    scenario(sim);
  };
}

}  // namespace dejanet

#include "dejanet/scenarios/subjects/task.h"

#include <functional>
#include <utility>

#include "dejanet/scenarios/subjects/promises.h"

namespace dejanet {
namespace {

// `Interface` is BrokerSubject or ClientSubject.
template <class Interface>
class TaskSubject final : public Interface {
 public:
  // `declare` tells the judge what it promises.
  TaskSubject(Testbed& testbed, const std::string& name, bool started, Node::BootFunction boot,
              Node::BootFunction declare)
      : judge_(&testbed.judge()), boot_(std::move(boot)), started_(started) {
    testbed.sim().AddNode(name, [this, declare = std::move(declare)](Node& node) {
      node_ = &node;
      running_ = false;
      declare(node);
      if (!started_) judge_->monitor().Stopped(judge_->At(node));
      LaunchIfStarted();
    });
  }

  Node& node() const override { return *node_; }
  bool started() const override { return started_; }

  void Start() override {
    started_ = true;
    node_->Run([this] { LaunchIfStarted(); });
  }

  void Stop() override {
    started_ = false;
    if (!running_ || !node_->up()) return;
    node_->Crash();
    node_->Boot();
    // From the node's own code, the crash has to wait for the poll to end.
    if (!node_->up()) node_->sim().After(Duration::zero(), [this] { node_->Boot(); });
  }

 private:
  void LaunchIfStarted() {
    if (!started_ || std::exchange(running_, true)) return;
    judge_->monitor().Started(judge_->At(*node_));
    boot_(*node_);
  }

  MqttJudge* judge_;
  Node::BootFunction boot_;
  Node* node_ = nullptr;
  bool started_;
  bool running_ = false;  // Since the node's latest boot.
};

}  // namespace

BrokerAdapter TaskBroker(Node::BootFunction boot, const BrokerPromise& promise) {
  auto make = [boot =
                   std::move(boot)](const BrokerAdapter::Arguments& arguments) -> BrokerSubject& {
    Testbed& testbed = arguments.testbed;
    return testbed.sim().Make<TaskSubject<BrokerSubject>>(
        testbed, arguments.name, /*started=*/true, boot,
        [&testbed, promise = arguments.promise, ports = PortsOf(arguments.settings)](Node& node) {
          testbed.judge().AddBroker(node, promise, ports);
        });
  };
  return {.kind = "a task",
          .capabilities = {.stops = true},
          .promise = promise,
          .make = std::move(make)};
}

ClientAdapter TaskClient(Node::BootFunction boot, const ClientPromise& promise) {
  auto make = [boot =
                   std::move(boot)](const ClientAdapter::Arguments& arguments) -> ClientSubject& {
    Testbed& testbed = arguments.testbed;
    return testbed.sim().Make<TaskSubject<ClientSubject>>(
        testbed, arguments.name, arguments.settings.start, boot,
        [&testbed, promise = arguments.promise, port = arguments.settings.port](Node& node) {
          testbed.judge().AddClient(node, promise, port);
        });
  };
  return {.kind = "a task",
          .capabilities = {.stops = true},
          .promise = promise,
          .make = std::move(make)};
}

}  // namespace dejanet

#include "dejanet/scenarios/confirm/broker_relay.h"

#include <sys/wait.h>

#include <csignal>
#include <string>
#include <utility>

#include "dejanet/scenarios/subjects/promises.h"

namespace dejanet::confirm {
namespace {

using Kind = TraceEvent::Kind;

}  // namespace

BrokerRelay::BrokerRelay(const BrokerAdapter::Arguments& arguments, Stage& stage, Process& process)
    : Relay(arguments.testbed.sim(), stage, process),
      judge_(&arguments.testbed.judge()),
      process_(&process),
      promise_(arguments.promise),
      port_(PortsOf(arguments.settings).front()) {
  sim().AddNode(arguments.name, [this](Node& node) { Boot(node); });
  sim().OnSettling([this] { Start(); });
  sim().trace().Observe(*this);
}

void BrokerRelay::Stop() {
  wanted_ = false;
  stop_due_ = serving();
}

void BrokerRelay::Update(const mqtt::BrokerSettings& /*settings*/) {
  stage().GiveUp(absl::FailedPreconditionError("it changes the settings of a running broker"));
}

uint64_t BrokerRelay::Backlog() const {
  return !serving() || stop_due_ || sim().now() < busy_until_ ? 1 : 0;
}

void BrokerRelay::OnTrace(Time now, const TraceEvent& event) {
  if (MayCallForWork(event)) busy_until_ = After(now, promise_.slack);
  if (event.kind != Kind::kCrash || event.node != node().index()) return;
  OnCrash();
  listener_.reset();
  stop_due_ = stopping_ = false;
}

void BrokerRelay::Boot(Node& node) {
  OnBoot(node);
  judge_->AddBroker(node, promise_, {port_});
  if (wanted_) {
    Launch();
  } else {
    judge_->Stopped(node);
  }
}

void BrokerRelay::Launch() {
  OnStarting();
  absl::Status status = process().Start();
  if (status.ok()) status = process().AwaitListener();
  if (!status.ok()) return stage().GiveUp(status);
  listener_ = *node().host().Listen(Transport::kStream, "", port_);
  HearOut();
  judge_->Started(node());
}

void BrokerRelay::BeginStopping() {
  stopping_ = true;
  judge_->Stopped(node());
  process().Signal(SIGTERM);
  HearOut();
}

void BrokerRelay::StopListening() {
  if (listener_) node().host().Close(*std::exchange(listener_, std::nullopt));
  stopping_ = false;
}

void BrokerRelay::TakeTurn() {
  if (std::exchange(stop_due_, false)) BeginStopping();
  if (wanted_ && !process().running() && !over()) Launch();
  AcceptAll();
}

void BrokerRelay::OnRest() {
  const std::optional<int> end = process().Reap();
  for (const std::string& line : process().TakeOutput()) node().Note(line);
  if (end && (serving() || (WIFSIGNALED(*end) && WTERMSIG(*end) != SIGTERM))) {
    return sim().Fail(WIFSIGNALED(*end) ? kCrashRule : kGuestExitRule,
                      std::string(node().name()) + " ended with " + DescribeEnd(*end));
  }
  if (end) StopListening();
}

void BrokerRelay::AcceptAll() {
  while (listener_ && !over()) {
    const Result<Socket> socket = node().host().Accept(*listener_);
    if (!socket.ok()) return;
    Descriptor real = process().Connect();
    if (!real.valid() && stopping_) {
      node().host().Close(*socket);
      return StopListening();
    }
    if (!real.valid()) {
      return stage().GiveUp(absl::FailedPreconditionError("the broker has stopped listening"));
    }
    Join(*socket, std::move(real), /*open=*/true);
  }
}

}  // namespace dejanet::confirm

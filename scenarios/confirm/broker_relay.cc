#include "dejanet/scenarios/confirm/broker_relay.h"

#include <sys/wait.h>

#include <csignal>
#include <string>
#include <utility>

namespace dejanet::confirm {
namespace {

using Kind = TraceEvent::Kind;

bool IsPing(std::string_view bytes) {
  return bytes == std::string_view("\xC0\0", 2) || bytes == std::string_view("\xD0\0", 2);
}

}  // namespace

BrokerRelay::BrokerRelay(Sim& sim, Stage& stage, MqttJudge& judge, Process& process,
                         const BrokerPromise& promise)
    : Relay(sim, stage, process), judge_(&judge), promise_(promise) {
  sim.AddNode(std::string(kBrokerName.text()), [this](Node& node) { Boot(node); });
  sim.trace().Observe(*this);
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
  if (event.kind == Kind::kHeal || event.kind == Kind::kClose ||
      (event.kind == Kind::kWrite && !IsPing(event.bytes))) {
    busy_until_ = After(now, promise_.slack);
  }
  if (event.kind != Kind::kCrash || event.node != node().index()) return;
  OnCrash();
  listener_.reset();
  stop_due_ = stopping_ = false;
}

void BrokerRelay::Boot(Node& node) {
  OnBoot(node);
  judge_->AddBroker(node, promise_, {swarm::kFirstPort});
  if (wanted_) {
    Launch();
  } else {
    judge_->monitor().Stopped(judge_->At(node));
  }
}

void BrokerRelay::Launch() {
  absl::Status status = StartProcess();
  if (status.ok()) status = process().AwaitListener();
  if (!status.ok()) return stage().GiveUp(status);
  listener_ = *node().host().Listen(Transport::kStream, "", swarm::kFirstPort);
  HearOut();
  judge_->monitor().Started(judge_->At(node()));
}

void BrokerRelay::BeginStopping() {
  stopping_ = true;
  judge_->monitor().Stopped(judge_->At(node()));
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
                      "broker ended with " + DescribeEnd(*end));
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

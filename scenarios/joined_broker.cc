#include "dejanet/scenarios/joined_broker.h"

#include <chrono>

#include "absl/strings/str_join.h"

namespace dejanet {
namespace {

using Kind = TraceEvent::Kind;

// Nodes need this long to find each other again, and more after a long break, as TCP backs off.
constexpr Duration kLeastRecovery = std::chrono::seconds(30);

// Zero is no limit.
template <class Number>
void Tighten(Number& limit, Number other) {
  if (other != 0 && (limit == 0 || other < limit)) limit = other;
}

void Weaken(BrokerPromise& promise, const BrokerPromise& other) {
  promise.durability = std::min(promise.durability, other.durability);
  promise.slack = std::max(promise.slack, other.slack);
  promise.max_session_expiry = std::min(promise.max_session_expiry, other.max_session_expiry);
  promise.max_keepalive = std::min(promise.max_keepalive, other.max_keepalive);
  Tighten(promise.max_payload_size, other.max_payload_size);
  Tighten(promise.window.max_queued_messages, other.window.max_queued_messages);
  Tighten(promise.window.max_queued_bytes, other.window.max_queued_bytes);
  promise.window.drops_beyond_receive_maximum |= other.window.drops_beyond_receive_maximum;
  promise.denied.insert(promise.denied.end(), other.denied.begin(), other.denied.end());
  promise.own_topics.insert(promise.own_topics.end(), other.own_topics.begin(),
                            other.own_topics.end());
}

}  // namespace

void JoinedBroker::Add(const Node& node, const BrokerPromise& promise,
                       const std::vector<uint16_t>& ports) {
  members_.try_emplace(node.index());
  if (!promise_) promise_ = BrokerPromise{.durability = promise.durability};
  Weaken(*promise_, promise);
  judge_.AddBroker(kWhole, absl::StrJoin(names_, "+"), *promise_, ports);
}

void JoinedBroker::OnEvent(const TraceEvent& event) {
  if (event.kind == Kind::kHeal) {
    has_dead_link_ = false;
    return judge_.OnEvent(event);
  }
  if (!Has(event.node)) return;
  if (event.peer == kNoNode) return OnMemberEvent(event);
  if (Has(event.peer)) return OnInnerEvent(event);
  if (event.initiator || event.kind == Kind::kFault) return;
  TraceEvent own = event;
  own.node = kWhole;
  AllowForDivision();
  judge_.OnEvent(own);
  AllowForDivision();
  // The node's last sockets close after its crash.
  if (event.kind == Kind::kClose && !members_[event.node].running) monitor().PartCrashed(At());
}

void JoinedBroker::OnFaultyFrame(const TraceEvent& event, const char* cause) {
  if (!Has(event.node) || Has(event.peer) || event.initiator) return;
  TraceEvent own = event;
  own.node = kWhole;
  judge_.OnFaultyFrame(own, cause);
}

void JoinedBroker::OnMemberEvent(const TraceEvent& event) {
  if (event.kind == Kind::kCrash) return SetRunning(event.node, false);
  if (event.kind == Kind::kBoot) return SetRunning(event.node, true);
  if (event.kind != Kind::kFault) return;
  const auto fault = static_cast<Fault>(event.value);
  if (fault == Fault::kClockStep || fault == Fault::kWallClockStep || fault == Fault::kDrift) {
    monitor().ClockStepped(At());
  }
  NoteBreak();
}

void JoinedBroker::OnInnerEvent(const TraceEvent& event) {
  if (event.node == event.peer) return;
  const std::pair end(event.stream, event.initiator);
  if (event.kind == Kind::kConnected || event.kind == Kind::kAccept) {
    AllowForDivision();
    inner_ends_.insert(end);
    ++members_[event.node].links;
  } else if (event.kind == Kind::kClose) {
    members_[event.node].links -= static_cast<uint32_t>(inner_ends_.erase(end));
  } else if (event.kind == Kind::kFault) {
    const auto fault = static_cast<Fault>(event.value);
    has_dead_link_ |= fault == Fault::kHalfOpen;
    if (fault != Fault::kSplit && fault != Fault::kShortWrite) NoteBreak();
  }
}

void JoinedBroker::SetRunning(NodeIndex node, bool running) {
  if (std::exchange(members_[node].running, running) == running) return;
  monitor().PartCrashed(At());
  NoteBreak();
}

bool JoinedBroker::IsBroken() const {
  for (const auto& [index, member] : members_) {
    Node& node = sim_->node(index);
    if (!member.running || node.stalled()) return true;
    for (const auto& [other, unused] : members_) {
      if (!sim_->network().CanReach(node.host(), sim_->node(other).host())) return true;
    }
  }
  return has_dead_link_;
}

void JoinedBroker::NoteBreak() {
  if (!broken_since_ && sim_->now() >= divided_until_) {
    sim_->trace().CountNotJudged(NodeOf(kWhole), "loss and lateness while its nodes were apart");
  }
  if (!broken_since_) broken_since_ = sim_->now();
  monitor().Divided(At());
}

void JoinedBroker::AllowForDivision() {
  const Time now = sim_->now();
  if (broken_since_ && !IsBroken()) {
    divided_until_ = std::max(divided_until_, now + kLeastRecovery + (now - *broken_since_));
    broken_since_.reset();
  }
  // A node has yet to join the others.
  if (std::ranges::any_of(members_, [](const auto& each) { return each.second.links == 0; })) {
    divided_until_ = std::max(divided_until_, now + promise_.value().slack);
  }
  if (broken_since_ || now < divided_until_) monitor().Divided(At());
}

void JoinedBroker::AwaitRecovery() {
  if (!promise_) return;
  AllowForDivision();
  const Duration wait = broken_since_ ? kLeastRecovery + (sim_->now() - *broken_since_)
                                      : std::max(divided_until_, sim_->now()) - sim_->now();
  sim_->After(wait + promise_->slack, [] {});
}

void JoinedBroker::JudgeEnd(bool cut_off) {
  if (!promise_) return;
  AllowForDivision();
  if (cut_off) return judge_.CutOff(kWhole);
  judge_.Settled(kWhole);
}

}  // namespace dejanet

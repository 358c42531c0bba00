#include "dejanet/scenarios/mqtt_judge.h"

#include <algorithm>
#include <utility>

#include "dejanet/model/monitors/mqtt/occasions.h"
#include "dejanet/scenarios/mqtt_protocol.h"
#include "dejanet/scenarios/mqtt_topology.h"
#include "dejanet/sim/console/reports.h"

namespace dejanet {
namespace {

using Role = MqttCensus::Role;

// Here, so that every program with a judge gets the rules' texts and a timeline of packets.
[[maybe_unused]] const bool kRegistered = RegisterMqtt();

bool reports_occasions = false;

Violation ViolationOf(const Rule& rule, std::string_view party, std::string_view deed) {
  return {.rule = std::string(rule.name),
          .detail = std::string(party).append(" ").append(deed),
          .subject = std::string(party),
          .statements = std::string(rule.statement),
          .variant = std::string(rule.variant)};
}

}  // namespace

MqttJudge::MqttJudge(Sim& sim)
    : sim_(&sim),
      judge_(*this),
      tls_(sim.trace(), [this](const TraceEvent& event) { judge_.GiveUpOn(event, "TLS"); }) {
  sim.trace().Watch(*this);
  sim.network().set_prefetcher(this);
  sim.OnSettled([this] { JudgeSettled(); });
  sim.engine().OnCoverage([this](Coverage& coverage) {
    census_.Report(coverage, /*had_faults=*/sim_->engine().struck() != FaultCounts{});
    if (occasions() == nullptr) return;
    const std::vector<uint64_t> keys = occasions()->Keys();
    coverage.met.insert(coverage.met.end(), keys.begin(), keys.end());
  });
  if (reports_occasions) set_occasions(&sim.Make<Occasions>());
}

void MqttJudge::ReportOccasions() { reports_occasions = true; }

MqttJudge::~MqttJudge() = default;

MqttTopology& MqttJudge::Topology() {
  if (topology_ == nullptr) {
    topology_ = std::make_unique<MqttTopology>(*sim_, static_cast<Environment&>(*this), judge_);
  }
  return *topology_;
}

void MqttJudge::JoinBrokers(std::vector<std::string> names) { Topology().Join(std::move(names)); }

void MqttJudge::Started(Node& node) {
  monitor().Started(At(node));
  if (topology_ != nullptr) topology_->SetRunning(node.index(), true);
}

void MqttJudge::Stopped(Node& node) {
  monitor().Stopped(At(node));
  if (topology_ != nullptr) topology_->SetRunning(node.index(), false);
}

void MqttJudge::Exited(Node& node) {
  monitor().Crashed(At(node));
  if (topology_ != nullptr) topology_->SetRunning(node.index(), false);
}

void MqttJudge::AddBroker(Node& node, const BrokerPromise& promise,
                          const std::vector<uint16_t>& ports) {
  node_limit_ = std::max(node_limit_, node.index() + 1);
  const bool joined = topology_ != nullptr && topology_->AddBroker(node, promise, ports);
  if (joined) census_.AddBystander(node.index());
  // dejanet's broker takes messages from no other node, so it can be judged by itself as well.
  const bool alone = !joined || promise.conduct == Conduct::kDejanet;
  judge_.AddBroker(node.index(), node.name(),
                   alone ? promise : BrokerPromise{.conduct = Conduct::kUnjudged}, ports);
  if (promise.conduct != Conduct::kUnjudged) census_.Add(node.index(), node.id(), Role::kBroker);
}

void MqttJudge::AddClient(Node& node, const ClientPromise& promise, uint16_t port) {
  node_limit_ = std::max(node_limit_, node.index() + 1);
  judge_.AddClient(node.index(), node.name(), promise, port);
  if (promise.conduct == Conduct::kUnjudged) return;
  census_.Add(node.index(), node.id(),
              promise.reports_application_events ? Role::kDrivenClient : Role::kFreeClient);
}

void MqttJudge::OnTrace(Time /*now*/, const TraceEvent& event) {
  if (!certificate_flaws_.empty()) JudgeTrust(event);
  if (websockets_.Claims(event)) {
    if (judge_.OpensUntappedClient(event)) tls_.Consider(event);
    websockets_.Unwrap(event, *this);
  } else {
    Pass(event);
  }
  tls_.OnEvent(event);
}

// At the broker's end, so that it holds whatever TLS library the client has.
void MqttJudge::JudgeTrust(const TraceEvent& event) {
  if (event.initiator) return;
  if (event.kind == TraceEvent::Kind::kAccept) {
    untrustworthy_.erase(event.stream);
    const auto flaw = certificate_flaws_.find(event.node);
    if (flaw == certificate_flaws_.end() || flaw->second.empty()) return;
    untrustworthy_[event.stream] = {event.peer, flaw->second};
    monitor().ShownBadCertificate(At(sim_->node(event.peer)));
  } else if (event.kind == TraceEvent::Kind::kPlainRead) {
    const auto found = untrustworthy_.find(event.stream);
    if (found == untrustworthy_.end()) return;
    monitor().TrustedBadCertificate(At(sim_->node(found->second.client)), found->second.flaw);
  }
}

void MqttJudge::Pass(const TraceEvent& event) {
  if (sim_->engine().collects_states()) NoteStates(event);
  judge_.OnEvent(event);
  if (topology_ != nullptr ||
      (event.kind == TraceEvent::Kind::kConnect && judge_.IsBroker(event.node))) {
    Topology().OnEvent(event);
  }
  if (event.kind == TraceEvent::Kind::kConnect || event.kind == TraceEvent::Kind::kAccept) {
    const bool judged = judge_.JudgesEnd(event);
    census_.OnOpening(event, judged);
    websockets_.OnOpening(event, judged);
  } else {
    census_.OnEvent(event);
  }
}

void MqttJudge::PassFault(const TraceEvent& event, const char* cause) {
  judge_.OnFaultyFrame(event, cause);
  if (topology_ != nullptr) topology_->OnFaultyFrame(event, cause);
}

void MqttJudge::Prefetch(uint32_t node, uint32_t stream, bool initiator, int hops) const {
  if (hops == 0) census_.Prefetch(stream, initiator);
  judge_.Prefetch(node, 2 * stream + (initiator ? 1 : 0), hops);
}

Time MqttJudge::ClockOf(NodeIndex node) { return sim_->node(node).Now(); }

Time MqttJudge::ClockAfter(NodeIndex node, Duration ahead) {
  return sim_->node(node).host().clock().Monotonic(sim_->now() + ahead);
}

bool MqttJudge::IsUp(NodeIndex node) { return sim_->node(node).up(); }

void MqttJudge::NotJudged(NodeIndex node, std::string_view note) {
  sim_->trace().AddNotJudged(node, note);
}

void MqttJudge::RejectReport(NodeIndex node, const Line& report, std::string_view cause) {
  dejanet::RejectReport(sim_->node(node), report, cause);
}

void MqttJudge::Broken(const Rule& rule, std::string detail) {
  sim_->Fail(rule.name, std::move(detail));
}

void MqttJudge::Blame(const Rule& rule, std::string_view party, std::string_view deed) {
  sim_->Fail(ViolationOf(rule, party, deed));
}

void MqttJudge::Charge(const Breach& breach) {
  const std::string party(breach.party);
  if (tainted_.contains({party, 0}) || tainted_.contains({party, breach.session})) {
    return Doubt(party, "what followed from an earlier finding");
  }
  Violation violation = ViolationOf(breach.rule, party, breach.deed);
  violation.evidence = {{}, breach.near_clues, breach.far_clues, breach.missing};
  if (breach.socket) violation.evidence.stream = *breach.socket / 2;
  if (sim_->FailOrGoOn(std::move(violation), breach.taints) && breach.taints) {
    tainted_.emplace(party, breach.session);
    if (occasions() != nullptr) occasions()->Close();
  }
}

// What happens on a socket, in the state that the monitor has had for it until then.
void MqttJudge::NoteStates(const TraceEvent& event) {
  using enum TraceEvent::Kind;
  if (event.peer == kNoNode) return;
  const uint32_t socket = 2 * event.stream + (event.initiator ? 1 : 0);
  const auto [window, session] = monitor().StatesOf(socket);
  // Ciphertext, or the middle of a packet, would seem to be something new each time.
  const bool tapped = socket < judge_.ends_.size() && judge_.ends_[socket].tapped;
  const bool is_mqtt = tapped ? event.kind == kPlainRead || event.kind == kPlainWrite
                              : event.kind == kRead || event.kind == kWrite;
  const bool begins_packet = is_mqtt && session != 0 && !event.bytes.empty();
  const uint64_t what = begins_packet ? static_cast<uint8_t>(event.bytes.front()) >> 1 : 0;
  const uint64_t fault = event.kind == kFault ? event.value : 0;
  const uint64_t kind = fault << 8 | static_cast<uint8_t>(event.kind);
  // A packet's QoS and DUP matter to the window, and only its type to the session.
  sim_->engine().Reach(Mix(Mix(Mix(1, kind), what), window));
  sim_->engine().Reach(Mix(Mix(Mix(2, kind), what >> 3), session));
}

void MqttJudge::Advise(const Rule& rule, std::string_view party, std::string_view deed) {
  sim_->Advise(ViolationOf(rule, party, deed));
}

void MqttJudge::Doubt(std::string_view party, std::string_view what) {
  const Host* host = sim_->network().Find(party);
  sim_->trace().CountNotJudged(host != nullptr ? host->index() : kNoNode, what);
}

void MqttJudge::JudgeSettled() {
  if (topology_ != nullptr) topology_->JudgeEnd(/*cut_off=*/sim_->engine().has_work());
  const auto judge = sim_->engine().has_work() ? &MqttTraceJudge::CutOff : &MqttTraceJudge::Settled;
  for (NodeIndex node = 0; node < node_limit_ && !sim_->violation(); ++node) (judge_.*judge)(node);
}

}  // namespace dejanet

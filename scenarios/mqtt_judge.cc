#include "scenarios/mqtt_judge.h"

#include <algorithm>
#include <utility>

#include "core/base/prefetch.h"
#include "hw_models/node/board_faults.h"
#include "scenarios/mqtt_protocol.h"

namespace dejanet {
namespace {

// Here, so that every program with a judge gets the rules' texts and a timeline of packets.
[[maybe_unused]] const bool kRegistered = RegisterMqtt();

using Kind = TraceEvent::Kind;

uint32_t SocketOf(const TraceEvent& event) { return 2 * event.stream + (event.initiator ? 1 : 0); }

// What a client's first bytes are the start of. Neither could begin a CONNECT.
std::string_view WrappingOf(std::string_view bytes) {
  const auto begins = [&](std::string_view start) {
    return bytes.starts_with(start) || start.starts_with(bytes);
  };
  if (begins("\x16\x03")) return "TLS";
  return begins("GET ") ? "WebSocket" : "";
}

struct IgnoredVerdicts final : Verdicts {
  void Broken(const Rule& /*rule*/, std::string /*detail*/) override {}
};
constinit IgnoredVerdicts ignored_verdicts;

}  // namespace

MqttJudge::MqttJudge(Sim& sim) : sim_(&sim) {
  sim.trace().Observe(*this);
  sim.OnSettled([this] { JudgeSettled(); });
}

void MqttJudge::AddBroker(Node& node, const BrokerPromise& promise,
                          const std::vector<uint16_t>& ports) {
  Enrol(node, Role::kBroker, ports);
  monitor_.AddBroker(node.index(), node.name(), promise);
}

void MqttJudge::AddClient(Node& node, const ClientPromise& promise, uint16_t port) {
  Enrol(node, Role::kClient, {port});
  monitor_.AddClient(node.index(), node.name(), promise);
}

void MqttJudge::Enrol(Node& node, Role role, const std::vector<uint16_t>& ports) {
  if (node.index() >= parties_.size()) parties_.resize(node.index() + 1);
  Party& party = parties_[node.index()];
  party.node = &node;
  party.role = role;
  for (const uint16_t port : ports) {
    if (!Speaks(node.index(), role, port)) party.ports.push_back(port);
  }
}

Verdicts& MqttJudge::VerdictsOn(NodeIndex node) {
  const Party* party = Find(node);
  if (party != nullptr && party->unreadable) return ignored_verdicts;
  return *this;
}

uint32_t MqttJudge::ListenerOf(const Node& broker, uint16_t port) const {
  const std::vector<uint16_t>& ports = parties_[broker.index()].ports;
  return static_cast<uint32_t>(std::ranges::find(ports, port) - ports.begin());
}

MqttJudge::Party* MqttJudge::Find(NodeIndex node) {
  return node < parties_.size() && parties_[node].node != nullptr ? &parties_[node] : nullptr;
}

bool MqttJudge::Speaks(NodeIndex node, Role role, uint16_t port) {
  const Party* party = Find(node);
  return party != nullptr && party->role == role && std::ranges::count(party->ports, port) > 0;
}

void MqttJudge::Prefetch(const TraceEvent& event, int hops) const {
  if (hops == 0 && SocketOf(event) < ends_.size()) PrefetchObject(ends_[SocketOf(event)]);
  monitor_.Prefetch(event.node, SocketOf(event), hops);
}

void MqttJudge::OnTrace(Time /*now*/, const TraceEvent& event) {
  switch (event.kind) {
    case Kind::kRead:
    case Kind::kWrite:
      return OnBytes(event);
    case Kind::kTapped:
    case Kind::kPlainRead:
    case Kind::kPlainWrite:
    case Kind::kPlainEnd:
      return OnTapEvent(event);
    case Kind::kConnect:
    case Kind::kConnected:
    case Kind::kConnectFailed:
    case Kind::kAccept:
    case Kind::kBroken:
    case Kind::kClose:
    case Kind::kFinishWriting:
    case Kind::kDiscard:
    case Kind::kSendAdvanced:
      return OnSocketEvent(event);
    case Kind::kBoot:
    case Kind::kCrash:
    case Kind::kStall:
    case Kind::kClockStep:
    case Kind::kFault:
      return OnNodeEvent(event);
    default:
      return;
  }
}

void MqttJudge::OnBytes(const TraceEvent& event) {
  const uint32_t socket = SocketOf(event);
  if (socket >= ends_.size() || ends_[socket].stage < End::Stage::kOpen) return;
  End& end = ends_[socket];
  if (end.tapped && event.kind == Kind::kWrite) return OnWrappedWrite(event, end);
  if (end.tapped) {
    if (!event.initiator) monitor_.SawSignOfLife(At(event.node), socket);
    return;
  }
  end.opened ? Pass(event) : OnOpeningBytes(event, end);
}

void MqttJudge::OnOpeningBytes(const TraceEvent& event, End& end) {
  const bool from_client = event.initiator == (event.kind == Kind::kWrite);
  if (!end.first_bytes_seen && from_client && !event.bytes.empty()) {
    end.first_bytes_seen = true;
    if (const std::string_view name = WrappingOf(event.bytes); !name.empty()) GiveUpOn(event, name);
  }
  Pass(event);
  NoteOpening(event, end);
}

void MqttJudge::NoteOpening(const TraceEvent& event, End& end) {
  const Opening opening = monitor_.OpeningOf(SocketOf(event));
  end.opened = opening != Opening::kUnfinished;
  if (opening == Opening::kMqtt31)
    sim_->trace().AddNotJudged(event.node, "not judged: a connection in MQTT 3.1");
}

[[gnu::always_inline]] inline void MqttJudge::Pass(const TraceEvent& event) {
  const uint32_t socket = SocketOf(event);
  const Moment at = At(event.node);
  if (event.kind == Kind::kRead) return monitor_.Read(at, socket, event.bytes);
  if (!event.bytes.empty()) monitor_.Wrote(at, socket, event.bytes);
  if (event.value > 0) monitor_.WriteBlocked(at, socket);
}

void MqttJudge::OnWrappedWrite(const TraceEvent& event, End& end) {
  const bool was_blocked = std::exchange(end.blocked, event.value > 0);
  if (end.blocked) return monitor_.WriteBlocked(At(event.node), SocketOf(event));
  if (was_blocked) monitor_.WriteResumed(At(event.node), SocketOf(event));
}

void MqttJudge::OnTapEvent(const TraceEvent& event) {
  const uint32_t socket = SocketOf(event);
  if (socket >= ends_.size()) return;
  End& end = ends_[socket];
  end.tapped = true;
  if (end.stage < End::Stage::kOpen) return;
  const Moment at = At(event.node);
  if (event.kind == Kind::kPlainRead) monitor_.Read(at, socket, event.bytes);
  if (event.kind == Kind::kPlainEnd) end.stage = End::Stage::kBroken;
  if (event.kind == Kind::kPlainWrite) {
    monitor_.Wrote(at, socket, event.bytes);
    if (end.blocked) monitor_.WriteBlocked(at, socket);
  }
  if (!end.opened) NoteOpening(event, end);
}

// The monitor still gets the bytes. Finding no MQTT in them, it allows for whatever a broker may
// have been told, and goes on judging its other connections. A client has no others.
void MqttJudge::GiveUpOn(const TraceEvent& event, std::string_view wrapping) {
  parties_[event.node].unreadable |= event.initiator;
  any_unreadable_ = true;
  sim_->trace().AddNotJudged(
      event.node,
      std::string("not judged: a connection in ").append(wrapping).append(" has no tap"));
}

void MqttJudge::OnSocketEvent(const TraceEvent& event) {
  using Stage = End::Stage;
  const uint32_t socket = SocketOf(event);
  if (socket >= ends_.size()) ends_.resize(socket + 1);
  End& end = ends_[socket];
  if (event.kind == Kind::kConnect || event.kind == Kind::kAccept) {
    end = {.port = static_cast<uint16_t>(event.value)};
  }
  if (!Speaks(event.node, event.initiator ? Role::kClient : Role::kBroker, end.port)) return;
  const Moment at = At(event.node);
  if (event.kind == Kind::kConnect) {
    end.stage = Stage::kConnecting;
    monitor_.AttemptStarted(at);
  } else if (event.kind == Kind::kConnected || event.kind == Kind::kAccept) {
    end.stage = Stage::kOpen;
    monitor_.Opened(at, socket, event.initiator ? 0 : ListenerOf(sim_->node(event.node), end.port));
  } else if (event.kind == Kind::kConnectFailed) {
    end.unreachable = true;
  } else if (event.kind == Kind::kBroken) {
    if (end.stage == Stage::kOpen) end.stage = Stage::kBroken;
  } else if (event.kind == Kind::kSendAdvanced) {
    monitor_.SawSignOfLife(at, socket);
  } else if (event.kind == Kind::kDiscard) {
    monitor_.OutputDiscarded(at, socket, event.value);
  } else {
    OnEnding(event, end);
  }
}

void MqttJudge::OnEnding(const TraceEvent& event, End& end) {
  using Stage = End::Stage;
  if (end.stage == Stage::kUnjudged) return;
  const bool closes = event.kind == Kind::kClose;
  const Stage last = std::exchange(end.stage, closes ? Stage::kUnjudged : Stage::kFinished);
  const Moment at = At(event.node);
  if (last < Stage::kOpen) {
    // The wait for the next attempt counts from here, since a stalled node learns of a failure
    // late.
    if (!sim_->node(event.node).up()) return;
    if (last == Stage::kConnecting && !end.unreachable) monitor_.AttemptAbandoned(at);
    return monitor_.AttemptFailed(at);
  }
  if (std::exchange(parties_[event.node].lost_input, false)) monitor_.InputLost(at);
  const ClosedBy by = last == Stage::kOpen ? ClosedBy::kParty : ClosedBy::kPeerOrNetwork;
  if (closes) return monitor_.Closed(at, SocketOf(event), by);
  monitor_.FinishedWriting(at, SocketOf(event), by);
}

void MqttJudge::OnNodeEvent(const TraceEvent& event) {
  if (Find(event.node) == nullptr) return;
  const Moment at = At(event.node);
  if (event.kind == Kind::kBoot) return monitor_.Started(at);
  if (event.kind == Kind::kCrash) return monitor_.Crashed(at);
  if (event.kind == Kind::kStall) {
    const NodeClock& clock = sim_->node(event.node).host().clock();
    return monitor_.Stalled(at, clock.Monotonic(sim_->now() + Duration(event.value)) - at.clock);
  }
  const auto fault = static_cast<Fault>(event.value);
  if (event.kind == Kind::kClockStep || fault == Fault::kWallClockStep) {
    monitor_.ClockStepped(at);
  } else if (fault == hw::kUartOverrun) {
    parties_[event.node].lost_input = true;
    monitor_.Stalled(at, std::chrono::seconds(5));  // While it resets its modem.
  }
}

void MqttJudge::JudgeSettled() {
  for (const Party& party : parties_) {
    if (party.node != nullptr && !sim_->violation()) monitor_.Settled(At(*party.node));
  }
}

void MqttJudge::Broken(const Rule& rule, std::string detail) {
  if (!rule.statement.empty()) detail += " [" + std::string(rule.statement) + "]";
  sim_->Fail(rule.name, std::move(detail));
}

}  // namespace dejanet

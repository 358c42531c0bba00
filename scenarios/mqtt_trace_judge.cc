#include "dejanet/scenarios/mqtt_trace_judge.h"

#include <algorithm>
#include <chrono>
#include <string>
#include <utility>

#include "dejanet/hw_models/node/board_faults.h"
#include "dejanet/scenarios/client_reports.h"
#include "dejanet/sim/fault.h"
#include "dejanet/sim/prefetch.h"

namespace dejanet {
namespace {

using Kind = TraceEvent::Kind;

uint32_t SocketOf(const TraceEvent& event) { return 2 * event.stream + (event.initiator ? 1 : 0); }

// What a client's first bytes are the start of. Neither could begin a CONNECT.
std::string_view TransportOf(std::string_view bytes) {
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

void MqttTraceJudge::AddBroker(NodeIndex node, std::string_view name, const BrokerPromise& promise,
                               const std::vector<uint16_t>& ports) {
  AddParty(node, Role::kBroker, ports);
  monitor_.AddBroker(node, name, promise);
}

void MqttTraceJudge::AddClient(NodeIndex node, std::string_view name, const ClientPromise& promise,
                               uint16_t port) {
  AddParty(node, Role::kClient, {port});
  monitor_.AddClient(node, name, promise);
}

void MqttTraceJudge::AddParty(NodeIndex node, Role role, const std::vector<uint16_t>& ports) {
  if (node >= parties_.size()) parties_.resize(node + 1);
  Party& party = parties_[node];
  party.role = role;
  for (const uint16_t port : ports) {
    if (!Speaks(node, role, port)) party.ports.push_back(port);
  }
}

void MqttTraceJudge::Prefetch(NodeIndex node, uint32_t socket, int hops) const {
  if (hops == 0 && socket < ends_.size()) PrefetchObject(ends_[socket]);
  monitor_.PrefetchSocket(node, socket, hops);
}

void MqttTraceJudge::RemoveClient(NodeIndex node) {
  monitor_.RemoveClient(At(node));
  parties_[node] = {};
}

void MqttTraceJudge::MissedStart(const TraceEvent& event) {
  monitor_.MissedStart(At(event.node), SocketOf(event));
}

void MqttTraceJudge::LoseSight(const TraceEvent& event) {
  monitor_.LostSight(At(event.node), SocketOf(event));
}

void MqttTraceJudge::Settled(NodeIndex node) {
  if (Judges(node)) monitor_.Settled(At(node));
}

void MqttTraceJudge::CutOff(NodeIndex node) {
  if (Judges(node)) monitor_.CutOff(At(node));
}

Verdicts& MqttTraceJudge::VerdictsOn(NodeIndex node) {
  if (Judges(node) && parties_[node].unreadable) return ignored_verdicts;
  return *environment_;
}

uint32_t MqttTraceJudge::ListenerOf(NodeIndex broker, uint16_t port) const {
  const std::vector<uint16_t>& ports = parties_[broker].ports;
  return static_cast<uint32_t>(std::ranges::find(ports, port) - ports.begin());
}

bool MqttTraceJudge::Judges(NodeIndex node) const {
  return node < parties_.size() && parties_[node].role != Role::kNone;
}

bool MqttTraceJudge::Speaks(NodeIndex node, Role role, uint16_t port) const {
  return Judges(node) && parties_[node].role == role &&
         std::ranges::count(parties_[node].ports, port) > 0;
}

void MqttTraceJudge::OnEvent(const TraceEvent& event) {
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
    case Kind::kLostSight:
      return OnSocketEvent(event);
    case Kind::kBoot:
    case Kind::kCrash:
    case Kind::kStall:
    case Kind::kHeldUp:
    case Kind::kClockStep:
    case Kind::kFault:
      return OnNodeEvent(event);
    case Kind::kReport:
      return OnReport(event);
    case Kind::kCommand:
      return OnCommand(event);
    case Kind::kUnknownName:
      return monitor_.LookupFailed(At(event.node));
    case Kind::kHeal:
      return monitor_.Healed();
    default:
      return;
  }
}

void MqttTraceJudge::OnReport(const TraceEvent& event) {
  if (!IsClient(event.node)) return;
  const Line report(event.bytes);
  const std::string flaw = TellMonitor(monitor_, At(event.node), report);
  if (!flaw.empty()) environment_->RejectReport(event.node, report, flaw);
}

void MqttTraceJudge::OnCommand(const TraceEvent& event) {
  if (!IsClient(event.node)) return;
  const Line command(event.bytes);
  if (command.verb() == "connect") monitor_.ToldToConnect(At(event.node));
  if (command.verb() == "disconnect") monitor_.ToldToDisconnect(At(event.node));
}

void MqttTraceJudge::OnFaultyFrame(const TraceEvent& event, const char* cause) {
  const Moment at = At(event.node);
  if (event.kind == Kind::kRead) return monitor_.ReadFaultyFrame(at, SocketOf(event), cause);
  monitor_.WroteFaultyFrame(at, SocketOf(event), cause);
}

bool MqttTraceJudge::OpensUntappedClient(const TraceEvent& event) const {
  if (event.kind != Kind::kWrite || !event.initiator || SocketOf(event) >= ends_.size()) {
    return false;
  }
  const End& end = ends_[SocketOf(event)];
  return end.carries_bytes() && !end.tapped && end.first_packet == End::FirstPacket::kAwaited;
}

void MqttTraceJudge::OnBytes(const TraceEvent& event) {
  const uint32_t socket = SocketOf(event);
  if (socket >= ends_.size()) return;
  End& end = ends_[socket];
  if (!end.carries_bytes()) {
    if (end.stage != End::Stage::kFinished || event.kind != Kind::kRead) return;
    return monitor_.ReadAfterFinishing(At(event.node), event.bytes.size());
  }
  if (end.tapped && event.kind == Kind::kWrite) return OnTappedWrite(event, end);
  if (end.tapped) {
    if (!event.initiator) monitor_.SawSignOfLife(At(event.node), socket);
    return;
  }
  if (end.first_packet != End::FirstPacket::kPast) return OnFirstBytes(event, end);
  PassBytes(event);
}

void MqttTraceJudge::OnFirstBytes(const TraceEvent& event, End& end) {
  const bool from_client = event.initiator == (event.kind == Kind::kWrite);
  if (end.first_packet == End::FirstPacket::kAwaited && from_client && !event.bytes.empty()) {
    end.first_packet = End::FirstPacket::kBegun;
    if (const std::string_view name = TransportOf(event.bytes); !name.empty())
      GiveUpOn(event, name);
  }
  PassBytes(event);
  NoteOpening(event, end);
}

void MqttTraceJudge::NoteOpening(const TraceEvent& event, End& end) {
  const Opening opening = monitor_.OpeningOf(SocketOf(event));
  if (opening != Opening::kUnfinished) end.first_packet = End::FirstPacket::kPast;
  if (opening == Opening::kMqtt31) {
    environment_->NotJudged(event.node, "not judged: a connection in MQTT 3.1");
  }
}

[[gnu::always_inline]] inline void MqttTraceJudge::PassBytes(const TraceEvent& event) {
  const uint32_t socket = SocketOf(event);
  const Moment at = At(event.node);
  if (event.kind == Kind::kRead) return monitor_.Read(at, socket, event.bytes);
  if (!event.bytes.empty()) monitor_.Wrote(at, socket, event.bytes);
  if (event.value > 0) monitor_.WriteBlocked(at, socket);
}

void MqttTraceJudge::OnTappedWrite(const TraceEvent& event, End& end) {
  const bool was_blocked = std::exchange(end.blocked, event.value > 0);
  if (end.blocked) return monitor_.WriteBlocked(At(event.node), SocketOf(event));
  if (was_blocked) monitor_.WriteResumed(At(event.node), SocketOf(event));
}

void MqttTraceJudge::OnTapEvent(const TraceEvent& event) {
  const uint32_t socket = SocketOf(event);
  if (socket >= ends_.size()) return;
  End& end = ends_[socket];
  end.tapped = true;
  if (!end.carries_bytes()) return;
  const Moment at = At(event.node);
  if (event.kind == Kind::kPlainRead) monitor_.Read(at, socket, event.bytes);
  if (event.kind == Kind::kPlainEnd) OnBroken(event, end);
  if (event.kind == Kind::kPlainWrite) {
    monitor_.Wrote(at, socket, event.bytes);
    if (end.blocked) monitor_.WriteBlocked(at, socket);
  }
  if (end.first_packet != End::FirstPacket::kPast) NoteOpening(event, end);
}

// The monitor still gets the bytes. Finding no MQTT in them, it allows for whatever a broker may
// have been told, and goes on judging its other connections. A client has no others.
void MqttTraceJudge::GiveUpOn(const TraceEvent& event, std::string_view transport) {
  parties_[event.node].unreadable |= event.initiator;
  any_unreadable_ = true;
  environment_->NotJudged(
      event.node,
      std::string("not judged: a connection in ").append(transport).append(" has no tap"));
}

void MqttTraceJudge::OnSocketEvent(const TraceEvent& event) {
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
    monitor_.Opened(at, socket, event.initiator ? 0 : ListenerOf(event.node, end.port));
  } else if (event.kind == Kind::kConnectFailed) {
    end.unreachable = true;
  } else if (event.kind == Kind::kBroken) {
    if (end.stage == Stage::kOpen) OnBroken(event, end);
  } else if (event.kind == Kind::kSendAdvanced) {
    monitor_.SawSignOfLife(at, socket);
  } else if (event.kind == Kind::kDiscard) {
    monitor_.OutputDiscarded(at, socket, event.value);
  } else if (event.kind == Kind::kLostSight) {
    OnLostSight(event, end);
  } else {
    OnEnding(event, end);
  }
}

void MqttTraceJudge::OnBroken(const TraceEvent& event, End& end) {
  end.stage = End::Stage::kBroken;
  monitor_.MetEnd(At(event.node), SocketOf(event));
}

// The node may already be on its next connection, so this one ends here for the monitor.
void MqttTraceJudge::OnLostSight(const TraceEvent& event, End& end) {
  if (end.carries_bytes()) {
    const Moment at = At(event.node);
    monitor_.Stalled(at, Duration::zero());
    monitor_.LostSight(at, SocketOf(event));
  }
  OnEnding(Like(event, Kind::kClose), end);
}

void MqttTraceJudge::OnEnding(const TraceEvent& event, End& end) {
  using Stage = End::Stage;
  if (end.stage == Stage::kUnjudged) return;
  const bool was_open = end.carries_bytes();
  const bool closes = event.kind == Kind::kClose;
  const Stage last = std::exchange(end.stage, closes ? Stage::kUnjudged : Stage::kFinished);
  const Moment at = At(event.node);
  if (!was_open) {
    // The wait for the next attempt counts from here, since a stalled node learns of a failure
    // late.
    if (!environment_->IsUp(event.node)) return;
    if (last == Stage::kConnecting && !end.unreachable) monitor_.AttemptAbandoned(at);
    return monitor_.AttemptFailed(at);
  }
  if (std::exchange(parties_[event.node].lost_input, false)) monitor_.InputLost(at);
  const ClosedBy by = last == Stage::kOpen ? ClosedBy::kParty : ClosedBy::kPeerOrNetwork;
  if (closes) return monitor_.Closed(at, SocketOf(event), by);
  monitor_.FinishedWriting(at, SocketOf(event), by);
}

void MqttTraceJudge::OnNodeEvent(const TraceEvent& event) {
  if (!Judges(event.node)) return;
  const Moment at = At(event.node);
  if (event.kind == Kind::kBoot) return monitor_.Started(at);
  if (event.kind == Kind::kCrash) return monitor_.Crashed(at);
  if (event.kind == Kind::kHeldUp) {
    // A whole attempt to connect may have gone unseen.
    if (IsClient(event.node) && !monitor_.StatusOf(event.node).connected) monitor_.LookupFailed(at);
    return monitor_.Stalled(at, Duration::zero());
  }
  if (event.kind == Kind::kStall) {
    const Time end = environment_->ClockAfter(event.node, Duration(event.value));
    return monitor_.Stalled(at, end - at.clock);
  }
  const auto fault = static_cast<Fault>(event.value);
  if (event.kind == Kind::kClockStep || fault == Fault::kWallClockStep) {
    monitor_.ClockStepped(at);
  } else if (fault == Fault::kSlowSync || fault == Fault::kDiskError || fault == Fault::kDiskFull) {
    monitor_.DiskFailed(at);
  } else if (fault == Fault::kLookupFailure) {
    monitor_.LookupFailed(at);
  } else if (fault == hw::kUartOverrun) {
    // What is lost may be of a connection that has closed already, or of one that is still open.
    monitor_.InputLost(at);
    parties_[event.node].lost_input = true;
    monitor_.Stalled(at, std::chrono::seconds(5));  // While it resets its modem.
  }
}

}  // namespace dejanet

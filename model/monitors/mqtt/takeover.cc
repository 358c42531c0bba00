#include "dejanet/model/monitors/mqtt/takeover.h"

#include "dejanet/model/monitors/mqtt/rules.h"
#include "dejanet/model/monitors/mqtt/world.h"

namespace dejanet::shadow {
namespace {

// Whether the broker could have sent DISCONNECT 0x8E, and had no other cause to close. The
// standard describes that packet, but its MUST covers only the close.
bool OwesReason(const Link& broker) {
  const Socket& socket = broker.socket;
  const ProtocolCheck& protocol = socket.protocol;
  return socket.connection.is_mqtt5() && !protocol.gave_error() && !protocol.heard_goodbye() &&
         protocol.duty() != ProtocolCheck::Duty::kViolation && !socket.connection.blocked() &&
         !socket.in.garbled() && !socket.out.garbled() && !broker.party.process.stopped() &&
         !socket.keepalive.MayHaveTimedOut(broker);
}

void ReportSilentClose(const Link& broker) {
  broker.BrokenIf(broker.promises(Promise::kOrderlyTakeover), kTakeoverWithoutReason,
                  "closed the old connection", broker.Peer("of"),
                  " without DISCONNECT 0x8E when a new one took over");
}

}  // namespace

void TakeoverCheck::MoveTo(Phase phase, uint32_t old_socket) {
  DEJANET_CHECK((phase == Phase::kOldOpen) == (old_socket != kNone));
  DEJANET_CHECK(phase != Phase::kOldClosedSilently || phase_ == Phase::kOldOpen);
  phase_ = phase;
  old_socket_ = old_socket;
}

void TakeoverCheck::Displace(const Link& old, bool clean_start) {
  if (old.socket.protocol.accepted()) {
    old.socket.takeover.displaced_ = true;
    MoveTo(Phase::kOldOpen, old.socket_index);
  }
  old.broker().wills.ConnectRead(old, old.socket.will, clean_start);
}

void TakeoverCheck::ConnectRead(const Link& broker, bool may_end_session) {
  if (phase_ == Phase::kOldOpen) {
    broker.broker().wills.ConnectRead(broker, broker.world.sockets[old_socket_].will,
                                      may_end_session);
  } else {
    MoveTo(Phase::kIdle);
  }
}

void TakeoverCheck::ConnectAccepted(const Link& broker, bool session_present) {
  WillCheck& wills = broker.broker().wills;
  if (phase_ == Phase::kOldClosedSilently) ReportSilentClose(broker);
  wills.ConnectAccepted(broker, broker.session.will, session_present);
  if (phase_ == Phase::kOldOpen) {
    Socket& old = broker.world.sockets[old_socket_];
    wills.ConnectAccepted(broker, old.will, session_present);
    old.protocol.TakenOver(broker.now);
    broker.Note(Occasion::kTakeover);
  }
  MoveTo(Phase::kIdle);
}

void TakeoverCheck::SocketClosed(const Link& broker, bool by_choice) {
  broker.NoteIf(by_choice && broker.socket.takeover.displaced_, Occasion::kTakeover);
  const bool silent = by_choice && broker.socket.takeover.displaced_ && OwesReason(broker);
  if (old_socket_ == broker.socket_index) {
    const bool has_successor = broker.session.state.socket() != kNone;
    MoveTo(silent && has_successor ? Phase::kOldClosedSilently : Phase::kIdle);
  } else if (silent) {
    ReportSilentClose(broker);
  }
}

}  // namespace dejanet::shadow

#include "dejanet/model/monitors/mqtt/progress.h"

#include <algorithm>
#include <chrono>
#include <string>
#include <utility>
#include <variant>

#include "dejanet/model/monitors/mqtt/rules.h"
#include "dejanet/model/monitors/mqtt/world.h"

namespace dejanet::shadow {
namespace {

// Fewer hang-ups than this may be chance.
constexpr uint8_t kShortestLoop = 3;
// The same for all of them, once the faults have healed.
constexpr uint8_t kMostLateHangUps = 8;
// A packet this large may not fit a device's buffer.
constexpr uint32_t kLargePacket = 512;
// A connection that is lost sooner may have been made for one report, with a sleep to follow.
constexpr Duration kBriefVisit = std::chrono::seconds(3);
// Longer than the caps that client libraries put on their backoff, which reach two minutes.
constexpr Duration kLeastPatience = std::chrono::minutes(3);
// A backoff with no cap may grow by this much from one wait to the next.
constexpr int kSteepestGrowth = 3;

bool IsTimed(const Context& client) { return !client.promises(Promise::kBackoff); }

// Whether the wire shows something else that may have made the client close.
bool HadCauseToClose(const Link& client) {
  const Socket& socket = client.socket;
  return socket.protocol.wronged() || socket.protocol.heard_goodbye() || socket.in.garbled() ||
         socket.connection.blocked() || socket.quota.peer_may_have_overrun() || !client.steady();
}

}  // namespace

void ProgressCheck::AttemptStarted(const Context& client) {
  expected_back_ |= client.party.orders.to_stay();
  if (away_since_ == kNever) return;
  longest_absence_ = std::max(longest_absence_, client.now - std::exchange(away_since_, kNever));
}

void ProgressCheck::AttemptEnded(const Context& client) {
  has_past_ = true;
  if (IsTimed(client)) away_since_ = std::min(away_since_, client.now);
}

// The client may take a refusal as final.
void ProgressCheck::ConnackRead(const Context& client, bool accepted) {
  expected_back_ = false;
  away_since_ = kNever;
  if (accepted && IsTimed(client)) connected_at_ = client.now;
}

// Comes before the other families see the packet. What follows a packet that is still unanswered
// may have been read with it, and never looked at.
void ProgressCheck::PacketRead(const Link& client, const mqtt::Decoded& decoded) {
  if (client.socket.receiver.owes_answer()) return;
  latest_ = {TypeOf(decoded.packet)};
  if (const auto* publish = std::get_if<mqtt::Publish>(&decoded.packet)) {
    latest_.id = publish->packet_id;
    if (client.session.receiver.Holds(publish->packet_id)) latest_.trait = "repeated";
  } else if (const auto* pubrel = std::get_if<mqtt::Pubrel>(&decoded.packet)) {
    latest_.id = pubrel->packet_id;
    if (!client.session.receiver.Holds(pubrel->packet_id)) latest_.trait = "repeated";
  }
  if (decoded.size >= kLargePacket) latest_.trait = "large";
}

void ProgressCheck::ConnectionEnded(const Link& client, bool by_choice) {
  AttemptEnded(client);
  const Socket& socket = client.socket;
  if (socket.protocol.wronged() || socket.protocol.dismissed()) Excuse();
  if (!client.established()) return;
  const bool lost = !by_choice || socket.keepalive.awaits_pingresp();
  const bool lasting = client.Overdue(std::exchange(connected_at_, kNever), kBriefVisit);
  expected_back_ = lost && !socket.protocol.said_goodbye() && !socket.protocol.dismissed() &&
                   !socket.protocol.wronged() && (lasting || client.party.orders.to_stay());
  if (by_choice) CountHangUp(client);
}

void ProgressCheck::CountHangUp(const Link& client) {
  const Socket& socket = client.socket;
  const bool to_stay = client.party.orders.to_stay();
  const bool leaves = socket.protocol.said_goodbye() && !socket.protocol.gave_error() && !to_stay;
  if (healed_ && to_stay && !HadCauseToClose(client) && !socket.keepalive.awaits_pingresp() &&
      ++late_hang_ups_ == kMostLateHangUps) {
    fatal_ = latest_;
    ReportLoop(client);
  }
  if (!socket.receiver.owes_answer() || leaves || client.party.process.stopped() ||
      client.party.promise.acknowledges_by_hand) {
    hang_ups_ = 0;
  } else if (!HadCauseToClose(client)) {
    fatal_ = latest_;
    if (hang_ups_ < kShortestLoop) ++hang_ups_;
  }
}

void ProgressCheck::StartAfresh() {
  expected_back_ = false;
  away_since_ = kNever;
}

void ProgressCheck::ProcessEnded() {
  StartAfresh();
  has_past_ = true;
}

void ProgressCheck::JudgeSettled(const Context& client) const {
  bool present = false;
  for (const uint32_t index : client.party.sockets) {
    const Socket& socket = client.world.sockets[index];
    if (socket.connection.broken()) continue;
    const bool stays =
        !socket.receiver.owes_answer() || client.Overdue(connected_at_, kLeastPatience);
    if (socket.connection.connected() && stays) return;
    present = true;
  }
  if (hang_ups_ == kShortestLoop) {
    ReportLoop(client);
  } else if (!present) {
    JudgeAbsence(client);
  }
}

void ProgressCheck::ReportLoop(const Context& client) const {
  const std::string type(NameOf(fatal_.type));
  const std::string trait = fatal_.trait;
  const std::string variant = trait.empty() ? type : trait + "-" + type;
  const std::string packet = (trait.empty() ? type : "the " + trait + " " + type) +
                             (fatal_.id == 0 ? "" : " " + std::to_string(fatal_.id));
  client.Broken(kReconnectLoop.Because(variant), "closes one connection after another ",
                fatal_.id == 0 ? "once it has read " + packet : "with " + packet + " unanswered");
}

void ProgressCheck::JudgeAbsence(const Context& client) const {
  const Duration patience = std::max(kLeastPatience, longest_absence_ * kSteepestGrowth);
  if (!expected_back_ || !client.Overdue(away_since_, patience)) return;
  client.Broken(kNeverReconnects, "lost its connection, and has not tried to connect for ",
                client.now - away_since_);
}

void ProgressCheck::Encode(StateEncoder& out) const {
  out.Add(connected_at_, away_since_, longest_absence_, hang_ups_, late_hang_ups_, healed_,
          expected_back_, has_past_);
}

}  // namespace dejanet::shadow

#include "dejanet/model/monitors/mqtt/progress.h"

#include <algorithm>
#include <chrono>
#include <utility>

#include "dejanet/model/monitors/mqtt/rules.h"
#include "dejanet/model/monitors/mqtt/world.h"

namespace dejanet::shadow {
namespace {

// Fewer hang-ups than this may be chance.
constexpr uint8_t kShortestLoop = 3;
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
  return socket.protocol.duty() == ProtocolCheck::Duty::kViolation ||
         socket.protocol.heard_goodbye() || socket.in.garbled() || socket.connection.blocked() ||
         socket.quota.peer_may_have_overrun() || !client.steady();
}

}  // namespace

void ProgressCheck::AttemptStarted(const Context& client) {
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

void ProgressCheck::ConnectionEnded(const Link& client, bool by_choice) {
  AttemptEnded(client);
  if (!client.established()) return;
  const Socket& socket = client.socket;
  const bool lost = !by_choice || socket.keepalive.awaits_pingresp();
  expected_back_ = lost && !socket.protocol.said_goodbye() && !socket.protocol.dismissed() &&
                   client.Overdue(std::exchange(connected_at_, kNever), kBriefVisit);
  if (by_choice) CountHangUp(client);
}

void ProgressCheck::CountHangUp(const Link& client) {
  const Socket& socket = client.socket;
  const bool leaves = socket.protocol.said_goodbye() && !socket.protocol.gave_error();
  if (!socket.receiver.owes_answer() || leaves || client.party.process.stopped() ||
      client.party.promise.acknowledges_by_hand) {
    hang_ups_ = 0;
  } else if (!HadCauseToClose(client)) {
    unanswered_ = socket.receiver.question();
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
    if (socket.connection.connected() && !socket.receiver.owes_answer()) return;
    present = true;
  }
  if (hang_ups_ == kShortestLoop) {
    client.Broken(kReconnectLoop, "closes one connection after another with ",
                  NameOf(unanswered_.type), " ", unanswered_.id, " unanswered");
  } else if (!present) {
    JudgeAbsence(client);
  }
}

void ProgressCheck::JudgeAbsence(const Context& client) const {
  const Duration patience = std::max(kLeastPatience, longest_absence_ * kSteepestGrowth);
  if (!expected_back_ || !client.Overdue(away_since_, patience)) return;
  client.Broken(kNeverReconnects, "lost its connection, and has not tried to connect for ",
                client.now - away_since_);
}

void ProgressCheck::Encode(StateEncoder& out) const {
  out.Add(connected_at_, away_since_, longest_absence_, hang_ups_, expected_back_, has_past_);
}

}  // namespace dejanet::shadow

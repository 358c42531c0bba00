#include <algorithm>
#include <chrono>
#include <utility>

#include "model/monitors/mqtt/checks.h"
#include "model/monitors/mqtt/rules.h"

namespace dejanet::shadow {
namespace {

// A port's clock may tick in milliseconds.
constexpr Duration kTick = std::chrono::milliseconds(1);

Duration AllowedSilence(const Socket& socket) { return socket.keepalive * 3 / 2; }

void JudgeClient(const Link& link) {
  Socket& socket = link.socket;
  const Duration timeout = link.party.promise.ping_timeout;
  if (link.Overdue(socket.pinged, timeout)) {
    link.Broken(kDeadLinkUnnoticed, "kept a connection that was silent for ",
                link.now - std::exchange(socket.pinged, kNever),
                " after its PINGREQ, against a timeout of ", timeout);
  }
  // Another make may wait for the answer to one PINGREQ before it sends the next.
  if (socket.pings_due > 0) socket.active = std::max(socket.active, link.now - socket.keepalive);
  // dejanet's clock runs on through a stall, so a ping that fell due in one goes out at its end.
  const Time due = std::max(After(socket.active, socket.keepalive), link.party.awake_by);
  if (link.Overdue(socket.active, socket.keepalive) ||
      (link.party.strict() && link.now > After(due, link.party.tolerance()))) {
    link.Broken(kPingLate, "sent nothing for ", link.now - std::exchange(socket.active, link.now),
                " with a keepalive of ", socket.keepalive);
  }
}

}  // namespace

void JudgeSilence(const Scene& scene, uint32_t socket) {
  Socket& open = scene.world.sockets[socket];
  if (open.untimed || scene.party.stopped) return;
  if (scene.Hindered(socket)) {
    open.active = scene.now;
    if (open.duty_since != kNever) open.duty_since = scene.now;
    return;
  }
  JudgeDutyToClose(scene, socket);
  if (open.phase != Socket::kConnected || open.keepalive == Duration::zero() ||
      open.duty != Socket::kNoDuty || open.heard_goodbye || open.in.garbled()) {
    return;
  }
  const Link link = LinkOf(scene, socket);
  if (!scene.party.is_broker()) return JudgeClient(link);
  if (!scene.Overdue(open.active, AllowedSilence(open))) return;
  scene.Broken(kKeepaliveNotEnforced, "kept the connection", link.Peer("of"), " open through ",
               scene.now - std::exchange(open.active, scene.now),
               " of silence with a keepalive of ", open.keepalive);
}

bool MayHaveTimedOut(const Scene& broker, const Socket& socket) {
  if (socket.keepalive == Duration::zero()) return false;
  const Duration early = broker.party.strict() ? kTick : broker.party.promise.slack;
  return socket.may_have_timed_out || socket.untimed ||
         broker.now - socket.heard >= AllowedSilence(socket) - early;
}

// The standard lets any other broker drop an idle client whenever it likes.
void JudgeTimeout(const Link& broker) {
  if (!broker.party.strict() || !broker.established() || MayHaveTimedOut(broker, broker.socket))
    return;
  broker.Broken(kKeepaliveTooEarly, "sent DISCONNECT 0x8D", broker.Peer("to"), " after ",
                broker.now - broker.socket.heard, " of silence with a keepalive of ",
                broker.socket.keepalive);
}

void JudgeClientsClose(const Link& client) {
  const Socket& socket = client.socket;
  const Duration timeout = client.party.promise.ping_timeout;
  const Duration silence = client.now - socket.heard;
  if (!client.party.strict() || timeout == kForever || client.party.stopped ||
      !client.established() || socket.duty != Socket::kNoDuty || socket.heard_goodbye ||
      socket.blocked || socket.untimed || socket.in.mid_packet() ||
      socket.most_received > socket.own_window ||
      (socket.keepalive != Duration::zero() && silence >= timeout - kTick)) {
    return;
  }
  client.Broken(kNeedlessDisconnect, "closed a healthy connection ", silence,
                " after it last heard from the broker, with a keepalive of ", socket.keepalive);
}

}  // namespace dejanet::shadow

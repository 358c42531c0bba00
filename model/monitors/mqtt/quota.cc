#include <algorithm>

#include "model/monitors/mqtt/checks.h"
#include "model/monitors/mqtt/rules.h"

namespace dejanet::shadow {
namespace {

// A backlog is noticed if it starts within this many entries of a ledger's front.
constexpr size_t kBacklogGlance = 4;

uint32_t ReceiveMaximum(mqtt::Properties properties) {
  return properties.Number(mqtt::PropertyId::kReceiveMaximum).value_or(kLargestWindow);
}

uint32_t ConfiguredWindow(const Party& party) {
  const uint32_t window = party.promise.window.max_inflight_messages;
  return window == 0 ? kLargestWindow : std::min(window, kLargestWindow);
}

bool Starved(const Link& link) {
  const Socket& socket = link.socket;
  if (link.session.outbox.most_messages() == 0 ||
      (!link.party.strict() && !link.session.had_expiring) || link.party.stopped ||
      socket.duty != Socket::kNoDuty || socket.heard_goodbye || !link.established() ||
      socket.may_hold_input() || socket.out.mid_packet() || socket.in.garbled() ||
      !SurelyHasRoom(link)) {
    return false;
  }
  // Its disk may take any time. What it still holds back once all has settled is a finding.
  if (!link.party.is_broker() && link.party.promise.durability == Durability::kBeforeAcknowledging)
    return false;
  if (link.party.is_broker() && (link.broker().limiter.limits_delivery(socket.listener) ||
                                 link.broker().limiter.may_be_paused(link.socket_index))) {
    return false;
  }
  if (!link.party.strict()) return StalledByExpired(link);
  return link.session.outbox.CountOwed(link.world.messages, kNever, kBacklogGlance) > 0;
}

}  // namespace

void PeerWindowRead(const Link& link, mqtt::Properties properties) {
  link.socket.peer_window = ReceiveMaximum(properties);
  // A client may publish before it has seen the CONNACK, and those bytes may still be queued.
  if (link.socket.quota_used > 0 || link.socket.blocked) link.socket.window_known = false;
}

void OwnWindowWritten(const Link& link, mqtt::Properties properties) {
  if (link.socket.version != mqtt::Version::k5) return;
  link.socket.own_window = ReceiveMaximum(properties);
  if (link.party.strict() && link.socket.window_known &&
      link.socket.own_window != ConfiguredWindow(link.party)) {
    link.Broken(kWindowMisadvertised, "advertised a Receive Maximum of ", link.socket.own_window,
                link.Peer("to"), ", but its window is ", ConfiguredWindow(link.party));
  }
}

void JudgeWindow(const Link& link, const Flight& flight) {
  Socket& socket = link.socket;
  if (socket.version == mqtt::Version::k5) ++socket.quota_used;
  if (!socket.window_known) return;
  if (!link.party.strict()) {
    if (socket.quota_used > int64_t{socket.peer_window}) {
      link.Broken(kWindowOverrun, "sent PUBLISH ", flight.id, link.Peer("to"), ", which makes ",
                  socket.quota_used, " in flight against a Receive Maximum of ",
                  socket.peer_window);
    }
    return;
  }
  const uint32_t used = socket.on_wire - socket.uncertain_on_wire;
  const uint64_t byte_limit = link.party.promise.window.max_inflight_bytes;
  if (used >= SendingWindow(link)) {
    link.Broken(kWindowOverrun, "sent PUBLISH ", flight.id, link.Peer("to"), ", which makes ",
                used + 1, " in flight against a window of ", SendingWindow(link));
  } else if (byte_limit != 0 && socket.bytes_on_wire >= byte_limit) {
    link.Broken(kWindowOverrun, "sent PUBLISH ", flight.id, link.Peer("to"), " with ",
                socket.bytes_on_wire, " in flight against a byte limit of ", byte_limit);
  }
}

void TakeSlot(Socket& socket, Flight& flight) {
  flight.on_wire = true;
  ++socket.on_wire;
  socket.uncertain_on_wire += flight.uncertain;
  socket.bytes_on_wire += flight.uncertain ? 0 : flight.size;
}

void FreeSlot(Socket& socket, Flight& flight) {
  if (!flight.on_wire) return;
  flight.on_wire = false;
  --socket.on_wire;
  socket.uncertain_on_wire -= flight.uncertain;
  socket.bytes_on_wire -= flight.uncertain ? 0 : flight.size;
}

// Any other sender may keep to a window as small as one.
bool SurelyHasRoom(const Link& link) {
  const Socket& socket = link.socket;
  if (socket.on_wire == 0) return true;
  if (!link.party.strict() || socket.on_wire >= SendingWindow(link)) return false;
  // A client may wait for the release of an identifier from before its reboot.
  const auto releases = [](const Flight& flight) { return flight.on_wire && flight.key == 0; };
  if (socket.uncertain_on_wire > 0 && !link.party.is_broker() && link.session.flights.Any(releases))
    return false;
  const uint64_t byte_limit = link.party.promise.window.max_inflight_bytes;
  return byte_limit == 0 || (socket.uncertain_on_wire == 0 && socket.bytes_on_wire < byte_limit);
}

uint32_t SendingWindow(const Link& link) {
  return std::min(ConfiguredWindow(link.party), link.socket.peer_window);
}

void NoteStarvation(const Link& link) {
  Time& since = link.socket.starved_since;
  since = Starved(link) ? std::min(since, link.now) : kNever;
}

void JudgeStarvation(const Link& link) {
  Time& since = link.socket.starved_since;
  if (since == kNever) return;
  if (!link.Overdue(since, Duration::zero()) || !Starved(link)) return;
  ReportOwed(link, kNever);
  since = kNever;
}

void JudgeInboundWindow(const Link& link) {
  const uint32_t window = link.socket.own_window;
  if (!link.party.strict() || link.session.receipts.size() <= window) return;
  uint32_t held = 0;
  link.session.receipts.ForEach([&](const Receipt& receipt) {
    held += receipt.stage == Receipt::kPubrecWritten && !receipt.carried && !receipt.uncertain &&
            !receipt.repeated;
  });
  if (held <= window) return;
  link.Broken(kInboundWindowOverrun, "accepted ", held, " unreleased QoS 2 messages",
              link.Peer("from"), " against its Receive Maximum of ", window);
}

void JudgeRefusal(const Link& link, const mqtt::Disconnect& disconnect) {
  const Socket& socket = link.socket;
  if (disconnect.reason != mqtt::Reason::kReceiveMaximumExceeded || !link.established() ||
      link.session.doubted || socket.most_received > socket.own_window) {
    return;
  }
  link.Broken(kWindowFalseRefusal, "sent DISCONNECT 0x93", link.Peer("to"), " after at most ",
              socket.most_received, " unfinished exchange(s), within its Receive Maximum of ",
              socket.own_window);
}

}  // namespace dejanet::shadow

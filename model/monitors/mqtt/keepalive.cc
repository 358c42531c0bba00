#include "dejanet/model/monitors/mqtt/keepalive.h"

#include <algorithm>
#include <chrono>
#include <utility>

#include "dejanet/model/monitors/mqtt/rules.h"
#include "dejanet/model/monitors/mqtt/world.h"

namespace dejanet::shadow {
namespace {

constexpr Duration kLongSilence = std::chrono::minutes(1);

}  // namespace

bool KeepaliveCheck::MayHaveTimedOut(const Context& broker) const {
  if (interval_ == Duration::zero()) return false;
  const Duration early =
      broker.promises(Promise::kKeepsHealthyConnections) ? kTick : broker.party.promise.slack;
  return may_have_timed_out_ || untimed_ || broker.now - heard_ >= allowed_silence() - early;
}

bool KeepaliveCheck::MayLookIdle(const Context& broker) const {
  const Duration idle =
      interval_ == Duration::zero() ? kLongSilence : std::min(interval_, kLongSilence);
  return untimed_ || MayHaveTimedOut(broker) || broker.now - heard_ >= idle;
}

void KeepaliveCheck::AwaitConnect(const Context& broker) {
  const Duration timeout = broker.party.promise.connect_timeout;
  if (timeout != kForever) connect_due_ = After(broker.now, timeout);
}

void KeepaliveCheck::JudgeConnectTimeout(const Context& broker) {
  if (!broker.Overdue(connect_due_, Duration::zero())) return;
  broker.Broken(kLimitIgnored.Because("connect-timeout"), "kept a connection with no CONNECT open ",
                broker.now - std::exchange(connect_due_, kNever), " beyond its timeout");
}

void KeepaliveCheck::ConnectSeen(Time now, const mqtt::Connect& connect) {
  connect_due_ = kNever;
  interval_ = std::chrono::seconds(connect.keepalive);
  active_ = heard_ = now;
}

void KeepaliveCheck::Accepted(Time now, const mqtt::Connack& connack) {
  active_ = now;
  if (const auto seconds = connack.properties.Number(mqtt::PropertyId::kServerKeepAlive)) {
    interval_ = std::chrono::seconds(*seconds);
  }
}

void KeepaliveCheck::BrokerRead(const Context& broker, bool listening) {
  may_have_timed_out_ = MayHaveTimedOut(broker);
  active_ = broker.now;
  // The standard lets a broker count whole packets only.
  if (listening && broker.promises(Promise::kKeepsHealthyConnections)) heard_ = broker.now;
}

void KeepaliveCheck::SawSignOfLife(const Context& context) {
  if (context.party.is_broker()) active_ = context.now;
  pinged_ = kNever;
}

void KeepaliveCheck::PingreqWritten(const Link& client) {
  if (!client.promises(Promise::kPingsEveryInterval)) pings_unanswered_ = 1;
  // The ping may have been queued before the last bytes were heard, and then starts no timeout.
  if (heard_ == client.now || client.socket.connection.was_blocked()) return;
  pinged_ = std::min(pinged_, client.now);
}

void KeepaliveCheck::JudgeSilence(const Link& link) {
  DEJANET_CHECK(link.socket.connection.connected());
  if (interval_ == Duration::zero() || link.socket.protocol.ending() || link.socket.in.garbled()) {
    return;
  }
  if (!link.party.is_broker()) return JudgeClient(link);
  link.NoteIf(link.now >= After(active_, allowed_silence()), Occasion::kKeepaliveLapsed);
  if (!link.Overdue(active_, allowed_silence())) return;
  link.Broken(kKeepaliveNotEnforced, "kept the connection", link.Peer("of"), " open through ",
              link.now - std::exchange(active_, link.now), " of silence with a keepalive of ",
              interval_);
}

void KeepaliveCheck::JudgeClient(const Link& client) {
  const bool promised = client.party.promise.ping_timeout != kForever;
  // The standard recommends "a reasonable amount of time". Libraries take a keepalive or less.
  const Duration timeout =
      promised ? client.party.promise.ping_timeout : 2 * interval_ + kLongSilence;
  if (client.Overdue(pinged_, timeout)) {
    client.BrokenIf(promised, kDeadLinkUnnoticed, "kept a connection that was silent for ",
                    client.now - std::exchange(pinged_, kNever), " after its PINGREQ, where ",
                    timeout, " is enough");
  }
  // It may wait for the answer to one PINGREQ before it sends the next.
  if (pings_unanswered_ > 0) active_ = std::max(active_, client.now - interval_);
  const Time due_despite_stall =
      std::max(After(active_, interval_), client.party.process.awake_by());
  if (client.Overdue(active_, interval_) ||
      (client.promises(Promise::kPingsEveryInterval) &&
       client.now > After(due_despite_stall, client.party.tolerance()))) {
    client.Broken(kPingLate, "sent nothing for ", client.now - std::exchange(active_, client.now),
                  " with a keepalive of ", interval_);
  }
}

void KeepaliveCheck::JudgePingAnswered(const Link& broker) const {
  if (pings_unanswered_ > 0 && broker.Overdue(active_, Duration::zero())) {
    broker.Broken(kRequestUnanswered.Because("pingreq"), "never answered PINGREQ",
                  broker.Peer("from"), Missing("PINGRESP"));
  }
}

// The standard lets a broker drop an idle client whenever it likes.
void KeepaliveCheck::JudgeTimeout(const Link& broker) const {
  if (!broker.promises(Promise::kKeepsHealthyConnections) || !broker.established() ||
      MayHaveTimedOut(broker)) {
    return;
  }
  broker.Broken(kKeepaliveTooEarly, "sent DISCONNECT 0x8D", broker.Peer("to"), " after ",
                broker.now - heard_, " of silence with a keepalive of ", interval_);
}

void KeepaliveCheck::JudgeClose(const Link& client) const {
  const Socket& socket = client.socket;
  const Duration timeout = client.party.promise.ping_timeout;
  if (!client.promises(Promise::kKeepsHealthyConnections) || timeout == kForever ||
      client.party.process.stopped() || untimed_) {
    return;
  }
  const Duration silence = client.now - heard_;
  const bool healthy = client.established() && !socket.protocol.ending() &&
                       !socket.connection.blocked() && !socket.in.mid_packet() &&
                       !socket.quota.peer_may_have_overrun() &&
                       (interval_ == Duration::zero() || silence < timeout - kTick);
  if (!healthy) return;
  client.Broken(kNeedlessDisconnect.Because("by-client"), "closed a healthy connection ", silence,
                " after it last heard from the broker, with a keepalive of ", interval_);
}

void KeepaliveCheck::Encode(StateEncoder& out, const Party& party) const {
  out.Add(interval_, pings_unanswered_, untimed_, may_have_timed_out_);
  out.Add(Clamped(After(connect_due_, party.tolerance()), out));
  if (interval_ == Duration::zero()) return;
  const auto overdue = [&](Time since, Duration allowed) {
    return Clamped(After(After(since, allowed), party.tolerance()), out);
  };
  const Duration timeout = party.is_broker() ? allowed_silence() : party.promise.ping_timeout;
  out.Add(overdue(active_, party.is_broker() ? timeout : interval_),
          Clamped(After(heard_, timeout), out), overdue(pinged_, timeout));
}

}  // namespace dejanet::shadow

#include "model/monitors/mqtt/world.h"

#include <algorithm>

#include "core/mqtt/describe.h"

namespace dejanet::shadow {
namespace {

// Deadlines are clamped, so that one that has passed encodes alike however long ago that was.

void EncodeKeys(const KeyTable<bool>& keys, StateEncoder& out) {
  out.Add(keys.size());
  for (const uint64_t key : keys.SortedKeys()) out.Add(key);
}

Time Clamped(Time deadline, const StateEncoder& out) {
  return std::max(deadline, out.now() - Duration(1));
}

void EncodeWill(const World& world, uint32_t index, StateEncoder& out) {
  out.Add(index != kNone);
  if (index == kNone) return;
  const Will& will = world.wills[index];
  out.Add(will.message, will.delay, will.lifetime, will.size, Clamped(will.earliest, out),
          Clamped(will.latest, out), will.qos, will.retain, will.origin, will.unsure,
          will.contested);
}

void EncodeSession(const World& world, const Session& session, StateEncoder& out) {
  out.Add(session.key, session.socket + 1, session.doubted, session.flights, session.completions,
          std::max(session.may_expire, out.now()), session.max_packet_size, session.largest_packet,
          session.subscribes, session.early_qos0, session.anonymous, session.subscribes_pipelined);
  out.Add(session.had_stray_acks, session.held, session.shares, session.awaits_retained,
          session.had_expiring, session.silently_displaced, session.displaced + 1, session.user,
          session.longest_expiry, Clamped(session.ends_by, out));
  EncodeWill(world, session.will, out);
  EncodeKeys(*session.open_topics, out);
  session.outbox.Encode(out, world.messages);
  session.inbox->Encode(out, world.messages);
  out.Add(session.receipts.size());
  session.receipts.ForEach([&](const Receipt& receipt) {
    out.Add(receipt.id, receipt.qos, receipt.stage, receipt.carried, receipt.uncertain,
            receipt.repeated, receipt.message != kNone);
    if (receipt.message != kNone) out.Add(world.messages[receipt.message]);
  });
  out.Add(session.subscriptions.size());
  for (const uint64_t key : session.subscriptions.SortedKeys()) {
    const Subscription& subscription = world.subscriptions[*session.subscriptions.Find(key)];
    out.Add(key, subscription.ticket, subscription.request_index, subscription.qos,
            subscription.no_local, subscription.confirmed, subscription.retain_as_published,
            subscription.identifier);
  }
}

void EncodeTimers(const Party& party, const Socket& socket, StateEncoder& out) {
  const auto overdue = [&](Time since, Duration allowed) {
    return Clamped(After(After(since, allowed), party.tolerance()), out);
  };
  out.Add(socket.duty, socket.untimed, socket.may_have_timed_out, socket.keepalive);
  if (socket.duty != Socket::kNoDuty) out.Add(overdue(socket.duty_since, Duration::zero()));
  if (socket.keepalive == Duration::zero()) return;
  const Duration timeout =
      party.is_broker() ? socket.keepalive * 3 / 2 : party.promise.ping_timeout;
  out.Add(overdue(socket.active, party.is_broker() ? timeout : socket.keepalive),
          Clamped(After(socket.heard, timeout), out), overdue(socket.pinged, timeout));
}

void EncodeSocket(const World& world, const Socket& socket, StateEncoder& out) {
  const Party& party = world.parties[socket.party];
  out.Add(socket.party, socket.listener, socket.phase, socket.version, socket.blocked, socket.in,
          socket.out, socket.session == kNone ? 0 : world.sessions[socket.session].key);
  out.Add(socket.clean_start, socket.session_is_new, socket.transient, socket.session_expiry,
          std::max(After(socket.last_read, socket.session_expiry), out.now()));
  out.Add(socket.qos0_read, socket.answers_due, socket.peer_window, socket.window_known,
          socket.quota_used, *socket.early_acks, socket.own_window, socket.most_received);
  out.Add(socket.greeted, socket.accepted, socket.fresh, socket.said_goodbye, socket.gave_reason,
          socket.heard_goodbye, socket.displaced, socket.authenticates, socket.was_blocked,
          socket.pings_due, socket.peer_offer, socket.own_offer,
          std::max(socket.peer_offer_binds, out.now()), *socket.requests, socket.session_is_over,
          socket.longest_expiry, socket.ids_reused);
  EncodeWill(world, socket.will, out);
  EncodeTimers(party, socket, out);
  const Time starved_since = std::max(socket.starved_since, party.calm_since);
  out.Add(std::max(After(starved_since, party.tolerance()), out.now() - Duration(1)));
}

void EncodeBroker(const World& world, const Broker& broker, StateEncoder& out) {
  out.Add(broker.max_session_expiry, broker.wills_set, std::max(broker.routing_until, out.now()),
          broker.blind, broker.limiter, broker.sessions.size());
  out.Add(broker.has_shared, broker.has_unseen_members, broker.has_unseen_sessions,
          broker.retained_topics.size(), broker.wills.size(), broker.shares.size());
  if (broker.wills.size() + broker.retained_topics.size() > 0) {
    out.Add(Clamped(broker.subscribing_until, out));
  }
  for (const auto& [name, index] : broker.retained_topics) {
    const RetainedTopic& topic = world.retained_topics[index];
    out.Add(name, topic.size, topic.unfinished, Clamped(topic.quiet_from, out), topic.qos,
            topic.known, topic.raced, topic.unruly, topic.message != kNone);
    if (topic.message != kNone) out.Add(world.messages[topic.message]);
  }
  for (const uint64_t key : broker.wills.SortedKeys()) out.Add(key, broker.wills.Find(key)->loose);
  for (const uint64_t key : broker.shares.SortedKeys()) {
    const Share& share = *broker.shares.Find(key);
    out.Add(world.messages[share.message], share.binding, share.copies);
  }
  broker.recent.ForEach([&](const Recent& recent) {
    if (recent.until > out.now()) out.Add(recent.key, recent.until);
  });
  out.Add(0);
  for (const uint64_t key : broker.sessions.SortedKeys()) {
    EncodeSession(world, world.sessions[*broker.sessions.Find(key)], out);
  }
}

void EncodePromise(const ClientPromise& promise, StateEncoder& out) {
  const WindowPromise& window = promise.window;
  const BackoffPromise& backoff = promise.backoff;
  out.Add(promise.durability, promise.reports_application_events, promise.acknowledges_by_hand,
          promise.ping_timeout, promise.connect_timeout, promise.slack,
          window.max_inflight_messages, window.max_inflight_bytes, window.max_queued_messages,
          window.max_queued_bytes, backoff.base, backoff.max, backoff.quadratic,
          backoff.jitter_below_percent, backoff.jitter_above_percent);
}

}  // namespace

void World::Encode(StateEncoder& out) const {
  out.Add(parties.size());
  for (const Party& party : parties) {
    out.Add(party.promise.conduct, party.is_broker());
    if (party.promise.conduct == Conduct::kUnjudged) continue;
    EncodePromise(party.promise, out);
    out.Add(party.stopped, party.disturbed,
            Clamped(After(party.calm_since, party.tolerance()), out),
            Clamped(After(party.awake_by, party.tolerance()), out));
    if (party.is_broker()) {
      EncodeBroker(*this, brokers[party.broker], out);
    } else {
      party.backoff.Encode(out, party.promise.slack);
      EncodeSession(*this, sessions[party.session], out);
    }
  }
  for (size_t i = 0; i < sockets.size(); ++i) {
    if (sockets[i].party == kNone) continue;
    out.Add(i + 1);
    EncodeSocket(*this, sockets[i], out);
  }
  out.Add(0);
}

std::string Link::Peer(const char* preposition) const {
  if (!party.is_broker()) return "";
  return std::string(" ") + preposition + " client " + mqtt::Quote(session.client_id);
}

}  // namespace dejanet::shadow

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

void EncodeSession(const World& world, const Session& session, StateEncoder& out) {
  out.Add(session.key, session.socket + 1, session.doubted, session.flights, session.completions,
          std::max(session.may_expire, out.now()), session.max_packet_size, session.largest_packet,
          session.subscribes, session.early_qos0, session.anonymous, session.subscribes_pipelined);
  session.outbox.Encode(out, world.messages);
  session.inbox.Encode(out, world.messages);
  out.Add(session.receipts.size());
  session.receipts.ForEach([&](const Receipt& receipt) {
    out.Add(receipt.id, receipt.qos, receipt.stage, receipt.carried, receipt.uncertain,
            receipt.repeated, receipt.message != kNone);
    if (receipt.message != kNone) out.Add(world.messages[receipt.message]);
  });
  out.Add(session.subscriptions.size());
  for (const uint64_t key : session.subscriptions.SortedKeys()) {
    const Subscription& subscription = world.subscriptions[*session.subscriptions.Find(key)];
    out.Add(key, subscription.request_id, subscription.request_index, subscription.qos,
            subscription.no_local, subscription.leaving, subscription.confirmed);
  }
}

void EncodeSocket(const World& world, const Socket& socket, StateEncoder& out) {
  const Party& party = world.parties[socket.party];
  out.Add(socket.party, socket.listener, socket.phase, socket.version, socket.blocked, socket.in,
          socket.out, socket.session == kNone ? 0 : world.sessions[socket.session].key);
  out.Add(socket.clean_start, socket.session_is_new, socket.transient, socket.session_expiry,
          std::max(After(socket.last_read, socket.session_expiry), out.now()));
  out.Add(socket.qos0_read, socket.answers_due, socket.peer_window, socket.window_known,
          socket.quota_used, *socket.early_acks, socket.own_window, socket.most_received);
  const Time starved_since = std::max(socket.starved_since, party.calm_since);
  out.Add(std::max(After(starved_since, party.promise.slack), out.now() - Duration(1)));
}

void EncodeBroker(const World& world, const Broker& broker, StateEncoder& out) {
  out.Add(broker.max_session_expiry, broker.wills_set, std::max(broker.routing_until, out.now()),
          broker.blind, broker.limiter, broker.sessions.size());
  EncodeKeys(broker.retained_topics, out);
  EncodeKeys(broker.wills, out);
  for (const uint64_t key : broker.sessions.SortedKeys()) {
    EncodeSession(world, world.sessions[*broker.sessions.Find(key)], out);
  }
}

void EncodePromise(const ClientPromise& promise, StateEncoder& out) {
  const WindowPromise& window = promise.window;
  const BackoffPromise& backoff = promise.backoff;
  out.Add(promise.durability, promise.reports_application_events, promise.acknowledges_by_hand,
          promise.slack, window.max_inflight_messages, window.max_inflight_bytes,
          window.max_queued_messages, window.max_queued_bytes, backoff.base, backoff.max,
          backoff.quadratic, backoff.jitter_below_percent, backoff.jitter_above_percent);
}

}  // namespace

void World::Encode(StateEncoder& out) const {
  out.Add(parties.size());
  for (const Party& party : parties) {
    out.Add(party.promise.conduct, party.is_broker());
    if (party.promise.conduct == Conduct::kUnjudged) continue;
    EncodePromise(party.promise, out);
    out.Add(party.stopped, party.clock_stepped, party.disturbed);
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

#include <algorithm>
#include <utility>
#include <vector>

#include "core/mqtt/describe.h"
#include "core/mqtt/topic.h"
#include "model/monitors/mqtt/checks.h"
#include "model/monitors/mqtt/fingerprint.h"
#include "model/monitors/mqtt/rules.h"

namespace dejanet::shadow {
namespace {

using mqtt::Qos;

// What a broker may add to a PUBLISH as it forwards it, and for each subscription identifier.
constexpr uint32_t kForwardingOverhead = 16;
constexpr uint32_t kIdentifierSize = 5;

// The broker's queue for the session is no longer than this.
uint64_t LongestBacklog(const Scene& scene, const Session& session) {
  const Broker& broker = scene.broker();
  return session.outbox.most_messages() + session.flights.size() + session.early_qos0 +
         broker.wills_set + uint64_t{session.subscribes} * broker.retained_topics.size();
}

// Brokers differ in what they count as a queue's bytes, so such a limit may always be reached.
bool QueueMayBeFull(const Scene& scene, const Session& session) {
  const WindowPromise& window = scene.party.promise.window;
  return window.max_queued_bytes != 0 ||
         (window.max_queued_messages != 0 &&
          LongestBacklog(scene, session) >= window.max_queued_messages);
}

// A new subscription may match messages that the broker has read but not yet routed.
void PermitUnrouted(const Link& link) {
  const Broker& broker = link.broker();
  Session& session = link.session;
  MessageTable& messages = link.world.messages;
  session.outbox.WaiveOrder();
  session.early_qos0 = static_cast<uint32_t>(
      std::min<uint64_t>(session.early_qos0 + broker.qos0_read, kManyMessages));
  if (link.now < broker.routing_until) return session.outbox.Allow(Ledger::kAnything);
  if (broker.awaited == 0) return;
  if (messages.places().size() > kManyMessages) return session.outbox.Allow(broker.awaited);
  std::vector<uint64_t> keys;
  for (const Message& message : messages.places()) {
    if (message.awaited && message.scope == link.receiving_scope()) keys.push_back(message.key);
  }
  std::sort(keys.begin(), keys.end());
  for (const uint64_t key : keys) session.outbox.Permit(messages, key, link.receiving_scope());
}

// The broker may apply the change to what it has already queued.
void Unconfirm(Session& session, Subscription& subscription) {
  subscription.confirmed = false;
  session.outbox.Waive();
}

void Request(Session& session, uint32_t index, Subscription& subscription, uint16_t id,
             uint32_t position) {
  if (subscription.request_id == 0) session.requested.Push(index);
  subscription.request_id = id;
  subscription.request_index = position;
}

// Calls `visit(index, position)` for each subscription whose latest request this answers.
void ForEachAnswered(const Link& link, uint16_t id, bool leaving, auto visit) {
  Queue<uint32_t>& requested = link.session.requested;
  requested.EraseIf(requested.size(), [&](uint32_t index) {
    Subscription& subscription = link.world.subscriptions[index];
    if (subscription.request_id != id || subscription.leaving != leaving) return false;
    subscription.request_id = 0;
    visit(index, std::exchange(subscription.request_index, 0));
    return true;
  });
}

void Deliver(const Link& publisher, Session& session, uint32_t message, uint32_t size) {
  const uint32_t copies = std::exchange(session.matches, 0);
  size += kForwardingOverhead + copies * kIdentifierSize;
  Ledger::Terms terms = std::exchange(session.terms, {});
  terms.ordered &= copies == 1;
  terms.binding &=
      size <= session.max_packet_size && session.may_expire > publisher.now && !session.anonymous;
  if (terms.binding) session.largest_packet = std::max(session.largest_packet, size);
  // dejanet reports each message that it drops. Others drop the newest or the oldest in silence.
  const bool overflows = !publisher.party.strict() && QueueMayBeFull(publisher, session);
  // Overlapping subscriptions earn at least one copy, and at most one each (MQTT-3.3.4-2).
  for (uint32_t copy = 0; copy < copies; ++copy) {
    session.outbox.Enter(publisher.world.messages, message, std::exchange(terms, {}));
  }
  if (overflows) session.outbox.Waive();
}

}  // namespace

void SubscribeRead(const Link& broker, const mqtt::Subscribe& subscribe) {
  Session& session = broker.session;
  if (!broker.current()) return Doubt(broker.world, session);
  session.subscribes_pipelined |= !broker.established();
  uint32_t position = 0;
  for (const auto& [filter, options] : subscribe.subscriptions) {
    ++position;
    if (session.subscribes < broker.party.promise.window.max_queued_messages) ++session.subscribes;
    if (mqtt::IsSharedFilter(filter)) {
      session.outbox.Allow(Ledger::kAnything);  // Any member may get any of the group's messages.
      continue;
    }
    const uint64_t key = Fingerprint(filter);
    if (session.subscriptions.Find(key) == nullptr) {
      session.subscriptions[key] = broker.world.subscriptions.Add(
          {std::string(filter), broker.socket.session, 0, 0, options.qos, options.no_local});
      broker.world.filters.Add(broker.party_index, filter, session.subscriptions[key]);
      PermitUnrouted(broker);
    }
    const uint32_t index = session.subscriptions[key];
    Subscription& subscription = broker.world.subscriptions[index];
    if (subscription.qos != options.qos || subscription.no_local != options.no_local) {
      Unconfirm(session, subscription);
    }
    subscription.qos = options.qos;
    subscription.no_local = options.no_local;
    subscription.leaving = false;
    Request(session, index, subscription, subscribe.packet_id, position - 1);
  }
}

void SubackWritten(const Link& broker, const mqtt::Suback& suback) {
  if (!broker.current()) return;
  ForEachAnswered(broker, suback.packet_id, /*leaving=*/false, [&](uint32_t index, uint32_t at) {
    Subscription& subscription = broker.world.subscriptions[index];
    if (at >= suback.reasons.size() || IsFailure(suback.reason(at))) {
      if (subscription.confirmed) Unconfirm(broker.session, subscription);
      return;
    }
    const auto granted = static_cast<Qos>(suback.reason(at));
    if (subscription.confirmed && granted != subscription.qos) broker.session.outbox.Waive();
    subscription.qos = granted;
    subscription.confirmed = true;
  });
}

void UnsubscribeRead(const Link& broker, const mqtt::Unsubscribe& unsubscribe) {
  Session& session = broker.session;
  if (!broker.current()) return Doubt(broker.world, session);
  uint32_t position = 0;
  for (const auto& [filter] : unsubscribe.filters) {
    if (const uint32_t* index = session.subscriptions.Find(Fingerprint(filter))) {
      Subscription& subscription = broker.world.subscriptions[*index];
      Unconfirm(session, subscription);
      subscription.leaving = true;
      Request(session, *index, subscription, unsubscribe.packet_id, position);
    }
    ++position;
  }
}

void UnsubackWritten(const Link& broker, const mqtt::Unsuback& unsuback) {
  if (!broker.current()) return;
  ForEachAnswered(broker, unsuback.packet_id, /*leaving=*/true, [&](uint32_t index, uint32_t at) {
    const bool refused = at < unsuback.reasons.size() && IsFailure(unsuback.reason(at));
    if (!refused) RemoveSubscription(broker, index);
  });
}

void RemoveSubscription(const Scene& broker, uint32_t subscription) {
  const Subscription& gone = broker.world.subscriptions[subscription];
  broker.world.filters.Remove(broker.party_index, gone.filter, subscription);
  broker.world.sessions[gone.session].subscriptions.Erase(Fingerprint(gone.filter));
  broker.world.subscriptions.Free(subscription);
}

void Route(const Link& broker, uint32_t message, const mqtt::Publish& publish, uint32_t size) {
  World& world = broker.world;
  if (publish.retain) broker.broker().retained_topics[Fingerprint(publish.topic)] = true;
  // The standard leaves topics that start with $ to the broker.
  const bool ordinary = !publish.topic.starts_with('$');
  world.matched.clear();
  world.filters.Match(broker.party_index, publish.topic, world.matched);
  for (const uint32_t index : world.matched) {
    const Subscription& subscription = world.subscriptions[index];
    Session& session = world.sessions[subscription.session];
    const bool own = subscription.no_local && &session == &broker.session;
    const bool sure = subscription.confirmed && ordinary && !own;
    ++session.matches;
    session.terms.ordered = sure;
    session.terms.binding |= sure && std::min(publish.qos, subscription.qos) != Qos::kAtMostOnce;
  }
  for (const uint32_t index : world.matched) {
    Session& session = world.sessions[world.subscriptions[index].session];
    if (session.matches == 0) continue;
    // The topic may have come as an alias, and go out in full.
    Deliver(broker, session, message, size + static_cast<uint32_t>(publish.topic.size()));
  }
}

bool MayOriginate(const Link& broker, const mqtt::Publish& publish, uint64_t key) {
  const Broker& shadow = broker.broker();
  if (shadow.blind || publish.topic.starts_with('$') || shadow.wills.Find(key)) return true;
  if (!publish.retain) return false;
  return broker.party.promise.durability != Durability::kNone ||
         shadow.retained_topics.Find(Fingerprint(publish.topic)) != nullptr;
}

void MessageDropped(const Scene& broker, std::string_view client_id, uint64_t key,
                    bool queue_full) {
  const uint32_t* index = broker.broker().sessions.Find(Fingerprint(client_id));
  if (index == nullptr) return;
  Session& session = broker.world.sessions[*index];
  const bool countable = !session.doubted && session.early_qos0 < kManyMessages;
  if (queue_full && countable && broker.party.strict() && !QueueMayBeFull(broker, session)) {
    broker.Broken(kNeedlessDrop, "dropped a message for client ", mqtt::Quote(client_id),
                  " as if its queue were full, but it holds at most ",
                  LongestBacklog(broker, session), " and max_queued_messages is ",
                  broker.party.promise.window.max_queued_messages);
  }
  const bool in_flight = AbandonFlights(session, key);
  // Otherwise its bytes may be queued on a socket, or it may be another copy than the one listed.
  if (!queue_full || in_flight || broker.broker().wills.Find(key) ||
      broker.broker().retained_topics.size() > 0) {
    session.outbox.Excuse(key);
  } else {
    session.outbox.Strike(broker.world.messages, key);
  }
}

}  // namespace dejanet::shadow

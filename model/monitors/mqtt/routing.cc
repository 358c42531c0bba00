#include <algorithm>
#include <utility>
#include <vector>

#include "core/mqtt/describe.h"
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
  // Each subscription may earn a copy of a will.
  const uint64_t wills = broker.wills_set * std::max<uint64_t>(1, session.subscriptions.size());
  return session.outbox.most_messages() + session.flights.size() + session.early_qos0 + wills +
         uint64_t{session.subscribes} * broker.retained_topics.size();
}

// A crash may undo what a durable broker did with a message that it has yet to acknowledge. The
// publisher then repeats it, and it is routed afresh.
bool MayBeRoutedAgain(const Scene& broker, const Session& session, uint64_t key) {
  if (broker.party.promise.durability != Durability::kBeforeAcknowledging) return false;
  const uint32_t entry = session.outbox.Find(key);
  return entry != kNone && broker.world.messages[session.outbox.entries()[entry].message].awaited;
}

// Folds one more matching subscription into the terms of its session's copy.
void AddMatch(Session& session, const Subscription& subscription, const Arrival& arrival) {
  Ledger::Terms& terms = session.terms;
  const bool first = session.matches++ == 0;
  const bool own = subscription.no_local && subscription.session == arrival.publisher;
  // The standard leaves topics that start with $ to the broker.
  const bool sure =
      subscription.confirmed && subscription.group == 0 && !own && !arrival.topic.starts_with('$');
  const Qos qos = std::min(arrival.qos, subscription.qos);
  terms.own =
      (first || terms.own) && own && subscription.settled() && arrival.origin == Origin::kPublish;
  terms.overlapped = !first && (terms.exact || terms.overlapped) && sure && subscription.settled();
  terms.exact = first && sure && subscription.settled();
  terms.ordered = first && sure;
  terms.binding |= sure && qos != Qos::kAtMostOnce;
  terms.origin = arrival.origin;
  terms.qos = std::max(terms.qos, qos);
  terms.retain = arrival.retain && subscription.retain_as_published;
  terms.identifier = subscription.identifier;
}

}  // namespace

// Brokers differ in what they count as a queue's bytes, so such a limit may always be reached.
bool QueueMayBeFull(const Scene& broker, const Session& session) {
  const WindowPromise& window = broker.party.promise.window;
  return window.max_queued_bytes != 0 ||
         (window.max_queued_messages != 0 &&
          LongestBacklog(broker, session) >= window.max_queued_messages);
}

void NoteRouting(const Scene& broker, const Message& message) {
  Queue<Recent>& recent = broker.broker().recent;
  while (!recent.empty() &&
         (recent.front().until <= broker.now || recent.size() >= kManyMessages)) {
    if (recent.front().until > broker.now) broker.broker().routing_until = recent.front().until;
    recent.PopFront();
  }
  recent.Push({message.key, After(broker.now, broker.party.promise.slack), message.topic});
}

void PermitUnrouted(const Link& broker, std::string_view filter) {
  const Broker& shadow = broker.broker();
  Session& session = broker.session;
  MessageTable& messages = broker.world.messages;
  session.outbox.WaiveOrder();
  session.early_qos0 = static_cast<uint32_t>(
      std::min<uint64_t>(session.early_qos0 + shadow.qos0_read, kManyMessages));
  if (broker.now < shadow.routing_until) return session.outbox.Allow(Ledger::kAnything);
  std::vector<uint64_t> keys;
  shadow.recent.ForEach([&](const Recent& recent) {
    if (recent.until > broker.now && recent.topic.MayMatch(filter)) keys.push_back(recent.key);
  });
  if (messages.places().size() > kManyMessages) {
    session.outbox.Allow(shadow.awaited);
  } else if (shadow.awaited > 0) {
    for (const Message& message : messages.places()) {
      if (message.awaited && message.scope == broker.receiving_scope() &&
          message.topic.MayMatch(filter)) {
        keys.push_back(message.key);
      }
    }
  }
  std::sort(keys.begin(), keys.end());
  for (const uint64_t key : keys) session.outbox.Permit(messages, key, broker.receiving_scope());
}

void Deliver(const Scene& broker, Session& session, const Arrival& arrival, Ledger::Terms terms,
             uint32_t copies) {
  // The topic may have come as an alias, and go out in full.
  const uint32_t size = arrival.size + static_cast<uint32_t>(arrival.topic.size()) +
                        kForwardingOverhead + copies * kIdentifierSize;
  terms.binding &=
      size <= session.max_packet_size && session.may_expire > broker.now && !session.anonymous;
  if (terms.binding) session.largest_packet = std::max(session.largest_packet, size);
  // The broker may have ended the session, or hold subscriptions that the shadow does not know.
  if (session.may_expire <= broker.now || session.doubted)
    terms = {.binding = terms.binding, .ordered = terms.ordered, .origin = terms.origin};
  session.had_expiring |= broker.world.messages[arrival.message].expires != kNever;
  // dejanet reports each message that it drops. Others drop the newest or the oldest in silence.
  const bool overflows = !broker.party.strict() && QueueMayBeFull(broker, session);
  session.outbox.Enter(broker.world.messages, arrival.message) = terms;
  // Overlapping subscriptions earn at least one copy, and at most one each (MQTT-3.3.4-2).
  for (uint32_t copy = 1; copy < copies; ++copy) {
    session.outbox.Enter(broker.world.messages, arrival.message);
  }
  if (overflows) session.outbox.Waive();
}

void Route(const Scene& broker, const Arrival& arrival) {
  World& world = broker.world;
  world.matched.clear();
  world.filters.Match(broker.party_index, arrival.topic, world.matched);
  bool shared = false;
  for (const uint32_t index : world.matched) {
    const Subscription& subscription = world.subscriptions[index];
    AddMatch(world.sessions[subscription.session], subscription, arrival);
    shared |= subscription.group != 0;
  }
  if (shared) OpenShare(broker, arrival);
  for (const uint32_t index : world.matched) {
    Session& session = world.sessions[world.subscriptions[index].session];
    if (session.matches == 0) continue;
    Deliver(broker, session, arrival, std::exchange(session.terms, {}),
            std::exchange(session.matches, 0));
  }
}

void MessageDropped(const Scene& broker, std::string_view client_id, uint64_t key,
                    bool queue_full) {
  // It may be a will that the broker has published before it had to.
  if (const WillGroup* wills = broker.broker().wills.Find(key)) {
    for (const uint32_t will : wills->live) broker.world.wills[will].unsure = true;
  }
  if (Share* share = broker.broker().shares.Find(key)) share->binding = false;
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
      broker.broker().retained_topics.size() > 0 || MayBeRoutedAgain(broker, session, key)) {
    session.outbox.Excuse(key);
  } else {
    session.outbox.Strike(broker.world.messages, key);
  }
}

}  // namespace dejanet::shadow

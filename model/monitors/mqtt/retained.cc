#include <algorithm>
#include <string>
#include <utility>

#include "core/mqtt/describe.h"
#include "core/mqtt/topic.h"
#include "model/monitors/mqtt/checks.h"
#include "model/monitors/mqtt/fingerprint.h"
#include "model/monitors/mqtt/rules.h"

namespace dejanet::shadow {
namespace {

using mqtt::Qos;

uint32_t TopicNamed(const Scene& scene, std::string_view name) {
  auto& topics = scene.broker().retained_topics;
  if (const auto known = topics.find(name); known != topics.end()) return known->second;
  return topics[std::string(name)] = scene.world.retained_topics.Add({});
}

void Forget(const Scene& scene, RetainedTopic& topic) {
  if (topic.message != kNone) scene.world.messages.Release(std::exchange(topic.message, kNone));
  topic.known = false;
}

// Another make may store a message a little after it has acknowledged it.
void NoteChange(const Scene& scene, RetainedTopic& topic) {
  if (!scene.party.strict()) topic.quiet_from = After(scene.now, scene.party.promise.slack);
}

// Those who have asked for the topic's message, and not yet got it, may get the next one instead.
void ReopenOffers(const Scene& scene, std::string_view name, const RetainedTopic& topic) {
  World& world = scene.world;
  const uint64_t old = topic.message == kNone ? 0 : world.messages[topic.message].key;
  const bool lazy = !scene.party.strict();
  world.matched.clear();
  world.filters.Match(scene.party_index, name, world.matched);
  for (const uint32_t index : world.matched) {
    Session& session = world.sessions[world.subscriptions[index].session];
    const bool asking = !world.subscriptions[index].settled() ||
                        (lazy && scene.now <= scene.broker().subscribing_until);
    if (!asking && !(lazy && session.awaits_retained && session.outbox.Lists(old))) continue;
    session.open_topics.Change()[Fingerprint(name)] = true;
    session.outbox.Excuse(old);
  }
}

void EnterRetained(const Link& link, const Subscription& subscription, std::string_view name,
                   const RetainedTopic& topic, bool sure) {
  Session& session = link.session;
  Message& message = link.world.messages[topic.message];
  if (message.references > 1 && session.outbox.Lists(message.key)) message.twin = true;
  const Qos qos = std::min(topic.qos, subscription.qos);
  sure &= !name.starts_with('$') && !link.broker().blind;
  session.awaits_retained = true;
  Deliver(link, session, {.topic = name, .message = topic.message, .size = topic.size},
          {.binding = sure && qos != Qos::kAtMostOnce,
           .exact = sure,
           .retain = true,
           .origin = Origin::kRetained,
           .qos = qos,
           .identifier = subscription.identifier},
          /*copies=*/1);
}

}  // namespace

void RetainedRead(const Link& broker, const Arrival& arrival, bool deletes) {
  const uint32_t index = TopicNamed(broker, arrival.topic);
  RetainedTopic& topic = broker.world.retained_topics[index];
  ReopenOffers(broker, arrival.topic, topic);
  Forget(broker, topic);
  topic.raced = topic.unfinished > 0 || broker.now < topic.quiet_from;
  NoteChange(broker, topic);
  if (arrival.qos == Qos::kAtMostOnce) {
    // Nothing will show whether, or when, the broker has stored it.
    topic.raced = true;
    topic.unruly |= broker.Hindered(broker.socket_index);
    return;
  }
  ++topic.unfinished;
  Message& message = broker.world.messages[arrival.message];
  message.retained_topic = index;
  if (deletes) return;
  ++message.references;
  topic.message = arrival.message;
  topic.size = arrival.size;
  topic.qos = arrival.qos;
}

void RetainedConcluded(const Scene& broker, Message& message) {
  RetainedTopic& topic = broker.world.retained_topics[std::exchange(message.retained_topic, kNone)];
  --topic.unfinished;
  NoteChange(broker, topic);
  topic.known = message.accepted && !topic.raced && !topic.unruly;
}

void RetainedWillArmed(const Scene& broker, std::string_view topic) {
  RetainedTopic& shadow = broker.world.retained_topics[TopicNamed(broker, topic)];
  ReopenOffers(broker, topic, shadow);
  Forget(broker, shadow);
  shadow.unruly = true;
}

void DoubtRetained(const Scene& broker) {
  for (const auto& [name, index] : broker.broker().retained_topics) {
    RetainedTopic& topic = broker.world.retained_topics[index];
    Forget(broker, topic);
    topic.raced = true;
    topic.quiet_from = Time::min();
  }
}

void OfferRetained(const Link& broker, const Subscription& subscription, std::string_view filter,
                   bool wanted, bool sure) {
  const auto& topics = broker.broker().retained_topics;
  // "a/#" also matches "a".
  const size_t wildcard = filter.find_first_of("+#");
  const bool literal = wildcard == std::string_view::npos;
  const std::string_view prefix =
      literal ? filter : filter.substr(0, std::max<size_t>(wildcard, 1) - 1);
  for (auto at = topics.lower_bound(prefix);
       at != topics.end() && (literal ? at->first == prefix : at->first.starts_with(prefix));
       ++at) {
    const auto& [name, index] = *at;
    if (!mqtt::Matches(filter, name)) continue;
    const RetainedTopic& topic = broker.world.retained_topics[index];
    if (topic.known && broker.now >= topic.quiet_from) {
      if (wanted && topic.message != kNone) EnterRetained(broker, subscription, name, topic, sure);
    } else if (wanted || subscription.retain_as_published) {
      broker.session.open_topics.Change()[Fingerprint(name)] = true;
    }
  }
}

bool RetainedWritten(const Link& broker, const mqtt::Publish& publish, uint64_t key) {
  Session& session = broker.session;
  if (session.doubted || session.open_topics->Find(Fingerprint(publish.topic)) != nullptr)
    return true;
  if (session.outbox.Lists(key)) return false;
  const bool from_store = broker.party.promise.durability != Durability::kNone &&
                          !broker.broker().retained_topics.contains(publish.topic);
  if (!from_store && !session.outbox.vague() && !publish.dup && broker.current()) {
    broker.Broken(kRetainedUnexpected, "sent a retained message on ", mqtt::Quote(publish.topic),
                  broker.Peer("to"), " that was replaced, deleted, sent already or not asked for");
  }
  return true;
}

}  // namespace dejanet::shadow

#include <algorithm>
#include <chrono>
#include <utility>
#include <vector>

#include "core/mqtt/describe.h"
#include "model/monitors/mqtt/checks.h"
#include "model/monitors/mqtt/fingerprint.h"
#include "model/monitors/mqtt/rules.h"

namespace dejanet::shadow {
namespace {

using mqtt::PropertyId;

// More wills than this with one topic and payload are not told apart.
constexpr size_t kMostAlike = 16;
// A PUBLISH's fixed header, topic length, packet identifier and property length, at most.
constexpr uint32_t kFraming = 13;

WillGroup& GroupOf(const Scene& scene, const Will& will) {
  return *scene.broker().wills.Find(will.message.key);
}

// Between the end of its connection and its publication, at the least.
Duration ShortestWait(const Will& will, const Socket& socket) {
  return std::min(will.delay, socket.session_expiry);
}

// If the broker gave the socket up, it did so no earlier than this.
Time EarliestEnd(const Scene& scene, uint32_t socket) {
  const Socket& open = scene.world.sockets[socket];
  return open.was_blocked || !scene.steady() ? std::min(open.last_read, scene.now) : scene.now;
}

Time EarliestPublication(const Scene& scene, const Will& will) {
  if (will.socket == kNone) return will.earliest;
  const Socket& socket = scene.world.sockets[will.socket];
  const Time due = After(EarliestEnd(scene, will.socket), ShortestWait(will, socket));
  return std::min(will.earliest, due - scene.party.tolerance());
}

// The broker has published the will, no earlier than `since`.
void Publish(const Scene& scene, uint32_t index, Time since) {
  Will& will = scene.world.wills[index];
  // It may have gone to other subscribers than there are now.
  will.unsure |= scene.broker().blind ||
                 (since != kNever &&
                  scene.broker().subscribing_until >= After(since, scene.party.tolerance()));
  if (!will.unsure) {
    Message message = will.message;
    if (will.lifetime != kForever) {
      message.expires = After(std::min(since, scene.now), will.lifetime) - std::chrono::seconds(1);
    }
    MessageTable& messages = scene.world.messages;
    const uint32_t added = messages.Add(message);
    if (!scene.party.strict()) NoteRouting(scene, message);
    Route(scene, {will.topic, added, will.size, will.session, will.qos, will.retain, will.origin});
    messages.Release(added);
  }
  DiscardWill(scene, index);
}

void Abandon(const Scene& scene, uint32_t will) {
  scene.world.wills[will].unsure = true;
  DiscardWill(scene, will);
}

// A PUBLISH shows that one of these wills has been published, though none had to be yet.
void PublishEarly(const Link& link, WillGroup& group, std::string_view topic) {
  std::vector<uint32_t> ripe;
  std::vector<uint32_t> ending;
  for (const uint32_t index : group.live) {
    const Will& will = link.world.wills[index];
    if (link.now < EarliestPublication(link, will)) continue;
    ripe.push_back(index);
    if (will.socket == kNone || will.origin == Origin::kTakeoverWill) ending.push_back(index);
  }
  if (ripe.empty()) {
    link.Broken(kWillTooEarly, "sent a will on ", mqtt::Quote(topic), link.Peer("to"),
                " before its delay of ", link.world.wills[group.live[0]].delay, " had passed");
  }
  // Which one it was does not matter if a displaced connection's is owed anyway.
  const bool owed = ending.size() == 1 && link.world.wills[ending[0]].delay == Duration::zero() &&
                    link.world.sessions[link.world.wills[ending[0]].session].displaced == kNone;
  if (ripe.size() != 1 && !owed) {
    group.loose = true;
    return;
  }
  const uint32_t index = owed ? ending[0] : ripe[0];
  const Will& will = link.world.wills[index];
  if (will.socket != kNone && !will.unsure) {
    MustClose(link, link.world.sockets[will.socket], Socket::kWillSeen);
  }
  Publish(link, index, EarliestPublication(link, will));
}

}  // namespace

void ArmWill(const Link& broker, const mqtt::Will& will) {
  Broker& shadow = broker.broker();
  if (will.retain) RetainedWillArmed(broker, will.topic);
  if (shadow.wills_set < broker.party.promise.window.max_queued_messages) ++shadow.wills_set;
  const uint64_t key = MessageKey(will.topic, will.payload);
  WillGroup& group = shadow.wills[key];
  if (group.live.size() >= kMostAlike) {
    group.loose = true;
    return;
  }
  const auto lifetime = will.properties.Number(PropertyId::kMessageExpiryInterval);
  broker.socket.will = broker.world.wills.Add(
      {.message = {.key = key,
                   .properties = ForwardedProperties(will.properties),
                   .scope = broker.receiving_scope(),
                   .accepted = true,
                   .topic = Excerpt(will.topic),
                   .payload = Excerpt(will.payload)},
       .topic = std::string(will.topic),
       .delay =
           std::chrono::seconds(will.properties.Number(PropertyId::kWillDelayInterval).value_or(0)),
       .lifetime = lifetime ? Duration(std::chrono::seconds(*lifetime)) : kForever,
       .size = static_cast<uint32_t>(kFraming + will.topic.size() + will.payload.size() +
                                     will.properties.bytes().size()),
       .session = broker.socket.session,
       .socket = broker.socket_index,
       .qos = will.qos,
       .retain = will.retain});
  group.live.push_back(broker.socket.will);
}

void DiscardWill(const Scene& broker, uint32_t will) {
  if (will == kNone) return;
  const Will& gone = broker.world.wills[will];
  WillGroup& group = GroupOf(broker, gone);
  group.loose |= gone.unsure;
  std::erase(group.live, will);
  if (gone.socket != kNone) {
    broker.world.sockets[gone.socket].will = kNone;
  } else {
    Session& session = broker.world.sessions[gone.session];
    session.will = kNone;
    broker.broker().delayed_wills.erase({gone.latest, session.key});
  }
  broker.world.wills.Free(will);
}

void ContestWill(const Scene& broker, uint32_t will, bool clean_start) {
  if (will == kNone) return;
  Will& old = broker.world.wills[will];
  // After a second CONNECT, a CONNACK no longer tells what the first one did.
  old.unsure |= old.contested && old.delay != Duration::zero();
  old.contested = true;
  if (old.socket != kNone && old.delay == Duration::zero()) old.origin = Origin::kTakeoverWill;
  if (clean_start) old.earliest = std::min(old.earliest, broker.now - broker.party.tolerance());
}

void SucceedWill(const Scene& broker, uint32_t will, bool session_present) {
  if (will == kNone) return;
  Will& old = broker.world.wills[will];
  if (old.delay == Duration::zero()) return;  // It goes with its socket.
  const Time earliest = EarliestPublication(broker, old);
  if (session_present) {
    old.unsure |= broker.now >= earliest;
    return DiscardWill(broker, will);
  }
  old.origin = Origin::kDelayedWill;
  Publish(broker, will, std::min(earliest, broker.now - broker.party.tolerance()));
}

void WillsSocketClosed(const Link& broker, bool by_choice) {
  const uint32_t index = broker.socket.will;
  Will& will = broker.world.wills[index];
  const Socket& socket = broker.socket;
  // Another make may have found a DISCONNECT in bytes that the codec rejected.
  if (!socket.accepted || broker.party.stopped || (socket.in.garbled() && !broker.party.strict())) {
    return Abandon(broker, index);
  }
  const Time earliest = EarliestPublication(broker, will);
  const Duration longest_wait = std::min(will.delay, socket.longest_expiry);
  if (will.delay != Duration::zero()) will.origin = Origin::kDelayedWill;
  if (longest_wait == Duration::zero()) {
    // A broker may hand even a session that ends with its connection over to a new one.
    will.unsure |= will.contested && will.delay != Duration::zero();
    const bool just_now = broker.party.strict() && !by_choice && broker.current() &&
                          !socket.blocked && socket.duty == Socket::kNoDuty &&
                          !socket.heard_goodbye && !MayHaveTimedOut(broker, socket) &&
                          broker.steady();
    return Publish(broker, index, just_now ? kNever : earliest);
  }
  if (broker.session.will != kNone) Abandon(broker, broker.session.will);
  will.earliest = earliest;
  will.latest = After(After(broker.now, longest_wait), broker.party.tolerance());
  will.socket = broker.socket.will = kNone;
  broker.session.will = index;
  broker.broker().delayed_wills.emplace(will.latest, broker.session.key);
}

void PublishDueWills(const Scene& broker) {
  auto& delayed = broker.broker().delayed_wills;
  while (!delayed.empty() && delayed.begin()->first < broker.now && broker.steady()) {
    const uint32_t session = *broker.broker().sessions.Find(delayed.begin()->second);
    const uint32_t index = broker.world.sessions[session].will;
    Will& will = broker.world.wills[index];
    will.unsure |= will.contested;
    Publish(broker, index, will.earliest);
  }
}

void LoseTrackOfWills(const Scene& broker, bool only_delayed) {
  KeyTable<WillGroup>& wills = broker.broker().wills;
  for (const uint64_t key : wills.SortedKeys()) {
    // Its store may not have heard that a will was discarded or published.
    wills.Find(key)->loose |= !only_delayed;
    for (const uint32_t will : std::vector(wills.Find(key)->live)) {
      if (!only_delayed || broker.world.wills[will].delay != Duration::zero())
        Abandon(broker, will);
    }
  }
}

bool WillWritten(const Link& broker, const mqtt::Publish& publish, uint64_t key) {
  WillGroup* group = broker.broker().wills.Find(key);
  if (group == nullptr) return false;
  Ledger& outbox = broker.session.outbox;
  const uint32_t entry = outbox.Find(key);
  // It may be an old copy: resent, retained, or for a session whose past is not known.
  const bool may_be_old = publish.dup || publish.retain || outbox.vague() || !broker.current();
  if (!group->loose && entry == kNone && !may_be_old) {
    if (group->live.empty()) {
      broker.Broken(kWillUnwarranted, "sent a will on ", mqtt::Quote(publish.topic),
                    broker.Peer("to"), " that had been discarded, or sent already");
      group->loose = true;
    } else {
      PublishEarly(broker, *group, publish.topic);
    }
    if (!group->loose) return false;
  } else if (!group->loose && entry != kNone &&
             Ledger::IsOwed(broker.world.messages, outbox[entry], kNever)) {
    return false;
  }
  for (const uint32_t will : group->live) broker.world.wills[will].unsure = true;
  return group->loose || entry == kNone || !group->live.empty();
}

}  // namespace dejanet::shadow

#include <cstdint>

#include "model/monitors/mqtt/checks.h"
#include "model/monitors/mqtt/rules.h"

namespace dejanet::shadow {

// Judged only in the plain case: one group, whose members are all connected and match no other way.
void OpenShare(const Scene& broker, const Arrival& arrival) {
  World& world = broker.world;
  Broker& shadow = broker.broker();
  shadow.has_shared = true;
  const Message& message = world.messages[arrival.message];
  if (shadow.shares.size() >= kManyMessages) ForgetShares(broker);
  if (message.twin || shadow.blind || arrival.origin != Origin::kPublish ||
      arrival.topic.starts_with('$'))
    return;
  uint64_t group = 0;
  bool binding = arrival.qos != mqtt::Qos::kAtMostOnce;
  for (const uint32_t index : world.matched) {
    const Subscription& subscription = world.subscriptions[index];
    const Session& session = world.sessions[subscription.session];
    if (subscription.group == 0 && !session.shares) continue;
    const bool connected =
        session.socket != kNone && world.sockets[session.socket].phase == Socket::kConnected;
    if (subscription.group == 0 || (group != 0 && group != subscription.group) ||
        !subscription.settled() || !connected || session.doubted) {
      return;
    }
    group = subscription.group;
    binding &= subscription.qos != mqtt::Qos::kAtMostOnce &&
               session.max_packet_size == mqtt::kMaxPacketSize &&
               (broker.party.strict() || !QueueMayBeFull(broker, session));
  }
  // A session that the shadow has lost track of may be a member too.
  if (shadow.has_unseen_members) return;
  ++world.messages[arrival.message].references;
  shadow.shares[message.key] = {.message = arrival.message, .binding = binding};
}

void ShareWritten(const Link& broker, uint64_t key) {
  Share* share = broker.broker().shares.Find(key);
  // A second copy is judged later, for the first one's connection may be about to close.
  if (share != nullptr && share->copies < 2) ++share->copies;
}

void ForgetShares(const Scene& broker) {
  KeyTable<Share>& shares = broker.broker().shares;
  for (const uint64_t key : shares.SortedKeys())
    broker.world.messages.Release(shares.Find(key)->message);
  shares = {};
}

void JudgeShares(const Scene& broker) {
  const KeyTable<Share>& shares = broker.broker().shares;
  if (shares.size() == 0 || broker.broker().blind) return;
  for (const uint32_t socket : broker.party.sockets) {
    if (broker.world.sockets[socket].session == kNone) continue;
    const Link link = LinkOf(broker, socket);
    const bool busy = broker.Hindered(socket) || link.socket.in.garbled() || !SurelyHasRoom(link);
    if (link.session.shares && busy) return;
  }
  for (const uint64_t key : shares.SortedKeys()) {
    const Share& share = *shares.Find(key);
    const Message& message = broker.world.messages[share.message];
    if (share.copies > 1 && !message.twin && broker.broker().wills.Find(key) == nullptr) {
      broker.Broken(kSharedDuplicate, "sent ", message.Describe(),
                    " to its shared subscription twice");
    }
    if (share.copies > 0 || !share.binding || !message.accepted ||
        !message.live_at(broker.expiry_horizon()))
      continue;
    broker.Broken(kSharedLost, "accepted ", message.Describe(),
                  " but sent it to no member of its shared subscription");
  }
}

}  // namespace dejanet::shadow

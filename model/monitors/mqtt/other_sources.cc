#include "dejanet/model/monitors/mqtt/other_sources.h"

#include <algorithm>
#include <cstddef>
#include <utility>
#include <vector>

#include "dejanet/model/monitors/mqtt/fingerprint.h"
#include "dejanet/model/monitors/mqtt/world.h"

namespace dejanet::shadow {

void OtherSources::RecentKeys::Add(uint64_t key) {
  constexpr size_t kGeneration = 8192;
  if (new_.size() == kGeneration) old_ = std::exchange(new_, {});
  new_[key] = true;
}

void OtherSources::RecentKeys::Remove(uint64_t key) {
  for (KeyTable<bool>* keys : {&new_, &old_}) {
    if (keys->Find(key) != nullptr) keys->Erase(key);
  }
}

void OtherSources::RecentKeys::Encode(StateEncoder& out) const {
  for (const KeyTable<bool>* keys : {&new_, &old_}) {
    out.Add(keys->size());
    keys->ForEach([&](uint64_t key, bool /*present*/) { out.Add(key); });
  }
}

void OtherSources::PublishRead(uint64_t key) {
  if (exist_) messages_.Add(key);
}

void OtherSources::MayHaveArrived(uint64_t key) { messages_.Remove(key); }

bool OtherSources::AccountsFor(const Link& broker, const mqtt::Publish& publish, uint64_t key) {
  if (!exist_ || broker.broker().wills.Knows(key)) return false;
  const uint64_t topic = Fingerprint(publish.topic);
  const uint64_t copy = Combine(key, broker.session.state.key());
  const bool is_first_copy = !copies_.Has(copy);
  copies_.Add(copy);
  if (!topics_.Has(topic) && broker.session.outbox.Lists(key)) return false;
  if (!topics_.Has(topic) && messages_.Has(key)) {
    // TCP may have taken it long before the broker did, and so ahead of the subscription.
    const std::vector<uint32_t>& matches = broker.broker().subscriptions.Match(publish.topic);
    return is_first_copy && !publish.retain && std::ranges::any_of(matches, [&](uint32_t index) {
             return broker.broker().subscriptions[index].session ==
                    broker.socket.connection.session();
           });
  }
  topics_.Add(topic);
  broker.broker().retained.MayBeReplaced(broker, publish.topic);
  // Where it is listed too, its entry must not stay behind.
  broker.session.outbox.Strike(broker.world.messages, key);
  broker.verdicts.Doubt(broker.name, "a message that may have reached it out of sight");
  return true;
}

void OtherSources::Encode(StateEncoder& out) const {
  out.Add(exist_);
  if (exist_) out.Add(messages_, topics_, copies_);
}

}  // namespace dejanet::shadow

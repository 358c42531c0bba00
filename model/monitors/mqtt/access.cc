#include "dejanet/model/monitors/mqtt/access.h"

#include <algorithm>

#include "dejanet/core/base/quote.h"
#include "dejanet/core/mqtt/topic.h"
#include "dejanet/model/monitors/mqtt/fingerprint.h"
#include "dejanet/model/monitors/mqtt/rules.h"
#include "dejanet/model/monitors/mqtt/world.h"

namespace dejanet::shadow {

void AccessCheck::SetPromise(const BrokerPromise& promise) {
  denied_ = promise.denied;
  own_topics_ = promise.own_topics;
  max_keepalive_ = promise.max_keepalive;
}

bool AccessCheck::Restricts(std::string_view topic) const {
  const auto matches = [&](const std::string& filter) { return mqtt::Matches(filter, topic); };
  return std::ranges::any_of(denied_, matches, &Denial::filter) ||
         std::ranges::any_of(own_topics_, matches);
}

bool AccessCheck::Denies(const Link& broker, std::string_view topic) const {
  return std::ranges::any_of(denied_, [&](const Denial& each) {
    return (each.user.empty() || Fingerprint(each.user) == broker.socket.access.user_) &&
           mqtt::Matches(each.filter, topic);
  });
}

void AccessCheck::ConnectRead(const Link& broker, const mqtt::Connect& connect) {
  if (connect.username) broker.socket.access.user_ = Fingerprint(*connect.username);
}

bool AccessCheck::Lift(uint64_t key) {
  Bar* bar = barred_.size() > 0 ? barred_.Find(key) : nullptr;
  if (bar != nullptr) *bar = Bar::kLifted;
  return bar != nullptr;
}

void AccessCheck::PublishRead(const Link& broker, const mqtt::Publish& publish,
                              const Message& message) {
  if (Lift(message.key)) return;
  const ProtocolCheck& protocol = broker.socket.protocol;
  if (protocol.accepted() && (denied_.empty() || !Denies(broker, publish.topic))) return;
  // The broker may hold another just like it.
  if (message.ambiguous || publish.dup || publish.payload.empty()) return;
  if (barred_.size() >= kManyMessages) barred_ = {};
  if (protocol.has_connack()) {
    barred_[message.key] = protocol.accepted() ? Bar::kDenied : Bar::kRefused;
    broker.NoteIf(!protocol.accepted(), Occasion::kPublishBehindRefusedConnect);
  } else if (broker.socket.access.early_->size() < kManyMessages) {
    barred_[message.key] = Bar::kPending;
    broker.socket.access.early_.Mutable().Push(message.key);
  }
}

void AccessCheck::ConnackWritten(const Link& broker, bool accepted) {
  Lazy<Queue<uint64_t>>& early = broker.socket.access.early_;
  early->ForEach([&](uint64_t key) {
    Bar* bar = barred_.Find(key);
    if (bar == nullptr || (*bar != Bar::kPending && *bar != Bar::kPendingButSent)) return;
    if (accepted) return barred_.Erase(key);
    broker.Note(Occasion::kPublishBehindRefusedConnect);
    if (*bar == Bar::kPendingButSent) {
      broker.Broken(kRefusedDataUsed, "refused the CONNECT", broker.Peer("of"),
                    ", but passed on a message that followed it");
    }
    *bar = Bar::kRefused;
  });
  early = {};
}

void AccessCheck::JudgePublish(const Link& broker, const mqtt::Publish& publish, uint64_t key) {
  if (Denies(broker, publish.topic)) {
    broker.Broken(kDenialIgnored, "sent a message on ", QuoteBytes(publish.topic),
                  broker.Peer("to"), ", which is denied that topic");
  }
  Bar* bar = barred_.Find(key);
  // It may be an older one that is just like it.
  if (bar == nullptr || publish.dup || publish.retain || broker.session.outbox.has_allowance() ||
      broker.broker().wills.Knows(key) ||
      broker.broker().unseen.MayPublish(publish.topic, publish.payload)) {
    return;
  }
  if (*bar == Bar::kPending) *bar = Bar::kPendingButSent;
  if (*bar != Bar::kRefused && *bar != Bar::kDenied) return;
  const bool denied = *bar == Bar::kDenied;
  broker.Broken(denied ? kDenialIgnored : kRefusedDataUsed, "sent a message on ",
                QuoteBytes(publish.topic), broker.Peer("to"), " from a client that ",
                denied ? "is denied that topic" : "it had refused");
}

void AccessCheck::Encode(StateEncoder& out) const {
  out.Add(max_keepalive_, denied_.size(), own_topics_.size(), barred_.size());
  for (const std::string& filter : own_topics_) out.Add(filter);
  for (const Denial& each : denied_) out.Add(each.filter, each.user);
  barred_.ForEach([&](uint64_t key, Bar bar) { out.Add(key, bar); });
}

}  // namespace dejanet::shadow

#include "dejanet/model/monitors/mqtt/subscriptions.h"

#include <algorithm>
#include <set>
#include <string>
#include <utility>

#include "dejanet/core/mqtt/topic.h"
#include "dejanet/model/monitors/mqtt/fingerprint.h"
#include "dejanet/model/monitors/mqtt/rules.h"
#include "dejanet/model/monitors/mqtt/world.h"

namespace dejanet::shadow {
namespace {

using mqtt::Qos;

// What topics are matched against.
std::string_view PlainFilter(std::string_view filter) {
  const auto shared = mqtt::SplitSharedFilter(filter);
  return shared ? shared->filter : filter;
}

void NoteChange(const Link& broker) {
  broker.broker().router.SubscriptionsChanging(broker);
  broker.broker().shared.MemberChanged(broker);
}

// The broker may or may not heed a displaced socket's request.
void LoseTrack(const Link& broker) {
  broker.session.state.Doubt(broker, broker.session);
  broker.broker().shared.MayHaveUnseenMembers();
  broker.broker().shared.ForgetExpected(broker);
}

// The broker may apply the change to what it has already queued.
void MayChange(Session& session, Subscription& subscription) {
  subscription.confirmed = false;
  session.outbox.Waive();
}

}  // namespace

uint32_t RequestCheck::Add(uint16_t id, bool unsubscribes, std::string qos) {
  Queue<Request>& requests = requests_.Mutable();
  const uint32_t ticket = requests.empty() ? 1 : requests[requests.size() - 1].ticket + 1;
  requests.Push({.qos = std::move(qos), .ticket = ticket, .id = id, .unsubscribes = unsubscribes});
  return ticket;
}

uint32_t RequestCheck::Answer(const Link& broker, uint16_t id, bool unsubscribes,
                              std::string_view reasons) {
  const uint32_t index = requests_->IndexOf([&](const Request& request) {
    return request.id == id && request.unsubscribes == unsubscribes;
  });
  if (index == kNone) {
    if (broker.may_have_unseen_input() || broker.socket.connection.missed_start()) return kNone;
    broker.Broken(kSubackMismatch, "sent ", unsubscribes ? "UNSUBACK " : "SUBACK ", Id(id),
                  broker.Peer("to"), " with nothing to answer");
    return kNone;
  }
  const Request request = (*requests_)[index];
  requests_.Mutable().Erase(index);
  // An UNSUBACK of MQTT 3.1.1 has no codes.
  if (!unsubscribes || broker.socket.connection.is_mqtt5()) JudgeCodes(broker, request, reasons);
  return request.ticket;
}

void RequestCheck::JudgeCodes(const Link& broker, const Request& request,
                              std::string_view reasons) {
  const std::string& asked = request.qos;
  broker.NoteIf(asked.size() > 1, request.unsubscribes ? Occasion::kUnsubscribedFromSeveral
                                                       : Occasion::kSubscribedToSeveral);
  if (reasons.size() != asked.size()) {
    return broker.Broken(kSubackMismatch.Because("count"), "answered request ", Id(request.id),
                         broker.Peer("from"), " with ", reasons.size(), " code(s) for ",
                         asked.size(), " filter(s)");
  }
  for (size_t i = 0; i < asked.size(); ++i) {
    const auto granted = static_cast<uint8_t>(reasons[i]);
    if (request.unsubscribes) {
      const bool denied = mqtt::Reason{granted} == mqtt::Reason::kNoSubscriptionExisted;
      if (!denied || asked[i] == 0 || !broker.current()) continue;
      return broker.Broken(kSubackMismatch.Because("denies-filter"),
                           "answered 0x11 (no subscription existed)", broker.Peer("to"),
                           " for filter ", i + 1, ", which it had granted");
    }
    if (IsFailure(mqtt::Reason{granted}) || granted <= static_cast<uint8_t>(asked[i])) continue;
    return broker.Broken(kSubackMismatch.Because("qos"), "granted QoS ", granted, broker.Peer("to"),
                         ", which asked for QoS ", static_cast<uint8_t>(asked[i]));
  }
}

void RequestCheck::ReportUnanswered(const Link& broker) const {
  DEJANET_CHECK(!empty());
  const Request& request = requests_->front();
  broker.Broken(kRequestUnanswered.Because(request.unsubscribes ? "unsubscribe" : "subscribe"),
                "never answered ", request.unsubscribes ? "UNSUBSCRIBE " : "SUBSCRIBE ",
                Id(request.id), broker.Peer("from"),
                Missing(request.unsubscribes ? "UNSUBACK " : "SUBACK ", request.id));
}

Subscription& SubscriptionCheck::At(const Context& broker, uint32_t index) {
  return broker.broker().subscriptions.pool_[index];
}

const Subscription* SubscriptionCheck::Find(const Context& broker, uint64_t key) const {
  const uint32_t* index = by_filter_.Find(key);
  return index == nullptr ? nullptr : &At(broker, *index);
}

bool SubscriptionCheck::MayMatchDollarTopic(const Link& broker, std::string_view topic) const {
  // A broker that knows no shared subscriptions takes such a filter as it stands.
  if (left_dollar_filter_ || mqtt::IsSharedFilter(topic)) return true;
  return std::ranges::any_of(broker.broker().subscriptions.Match(topic), [&](uint32_t index) {
    return At(broker, index).session == broker.socket.connection.session();
  });
}

void SubscriptionCheck::Await(const Link& broker, uint32_t index, uint32_t ticket,
                              uint32_t position) {
  Subscription& subscription = At(broker, index);
  if (subscription.ticket == 0) unanswered_.Mutable().Push(index);
  subscription.ticket = ticket;
  subscription.request_index = position;
}

// Calls `visit(index, position)` for each subscription whose latest request this answers.
template <class Visitor>
void SubscriptionCheck::ForEachAnswered(const Link& broker, uint32_t ticket, Visitor visit) {
  Queue<uint32_t>& unanswered = unanswered_.Mutable();
  unanswered.EraseIf(unanswered.size(), [&](uint32_t index) {
    Subscription& subscription = At(broker, index);
    DEJANET_CHECK(subscription.ticket != 0);
    if (subscription.ticket != ticket) return false;
    subscription.ticket = 0;
    visit(index, std::exchange(subscription.request_index, 0));
    return true;
  });
}

uint32_t SubscriptionCheck::Add(const Link& broker, const mqtt::Subscription& request) {
  Broker& own = broker.broker();
  const uint64_t key = Fingerprint(request.filter);
  const bool shared = mqtt::IsSharedFilter(request.filter);
  const uint32_t index = own.subscriptions.pool_.Add({.filter = std::string(request.filter),
                                                      .group = shared ? key : 0,
                                                      .session = broker.socket.connection.session(),
                                                      .qos = request.options.qos,
                                                      .no_local = request.options.no_local});
  by_filter_[key] = index;
  own.subscriptions.filters_.Add(PlainFilter(request.filter), index);
  own.router.PermitUnrouted(broker, PlainFilter(request.filter));
  if (shared) own.shared.Join(broker.session, key);
  return index;
}

void SubscriptionCheck::Remove(const Context& broker, Session& session, uint32_t index) {
  Broker& own = broker.broker();
  const Subscription& gone = At(broker, index);
  DEJANET_CHECK(gone.ticket == 0);
  if (gone.shared()) own.shared.Leave(broker, session, gone.group);
  left_dollar_filter_ |= PlainFilter(gone.filter).starts_with('$');
  own.subscriptions.filters_.Remove(PlainFilter(gone.filter), index);
  by_filter_.Erase(Fingerprint(gone.filter));
  own.subscriptions.pool_.Free(index);
}

// Returns the subscription's index.
uint32_t SubscriptionCheck::Subscribe(const Link& broker, const mqtt::Subscription& request,
                                      uint32_t identifier) {
  Session& session = broker.session;
  const mqtt::SubscriptionOptions& options = request.options;
  const uint32_t* known = by_filter_.Find(Fingerprint(request.filter));
  const bool is_new = known == nullptr;
  const uint32_t index = is_new ? Add(broker, request) : *known;
  Subscription& subscription = At(broker, index);
  const bool surely_old = subscription.confirmed && broker.established();
  if (subscription.qos != options.qos || subscription.no_local != options.no_local) {
    MayChange(session, subscription);
  } else if (subscription.identifier != identifier ||
             subscription.retain_as_published != options.retain_as_published) {
    subscription.confirmed = false;
    session.outbox.WaiveOrder();
  }
  subscription.qos = options.qos;
  subscription.no_local = options.no_local;
  subscription.retain_as_published = options.retain_as_published;
  subscription.identifier = identifier;
  // Only the answer to the latest request is matched to it.
  if (subscription.ticket != 0) session.outbox.WaiveRetained();

  const bool always = options.retain_handling == mqtt::RetainHandling::kSend;
  const bool if_new = options.retain_handling == mqtt::RetainHandling::kSendIfNew;
  const bool plain = !subscription.shared();
  // MQTT 3.1.1 says nothing of shared subscriptions.
  const bool wanted =
      (always || (if_new && !surely_old)) && (plain || !broker.socket.connection.is_mqtt5());
  const bool sure = plain && (always || (is_new && !session.state.doubted()));
  const bool matched = broker.broker().retained.Offer(broker, subscription,
                                                      PlainFilter(request.filter), wanted, sure);
  if (matched && plain && !session.state.doubted()) {
    broker.NoteIf(always, Occasion::kRetainedAlwaysWanted);
    broker.NoteIf(always && surely_old, Occasion::kRetainedWantedAgain);
    broker.NoteIf(if_new, Occasion::kRetainedWantedIfNew);
    broker.NoteIf(!always && !if_new, Occasion::kRetainedUnwanted);
  }
  return index;
}

void SubscriptionCheck::SubscribeRead(const Link& broker, const mqtt::Subscribe& subscribe) {
  std::string qos;
  for (const auto& [filter, options] : subscribe.subscriptions) {
    qos += static_cast<char>(options.qos);
  }
  const uint32_t ticket =
      broker.socket.requests.Add(subscribe.packet_id, /*unsubscribes=*/false, std::move(qos));
  if (!broker.current()) return LoseTrack(broker);
  pipelined_ |= !broker.established();
  const uint32_t identifier =
      subscribe.properties.Number(mqtt::PropertyId::kSubscriptionIdentifier).value_or(0);
  uint32_t position = 0;
  for (mqtt::Subscription item : subscribe.subscriptions) {
    // A broker that takes a bridge's protocol level gives it these two, to keep messages from
    // looping.
    if (broker.socket.in.is_bridge())
      item.options.no_local = item.options.retain_as_published = true;
    broker.session.delivery.FilterSubscribed(broker);
    Await(broker, Subscribe(broker, item, identifier), ticket, position++);
  }
  NoteChange(broker);
}

void SubscriptionCheck::SubackWritten(const Link& broker, const mqtt::Suback& suback) {
  const uint32_t ticket = broker.socket.requests.Answer(broker, suback.packet_id,
                                                        /*unsubscribes=*/false, suback.reasons);
  if (!broker.current()) return;
  NoteChange(broker);
  ForEachAnswered(broker, ticket, [&](uint32_t index, uint32_t at) {
    Subscription& subscription = At(broker, index);
    const bool as_asked =
        at < suback.reasons.size() && static_cast<Qos>(suback.reason(at)) == subscription.qos;
    if (!as_asked) broker.session.outbox.WaiveRetained();
    if (at >= suback.reasons.size() || IsFailure(suback.reason(at))) {
      broker.socket.closing.Excuse();
      if (subscription.confirmed) MayChange(broker.session, subscription);
      return;
    }
    const auto granted = static_cast<Qos>(suback.reason(at));
    if (subscription.confirmed && granted != subscription.qos) broker.session.outbox.Waive();
    subscription.qos = granted;
    subscription.confirmed = !subscription.shared() || broker.socket.connection.is_mqtt5();
  });
}

void SubscriptionCheck::UnsubscribeRead(const Link& broker, const mqtt::Unsubscribe& unsubscribe) {
  std::string held;
  std::set<uint64_t> named;
  for (const auto& [filter] : unsubscribe.filters) {
    const uint64_t key = Fingerprint(filter);
    const Subscription* known = named.insert(key).second ? Find(broker, key) : nullptr;
    held += static_cast<char>(known != nullptr && known->settled() && broker.established());
    broker.NoteIf(Find(broker, key) == nullptr && !broker.session.state.doubted(),
                  Occasion::kUnsubscribedFromUnknown);
  }
  const uint32_t ticket =
      broker.socket.requests.Add(unsubscribe.packet_id, /*unsubscribes=*/true, std::move(held));
  if (!broker.current()) return LoseTrack(broker);
  NoteChange(broker);
  uint32_t position = 0;
  for (const auto& [filter] : unsubscribe.filters) {
    if (const uint32_t* index = by_filter_.Find(Fingerprint(filter))) {
      MayChange(broker.session, At(broker, *index));
      Await(broker, *index, ticket, position);
    }
    ++position;
  }
}

void SubscriptionCheck::UnsubackWritten(const Link& broker, const mqtt::Unsuback& unsuback) {
  const uint32_t ticket = broker.socket.requests.Answer(broker, unsuback.packet_id,
                                                        /*unsubscribes=*/true, unsuback.reasons);
  if (!broker.current()) return;
  NoteChange(broker);
  ForEachAnswered(broker, ticket, [&](uint32_t index, uint32_t at) {
    const bool refused = at < unsuback.reasons.size() && IsFailure(unsuback.reason(at));
    if (!refused) Remove(broker, broker.session, index);
  });
}

void SubscriptionCheck::Detach(const Context& broker) {
  for (; awaits_answer(); unanswered_.Mutable().PopFront()) {
    Subscription& subscription = At(broker, unanswered_->front());
    subscription.ticket = 0;
    subscription.request_index = 0;
  }
}

void SubscriptionCheck::Unconfirm(const Context& broker) {
  by_filter_.ForEach(
      [&](uint64_t /*key*/, uint32_t index) { At(broker, index).confirmed = false; });
}

void SubscriptionCheck::SessionRestarted(const Link& broker) {
  by_filter_.ForEach([&](uint64_t /*key*/, uint32_t index) {
    At(broker, index).confirmed = false;
    if (At(broker, index).ticket == 0) Remove(broker, broker.session, index);
  });
  left_dollar_filter_ = false;
}

void SubscriptionCheck::Clear(const Context& broker, Session& session) {
  by_filter_.ForEach([&](uint64_t /*key*/, uint32_t index) { Remove(broker, session, index); });
}

void SubscriptionCheck::Encode(StateEncoder& out, const SubscriptionTable& table) const {
  out.Add(pipelined_, left_dollar_filter_, by_filter_.size());
  by_filter_.ForEach([&](uint64_t key, uint32_t index) {
    const Subscription& subscription = table[index];
    out.Add(key, subscription.ticket, subscription.request_index, subscription.identifier,
            subscription.qos, subscription.no_local, subscription.retain_as_published,
            subscription.confirmed);
  });
}

}  // namespace dejanet::shadow

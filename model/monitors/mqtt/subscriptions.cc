#include <algorithm>
#include <string>
#include <utility>

#include "core/mqtt/topic.h"
#include "model/monitors/mqtt/checks.h"
#include "model/monitors/mqtt/fingerprint.h"
#include "model/monitors/mqtt/rules.h"

namespace dejanet::shadow {
namespace {

using mqtt::Qos;

// What topics are matched against.
std::string_view PlainFilter(std::string_view filter) {
  const auto shared = mqtt::SplitSharedFilter(filter);
  return shared ? shared->filter : filter;
}

void NoteChange(const Link& link) {
  link.broker().subscribing_until = After(link.now, link.party.promise.slack);
  if (link.session.shares) ForgetShares(link);
}

// The broker may or may not heed a displaced socket's request.
void LoseTrack(const Link& link) {
  Doubt(link.world, link.session);
  link.broker().has_unseen_members = true;
  ForgetShares(link);
}

// The broker may apply the change to what it has already queued.
void Unconfirm(Session& session, Subscription& subscription) {
  subscription.confirmed = false;
  session.outbox.Waive();
}

void Await(Session& session, uint32_t index, Subscription& subscription, uint32_t ticket,
           uint32_t position) {
  if (subscription.ticket == 0) session.requested.Change().Push(index);
  subscription.ticket = ticket;
  subscription.request_index = position;
}

// Calls `visit(index, position)` for each subscription whose latest request this answers.
void ForEachAnswered(const Link& link, uint32_t ticket, auto visit) {
  Queue<uint32_t>& requested = link.session.requested.Change();
  requested.EraseIf(requested.size(), [&](uint32_t index) {
    Subscription& subscription = link.world.subscriptions[index];
    if (subscription.ticket != ticket) return false;
    subscription.ticket = 0;
    visit(index, std::exchange(subscription.request_index, 0));
    return true;
  });
}

uint32_t Enqueue(Socket& socket, Request request) {
  Queue<Request>& requests = socket.requests.Change();
  request.ticket = requests.empty() ? 1 : requests[requests.size() - 1].ticket + 1;
  requests.Push(request);
  return request.ticket;
}

void JudgeCodes(const Link& link, const Request& request, std::string_view reasons) {
  const std::string& asked = request.qos;
  if (reasons.size() != asked.size()) {
    return link.Broken(kSubackMismatch, "answered request ", request.id, link.Peer("from"),
                       " with ", reasons.size(), " code(s) for ", asked.size(), " filter(s)");
  }
  for (size_t i = 0; i < asked.size() && !request.leaving; ++i) {
    const auto granted = static_cast<uint8_t>(reasons[i]);
    if (IsFailure(mqtt::Reason{granted}) || granted <= static_cast<uint8_t>(asked[i])) continue;
    return link.Broken(kSubackMismatch, "granted QoS ", granted, link.Peer("to"),
                       ", which asked for QoS ", static_cast<uint8_t>(asked[i]));
  }
}

// Returns the ticket of the request that this answers, or kNone.
uint32_t TakeRequest(const Link& link, uint16_t id, bool leaving, std::string_view reasons) {
  const char* name = leaving ? "UNSUBACK " : "SUBACK ";
  const uint32_t index = link.socket.requests->IndexOf(
      [&](const Request& request) { return request.id == id && request.leaving == leaving; });
  if (index == kNone) {
    if (link.socket.in.garbled() && !link.party.strict()) return kNone;
    link.Broken(kSubackMismatch, "sent ", name, id, link.Peer("to"), " with nothing to answer");
    return kNone;
  }
  const Request request = (*link.socket.requests)[index];
  link.socket.requests.Change().Erase(index);
  if (!leaving || link.socket.version == mqtt::Version::k5) JudgeCodes(link, request, reasons);
  return request.ticket;
}

uint32_t AddSubscription(const Link& link, const mqtt::Subscription& request) {
  const bool shared = mqtt::IsSharedFilter(request.filter);
  const uint32_t index =
      link.world.subscriptions.Add({.filter = std::string(request.filter),
                                    .session = link.socket.session,
                                    .qos = request.options.qos,
                                    .no_local = request.options.no_local,
                                    .group = shared ? Fingerprint(request.filter) : 0});
  link.session.subscriptions[Fingerprint(request.filter)] = index;
  link.world.filters.Add(link.party_index, PlainFilter(request.filter), index);
  PermitUnrouted(link, PlainFilter(request.filter));
  link.session.shares |= shared;
  // A new member may be dealt what the group has not yet delivered.
  if (shared && (link.broker().has_shared || link.broker().has_unseen_members)) {
    link.session.outbox.Allow(Ledger::kAnything);
  }
  return index;
}

// Returns the subscription's index.
uint32_t Subscribe(const Link& link, const mqtt::Subscription& request, uint32_t identifier) {
  Session& session = link.session;
  const mqtt::SubscriptionOptions& options = request.options;
  const uint32_t* known = session.subscriptions.Find(Fingerprint(request.filter));
  const bool is_new = known == nullptr;
  const uint32_t index = is_new ? AddSubscription(link, request) : *known;
  Subscription& subscription = link.world.subscriptions[index];
  const bool surely_old = subscription.confirmed && link.established();
  if (subscription.qos != options.qos || subscription.no_local != options.no_local) {
    Unconfirm(session, subscription);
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
  const bool plain = subscription.group == 0;
  // MQTT 3.1.1 says nothing of shared subscriptions.
  const bool wanted =
      (always || (if_new && !surely_old)) && (plain || link.socket.version != mqtt::Version::k5);
  OfferRetained(link, subscription, PlainFilter(request.filter), wanted,
                plain && (always || (is_new && !session.doubted)));
  return index;
}

}  // namespace

void SubscribeRead(const Link& broker, const mqtt::Subscribe& subscribe) {
  Session& session = broker.session;
  Request request{.id = subscribe.packet_id};
  for (const auto& [filter, options] : subscribe.subscriptions)
    request.qos += static_cast<char>(options.qos);
  const uint32_t ticket = Enqueue(broker.socket, std::move(request));
  if (!broker.current()) return LoseTrack(broker);
  session.subscribes_pipelined |= !broker.established();
  const uint32_t identifier =
      subscribe.properties.Number(mqtt::PropertyId::kSubscriptionIdentifier).value_or(0);
  uint32_t position = 0;
  for (const mqtt::Subscription& item : subscribe.subscriptions) {
    if (session.subscribes < broker.party.promise.window.max_queued_messages) ++session.subscribes;
    const uint32_t index = Subscribe(broker, item, identifier);
    Await(session, index, broker.world.subscriptions[index], ticket, position++);
  }
  NoteChange(broker);
}

void SubackWritten(const Link& broker, const mqtt::Suback& suback) {
  const uint32_t ticket = TakeRequest(broker, suback.packet_id, /*leaving=*/false, suback.reasons);
  if (!broker.current()) return;
  NoteChange(broker);
  ForEachAnswered(broker, ticket, [&](uint32_t index, uint32_t at) {
    Subscription& subscription = broker.world.subscriptions[index];
    const bool as_asked =
        at < suback.reasons.size() && static_cast<Qos>(suback.reason(at)) == subscription.qos;
    if (!as_asked) broker.session.outbox.WaiveRetained();
    if (at >= suback.reasons.size() || IsFailure(suback.reason(at))) {
      if (subscription.confirmed) Unconfirm(broker.session, subscription);
      return;
    }
    const auto granted = static_cast<Qos>(suback.reason(at));
    if (subscription.confirmed && granted != subscription.qos) broker.session.outbox.Waive();
    subscription.qos = granted;
    subscription.confirmed = subscription.group == 0 || broker.socket.version == mqtt::Version::k5;
  });
}

void UnsubscribeRead(const Link& broker, const mqtt::Unsubscribe& unsubscribe) {
  Session& session = broker.session;
  Request request{.id = unsubscribe.packet_id, .leaving = true};
  for ([[maybe_unused]] const auto& filter : unsubscribe.filters) request.qos += '\0';
  const uint32_t ticket = Enqueue(broker.socket, std::move(request));
  if (!broker.current()) return LoseTrack(broker);
  NoteChange(broker);
  uint32_t position = 0;
  for (const auto& [filter] : unsubscribe.filters) {
    if (const uint32_t* index = session.subscriptions.Find(Fingerprint(filter))) {
      Subscription& subscription = broker.world.subscriptions[*index];
      Unconfirm(session, subscription);
      Await(session, *index, subscription, ticket, position);
    }
    ++position;
  }
}

void UnsubackWritten(const Link& broker, const mqtt::Unsuback& unsuback) {
  const uint32_t ticket =
      TakeRequest(broker, unsuback.packet_id, /*leaving=*/true, unsuback.reasons);
  if (!broker.current()) return;
  NoteChange(broker);
  ForEachAnswered(broker, ticket, [&](uint32_t index, uint32_t at) {
    const bool refused = at < unsuback.reasons.size() && IsFailure(unsuback.reason(at));
    if (!refused) RemoveSubscription(broker, index);
  });
}

void RemoveSubscription(const Scene& broker, uint32_t subscription) {
  const Subscription& gone = broker.world.subscriptions[subscription];
  broker.world.filters.Remove(broker.party_index, PlainFilter(gone.filter), subscription);
  broker.world.sessions[gone.session].subscriptions.Erase(Fingerprint(gone.filter));
  broker.world.subscriptions.Free(subscription);
}

}  // namespace dejanet::shadow

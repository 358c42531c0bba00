#include "dejanet/model/monitors/mqtt/delivery.h"

#include <algorithm>
#include <array>
#include <string>
#include <utility>

#include "dejanet/core/base/quote.h"
#include "dejanet/core/mqtt/describe.h"
#include "dejanet/model/monitors/mqtt/fingerprint.h"
#include "dejanet/model/monitors/mqtt/forwarding.h"
#include "dejanet/model/monitors/mqtt/rules.h"
#include "dejanet/model/monitors/mqtt/world.h"

namespace dejanet::shadow {
namespace {

using mqtt::Qos;
using Entry = Ledger::Entry;

// What a broker may add to a PUBLISH for each subscription identifier.
constexpr uint32_t kIdentifierSize = 5;
// An application's report of a publish does not show its properties.
constexpr uint32_t kUnreportedProperties = 65536;

// Brokers differ in what they count as a queued message's bytes. None adds more than this.
constexpr uint32_t kQueueOverhead = 1024;

// How far into an outbox a stall is looked for.
constexpr uint32_t kStallLookahead = 64;

// In the order of Origin.
constexpr std::array kLossRules = {&kMessageLost, &kWillMissing, &kTakeoverWillMissing,
                                   &kDelayedWillMissing, &kRetainedMissing};
constexpr std::array kLossVerbs = {"accepted but never sent ", "never sent the will, ",
                                   "never sent the will, ", "never sent the will, ",
                                   "never sent the retained "};

// The standard leaves topics that begin with $ to the broker, but not who may get them.
void JudgeDollarTopic(const Link& broker, std::string_view topic) {
  if (!broker.current() || broker.session.state.doubted() ||
      broker.session.subscriptions.MayMatchDollarTopic(broker, topic)) {
    return;
  }
  broker.Broken(kDollarTopicMatched, "sent a message on ", QuoteBytes(topic), broker.Peer("to"),
                ", which has no filter for it that begins with $");
}

// Any other entry may stand for a copy that is still to come, as a shared subscription's does.
bool IsOwedAtQos0(const Ledger& outbox, uint64_t key) {
  return outbox.entries().Any([key](const Ledger::Entry& entry) {
    return entry.key == key && entry.terms.exact && entry.terms.qos == Qos::kAtMostOnce;
  });
}

// Whether the broker may write this PUBLISH with no entry for it in its outbox.
bool Originates(const Link& link, const mqtt::Publish& publish, uint64_t key) {
  Broker& broker = link.broker();
  broker.access.PublishWritten(link, publish, key);
  if (publish.topic.starts_with('$')) JudgeDollarTopic(link, publish.topic);
  if (broker.access.LeavesToBroker(publish.topic)) return true;
  if (broker.unseen.MayPublish(publish.topic, publish.payload)) return true;
  if (broker.others.exist() && broker.others.AccountsFor(link, publish, key)) return true;
  const Session& session = link.session;
  if (publish.qos == Qos::kAtMostOnce && session.qos0.may_repeat() &&
      session.qos0.IsRepeatable(key) && !IsOwedAtQos0(session.outbox, key)) {
    // Or else it is an equal will, published before it had to be.
    broker.wills.MayBePublished(key);
    return true;
  }
  return (!broker.wills.empty() && broker.wills.AccountsFor(link, publish, key)) ||
         (publish.retain && broker.retained.AccountsFor(link, publish, key));
}

// True if the client's outbox has nothing to say about the PUBLISH.
bool MayPrecedeItsReport(const Link& client, const mqtt::Publish& publish, uint64_t key,
                         bool excused) {
  const Ledger& outbox = client.session.outbox;
  const uint32_t entry = outbox.Find(key);
  const bool listed = entry != kNone;
  // An entry that need not be sent may be of an earlier message just like this one.
  if (!listed || (publish.qos != Qos::kAtMostOnce && !outbox.entries()[entry].terms.binding)) {
    client.party.application.Mutable().PublishWritten(
        client, publish, /*unexplained=*/!listed && !excused && !outbox.has_allowance());
  }
  if (listed && entry <= outbox.FirstBinding())
    client.party.application.Mutable().SendingMoved(client.now);
  return !listed;
}

// A crash may undo what a durable broker did with a message that it has yet to acknowledge. The
// publisher then repeats it, and it is routed afresh.
bool MayBeRoutedAgain(const Context& broker, const Ledger& outbox, uint64_t key) {
  if (broker.party.promise.durability != Durability::kBeforeAcknowledging) return false;
  const uint32_t entry = outbox.Find(key);
  return entry != kNone && broker.world.messages[outbox.entries()[entry].message].awaited;
}

}  // namespace

uint32_t MostQueued(const WindowPromise& window) {
  const uint64_t by_bytes = (window.max_queued_bytes + kQueueOverhead - 1) / kQueueOverhead;
  return std::max(window.max_queued_messages,
                  static_cast<uint32_t>(std::min<uint64_t>(by_bytes, UINT32_MAX)));
}

// The broker's queue for the session is no longer than this.
uint64_t DeliveryCheck::LongestBacklog(const Context& broker, const Session& session) const {
  const Broker& own = broker.broker();
  // Each subscription may earn a copy of a will.
  const uint64_t wills = own.wills.unlisted() * std::max<uint64_t>(1, session.subscriptions.size());
  return session.outbox.most_messages() + own.shared.Backlog(session) +
         session.sender.unfinished() + early_qos0_ + wills +
         uint64_t{subscribes_} * own.retained.topic_count();
}

bool DeliveryCheck::QueueMayBeFull(const Context& broker, const Session& session) const {
  const WindowPromise& window = broker.party.promise.window;
  if (window.max_queued_messages == 0 && window.max_queued_bytes == 0 &&
      !window.drops_beyond_receive_maximum) {
    return false;
  }
  const uint64_t backlog = LongestBacklog(broker, session);
  if (window.drops_beyond_receive_maximum && backlog >= receive_maximum_) return true;
  if (window.max_queued_messages != 0 && backlog >= window.max_queued_messages) return true;
  const uint64_t each = uint64_t{broker.broker().router.largest_message()} + kQueueOverhead;
  return window.max_queued_bytes != 0 && backlog >= window.max_queued_bytes / each;
}

bool DeliveryCheck::StalledByExpired(const Link& broker) const {
  const MessageTable& messages = broker.world.messages;
  const Queue<Entry>& entries = broker.session.outbox.entries();
  bool expired = false;
  for (uint32_t i = 0; expired_waiting_ && i < entries.size() && i < kStallLookahead; ++i) {
    const Entry& entry = entries[i];
    if (Ledger::IsOwed(messages, entry, kNever) && entry.terms.origin == Origin::kPublish &&
        !entry.terms.undercut && !entry.terms.fleeting) {
      return expired;
    }
    expired |= entry.terms.binding && !messages[entry.message].live_at(broker.now);
  }
  return false;
}

void DeliveryCheck::NoteExpired(const Link& link) {
  const Queue<Entry>& entries = link.session.outbox.entries();
  expired_waiting_ = false;
  for (uint32_t i = 0; i < entries.size() && i < kStallLookahead; ++i) {
    // Its whole interval has passed. No tolerance applies, so real time names the same rule.
    const Time ends =
        After(link.world.messages[entries[i].message].expires, std::chrono::seconds(1));
    expired_waiting_ |= entries[i].terms.binding && ends <= link.now;
  }
  link.NoteIf(expired_waiting_, Occasion::kExpiredInQueue);
}

Ledger::Terms& DeliveryCheck::PublishAccepted(const Context& client, std::string_view topic,
                                              std::string_view payload, uint8_t qos,
                                              Duration expiry) {
  const uint64_t topic_key = Fingerprint(topic);
  MessageTable& messages = client.world.messages;
  const uint32_t message = messages.Add(Fingerprint(payload, topic_key), client.sending_scope());
  Message& added = messages[message];
  added.stream = Combine(topic_key, qos);
  added.size = static_cast<uint32_t>(topic.size() + payload.size()) + kUnreportedProperties;
  added.qos = Qos{qos};
  added.accepted = true;
  // A durable client may hold a finished packet back for as long as its disk takes.
  if (expiry != kForever && client.party.promise.durability == Durability::kNone) {
    added.expires = After(client.now, expiry);
    added.overdue = After(added.expires, client.party.tolerance());
  }
  added.topic.Set(topic);
  added.payload.Set(payload);
  Ledger::Terms& terms = client.own_session().outbox.Enter(messages, message);
  terms.binding = qos > 0;
  terms.ordered = true;
  // It may drop what it cannot send at once.
  if (!client.party.promise.resends && client.own_session().state.socket() == kNone) terms = {};
  messages.Release(message);
  return terms;
}

void DeliveryCheck::Enter(const Context& broker, Session& session, const Arrival& arrival,
                          const Copies& copies) {
  MessageTable& messages = broker.world.messages;
  if (messages[arrival.message].expires != kNever) {
    had_expiring_ = true;
    session.history.Add(History::kExpiry);
  }
  // A broker that does not report its drops may drop the newest message or the oldest.
  const bool overflows =
      !broker.promises(Promise::kReportsDrops) && QueueMayBeFull(broker, session);
  if (copies.plain > 0) {
    const uint32_t size =
        messages[arrival.message].size + (copies.plain + copies.shared) * kIdentifierSize;
    const bool may_be_over = session.state.MayHaveExpired(broker.now);
    Ledger::Terms terms = copies.terms;
    if (size > max_packet_size_) session.history.Add(History::kOversized);
    if (arrival.qos == Qos::kExactlyOnce && terms.qos == Qos::kAtLeastOnce) {
      session.history.Add(History::kDowngrade);
    }
    if (terms.overlapped) terms.identifier = copies.owed_identifiers;
    if (copies.sure && !terms.binding) {
      terms.binding = terms.fleeting = session.qos0.Owe(broker, session, messages[arrival.message],
                                                        std::min(arrival.earliest, broker.now));
    }
    // A report of a drop cannot be matched to a session whose client id was never shown.
    const bool may_drop_unseen =
        session.state.nameless() && broker.promises(Promise::kReportsDrops);
    terms.binding &= size <= max_packet_size_ && !may_be_over && !may_drop_unseen;
    if (arrival.latest != kNever && terms.binding)
      session.will_deadline.Set(broker, session, arrival);
    // The broker may have ended the session, or hold subscriptions that were never seen.
    if (may_be_over || session.state.doubted()) {
      terms = {.binding = terms.binding,
               .ordered = terms.ordered,
               .fleeting = terms.fleeting,
               .origin = terms.origin};
    }
    session.outbox.Enter(messages, arrival.message) = terms;
    // Overlapping subscriptions earn at least one copy, and at most one each (MQTT-3.3.4-2).
    for (uint32_t i = 1; i < copies.plain; ++i) {
      session.outbox.Enter(messages, arrival.message).identifier = copies.identifiers;
    }
  }
  if (overflows) session.outbox.Waive();
}

uint32_t DeliveryCheck::PassOn(const Link& link, const mqtt::Publish& publish, uint64_t key) {
  Ledger& outbox = link.session.outbox;
  MessageTable& messages = link.world.messages;
  const bool broker = link.party.is_broker();
  if (broker && link.session.shared.may_be_member())
    link.broker().shared.PublishWritten(link, publish, key);
  // At QoS 1 this may repeat one whose PUBACK the party read but never acted on.
  const bool may_repeat = publish.dup && publish.qos == Qos::kAtLeastOnce;
  const bool originates = broker && Originates(link, publish, key);
  // Only now, since this PUBLISH may be what shows that a will has been published.
  if (broker) link.session.will_deadline.PublishWritten(link, publish, key);
  const bool excused = originates || may_repeat || !link.current();
  if (!link.party.reports_everything() && MayPrecedeItsReport(link, publish, key, excused))
    return 0;
  if (excused) {
    outbox.Excuse(key);
    return 0;
  }
  uint32_t entry = outbox.Find(key);
  if (broker && entry != kNone &&
      Qos0Check::MayRepeat(link, messages[outbox[entry].message], publish.qos)) {
    link.session.qos0.NoteRepeatable(key);
  }
  if (publish.qos == Qos::kAtMostOnce && early_qos0_ > 0) {
    // It may be one of the early ones, so it overtakes nothing and spends no allowance.
    if (entry != kNone) {
      outbox.TakeAt(messages, entry, /*in_order=*/false);
    } else if (early_qos0_ < kManyMessages) {
      --early_qos0_;
    }
    return 0;
  }
  uint64_t stream = 0;
  if (entry != kNone && !outbox.has_allowance() && !messages[outbox[entry].message].ambiguous) {
    if (broker) entry = JudgeCopy(link, publish, entry);
    const Message& message = messages[outbox[entry].message];
    if (!broker && message.expires != kNever) JudgeExpiry(link, publish, message);
    if (outbox[entry].terms.ordered) stream = message.stream;
  }
  const Ledger::Outcome outcome = outbox.TakeAt(messages, entry);
  if (outcome != Ledger::Outcome::kPermitted) {
    ReportOutcome(link, outcome,
                  Phrase::Of("sent a message on ", QuoteBytes(publish.topic), link.Peer("to"),
                             Phrase{.far_clues = {Excerpt(publish.payload).Quoted()}}));
  }
  return static_cast<uint32_t>(stream);
}

void DeliveryCheck::Dropped(const Context& broker, Session& session, uint64_t key,
                            bool queue_full) const {
  Broker& own = broker.broker();
  const bool countable = !session.state.doubted() && early_qos0_ < kManyMessages;
  if (queue_full && countable && broker.promises(Promise::kReportsDrops) &&
      !QueueMayBeFull(broker, session)) {
    broker.Broken(
        kNeedlessDrop, "dropped a message for client ", QuoteBytes(session.state.client_id()),
        " as if its queue were full, but it holds at most ", LongestBacklog(broker, session),
        " and max_queued_messages is ", broker.party.promise.window.max_queued_messages);
  }
  own.shared.Claim(broker, session, key);
  const bool in_flight = session.sender.Abandon(key);
  // It may still go out if its bytes are queued on a socket, or if another copy was dropped.
  const bool may_still_go_out = !queue_full || in_flight || own.wills.Knows(key) ||
                                own.retained.topic_count() > 0 ||
                                MayBeRoutedAgain(broker, session.outbox, key);
  if (may_still_go_out) {
    session.outbox.Excuse(key);
  } else {
    session.outbox.Strike(broker.world.messages, key);
  }
}

void DeliveryCheck::WaiveExcluded(const Link& link) {
  const CapabilityCheck& capabilities = link.socket.capabilities;
  if (capabilities.peer_takes_all()) return;
  Session& session = link.session;
  session.sender.WaiveExcluded(capabilities);
  const auto identifiers = static_cast<uint32_t>(session.subscriptions.size()) * kIdentifierSize;
  session.outbox.WaiveIf([&](const Entry& entry) {
    const Message& message = link.world.messages[entry.message];
    // Whether an application asked for RETAIN is not reported, nor is a requeued message's size.
    return message.size == 0 ||
           !capabilities.PeerTakes(message.size + identifiers, message.qos, /*retain=*/true);
  });
}

void DeliveryCheck::ConnectRead(const Link& broker) {
  max_packet_size_ = broker.socket.capabilities.peer_max_packet_size();
  WaiveExcluded(broker);
  MayHaveRoom(broker);
  if (!broker.party.promise.window.drops_beyond_receive_maximum) return;
  receive_maximum_ = static_cast<uint16_t>(broker.socket.quota.SendingWindow(broker.party));
  if (LongestBacklog(broker, broker.session) > receive_maximum_) broker.session.WaiveMessages();
}

void DeliveryCheck::FilterSubscribed(const Context& broker) {
  if (subscribes_ < MostQueued(broker.party.promise.window)) ++subscribes_;
}

void DeliveryCheck::AllowEarlyQos0(uint64_t count) {
  early_qos0_ = static_cast<uint32_t>(std::min<uint64_t>(early_qos0_ + count, kManyMessages));
}

void DeliveryCheck::SessionRestarted() {
  subscribes_ = early_qos0_ = 0;
  had_expiring_ = expired_waiting_ = false;
}

void DeliveryCheck::ReportOwed(const Link& link, Time horizon) const {
  const MessageTable& messages = link.world.messages;
  const QuotaCheck& quota = link.socket.quota;
  const bool stalled = StalledByExpired(link);
  // Each rule is reported, so that waiving one hides no other.
  constexpr size_t kUndercut = kLossRules.size();
  constexpr size_t kFleeting = kUndercut + 1;
  std::array<bool, kFleeting + 1> reported{};
  link.session.outbox.entries().ForEach([&](const Entry& entry) {
    const auto origin = static_cast<size_t>(entry.terms.origin);
    size_t kind = entry.terms.fleeting ? kFleeting : origin;
    if (entry.terms.undercut) kind = kUndercut;
    if (!Ledger::IsOwed(messages, entry, horizon) || std::exchange(reported[kind], true)) return;
    const Phrase name = messages[entry.message].Describe();
    const Phrase message = Phrase::Of(name, Missing("PUBLISH of ", name));
    if (entry.terms.undercut) {
      ReportUndercut(link, entry);
    } else if (entry.terms.fleeting) {
      if (!link.promises(Promise::kFillsWindow) && horizon == kNever) return;
      link.Broken(kQos0Lost, kLossVerbs[origin], message, link.Peer("to"),
                  " at QoS 0, although the connection was healthy");
    } else if (entry.terms.origin == Origin::kPublish && stalled) {
      link.Broken(kQueueStalled, "holds back ", message, link.Peer("for"),
                  " behind expired messages");
    } else if (entry.terms.origin == Origin::kPublish && quota.in_flight() > 0) {
      link.Broken(kSlotLeak, "holds back ", message, link.Peer("for"), " with ", quota.in_flight(),
                  " in flight and a window of ", quota.SendingWindow(link.party));
    } else if (link.promises(Promise::kFillsWindow) || horizon != kNever) {
      link.Broken(*kLossRules[origin], kLossVerbs[origin], message, link.Peer("to"),
                  quota.in_flight() == 0 ? ", although nothing is in flight" : "");
    }
  });
}

void DeliveryCheck::JudgeSettled(const Link& link) const {
  if (!link.party.reports_everything() && !link.party.application->SendingStalled(link)) return;
  if (link.socket.quota.SurelyHasRoom(link)) ReportOwed(link, link.expiry_horizon());
}

}  // namespace dejanet::shadow

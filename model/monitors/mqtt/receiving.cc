#include "dejanet/model/monitors/mqtt/receiving.h"

#include <algorithm>
#include <chrono>
#include <utility>

#include "dejanet/core/base/quote.h"
#include "dejanet/core/mqtt/describe.h"
#include "dejanet/model/monitors/mqtt/fingerprint.h"
#include "dejanet/model/monitors/mqtt/forwarding.h"
#include "dejanet/model/monitors/mqtt/rules.h"
#include "dejanet/model/monitors/mqtt/world.h"

namespace dejanet::shadow {
namespace {

using mqtt::PacketType;
using mqtt::Qos;

void NoteExpiry(const Link& link, mqtt::Properties properties, Message& message) {
  const auto seconds = properties.Number(mqtt::PropertyId::kMessageExpiryInterval);
  if (!seconds) return;
  // Brokers count whole seconds.
  message.expires = link.now + std::chrono::seconds(int64_t{*seconds} - 1);
  if (link.established() && !link.Hindered(link.socket_index)) {
    message.overdue = After(link.now + std::chrono::seconds(*seconds), link.party.tolerance());
  }
}

// A broker that has yet to answer may act on either copy, and their properties may differ.
void MergeRepeat(const Link& broker, Message& message, mqtt::Properties properties) {
  Message repeat;
  NoteExpiry(broker, properties, repeat);
  message.ambiguous |= ForwardedProperties(properties) != message.properties ||
                       (repeat.expires == kNever) != (message.expires == kNever);
  message.expires = std::min(message.expires, repeat.expires);
  message.overdue = std::max(message.overdue, repeat.overdue);
}

void Charge(const Link& link, const mqtt::Publish& publish, bool repeat) {
  if (!link.party.is_broker() || !link.broker().limiter.active()) return;
  const Connection& connection = link.socket.connection;
  link.broker().limiter.PublishRead(link.now, link.socket_index, connection.listener(),
                                    {.id = publish.packet_id,
                                     .size = static_cast<uint32_t>(publish.payload.size()),
                                     .refusable = connection.is_mqtt5() && publish.packet_id != 0,
                                     .repeat = repeat,
                                     .held = link.socket.may_hold_input()});
}

// Whether the party may have refused a message without getting to say so.
bool MayRefuse(const Link& link) {
  if (!link.promises(Promise::kRefusesOnlyAtLimits)) return true;
  return link.party.is_broker() &&
         (link.broker().limiter.active() || link.broker().retained.topic_count() > 0);
}

void JudgeProperties(const Context& client, const Ledger& inbox, uint64_t key,
                     mqtt::Properties handed) {
  const uint32_t entry = inbox.Find(key);
  if (entry == kNone || inbox.has_allowance()) return;
  const Message& message = client.world.messages[inbox.entries()[entry].message];
  if (message.ambiguous || ForwardedProperties(handed) == message.properties) return;
  client.Broken(kPropertiesAltered.Because("by-client"), "gave its application ",
                message.Describe(), " with other properties than it came with");
}

}  // namespace

void ReceiverCheck::PerSocket::HoldQos0(const Context& broker) {
  broker.broker().router.Qos0Held(qos0_read_ - std::exchange(qos0_held_, qos0_read_));
}

uint32_t ReceiverCheck::CountSurelyUnreleased() const {
  uint32_t count = 0;
  receipts_.items().ForEach([&](const Receipt& receipt) {
    count += receipt.stage == Receipt::kPubrecWritten && receipt.surely_counted();
  });
  return count;
}

// The message's exchange is over, whether or not the party accepted it.
void ReceiverCheck::Conclude(const Context& context, Receipt& receipt) {
  if (receipt.message == kNone) return;
  Message& message = context.world.messages[receipt.message];
  DEJANET_CHECK(message.awaited);
  message.awaited = false;
  if (context.party.is_broker()) context.broker().router.ExchangeEnded(context, message);
  context.world.messages.Release(receipt.message);
  receipt.message = kNone;
}

void ReceiverCheck::Erase(const Link& link, uint32_t index) {
  Conclude(link, receipts_[index]);
  receipts_.Erase(index);
}

// Enters the message in the ledgers that it is bound for. The caller gets one reference.
uint32_t ReceiverCheck::TakeIn(const Link& link, const mqtt::Publish& publish, uint32_t size,
                               uint64_t topic, uint64_t key) {
  const uint32_t index = link.world.messages.Add(key, link.receiving_scope());
  Message& message = link.world.messages[index];
  message.topic.Set(publish.topic);
  message.payload.Set(publish.payload);
  message.awaited = publish.qos != Qos::kAtMostOnce;
  if (link.current()) {
    message.stream = Combine(topic, link.session.state.key() + static_cast<uint8_t>(publish.qos));
  }
  if (link.party.is_broker()) {
    // The topic may have come as an alias, and go out in full.
    message.size = size + static_cast<uint32_t>(publish.topic.size()) + kForwardingOverhead;
    message.qos = publish.qos;
    if (!message.awaited && Qos0Check::ActsOnWhatItReads(link) &&
        link.broker().router.TakesPayloadOf(publish.payload.size())) {
      message.accepted = true;
      message.source = link.socket_index;
    }
    if (!publish.properties.empty()) {
      NoteExpiry(link, publish.properties, message);
      message.properties = ForwardedProperties(publish.properties);
    }
    link.broker().access.PublishRead(link, publish, message);
    link.broker().router.PublishRead(link, publish, index);
  } else {
    if (!publish.properties.empty()) message.properties = ForwardedProperties(publish.properties);
    EnterInInbox(link, publish, index);
  }
  return index;
}

void ReceiverCheck::EnterInInbox(const Link& client, const mqtt::Publish& publish,
                                 uint32_t message) {
  Ledger& inbox = inbox_.Mutable();
  const bool reports_everything = client.party.reports_everything();
  const ApplicationCheck& application = *client.party.application;
  // Most programs never report a message, and the list must not grow for ever.
  if (!reports_everything && !application.reports_deliveries() &&
      inbox.entries().size() == kManyMessages) {
    const uint64_t forgotten = inbox.most_messages();
    inbox.Clear(client.world.messages);
    inbox.Allow(forgotten);
  }
  Ledger::Terms& terms = inbox.Enter(client.world.messages, message);
  // There is no saying what it makes of a Topic Alias that it had ruled out, for one.
  if (!reports_everything && client.socket.protocol.wronged()) return inbox.Allow(1);
  terms.binding =
      publish.qos != Qos::kAtMostOnce && (reports_everything || application.Wants(publish.topic));
  terms.ordered = true;
}

// Whether the party has surely seen this very message before, and must not pass it on.
bool ReceiverCheck::IsRepeat(const Link& link, const Receipt& earlier, const mqtt::Publish& publish,
                             uint64_t key) {
  // A new session may begin with an equal message under the same id, as when a will comes again.
  if (earlier.stale && !publish.dup) return false;
  return publish.qos == Qos::kExactlyOnce && earlier.stage != Receipt::kPubrelRead &&
         !earlier.uncertain && link.established() &&
         link.world.messages[earlier.message].key == key;
}

// The party may first act on an unanswered message of an earlier connection when it comes again,
// so those among the first `count` receipts may be passed on after a later one.
void ReceiverCheck::UnorderCarried(const Link& link, size_t count) {
  if (!may_have_carried_) return;
  bool found = false;
  for (size_t i = 0; i < count; ++i) {
    const Receipt& receipt = receipts_[i];
    if (!receipt.carried || receipt.stage != Receipt::kPublishRead) continue;
    found = true;
    if (receipt.message != kNone) link.world.messages[receipt.message].stream = 0;
  }
  may_have_carried_ = found || count < receipts_.size();
}

void ReceiverCheck::PublishRead(const Link& link, const mqtt::Publish& publish, uint32_t size) {
  PerSocket& socket = link.socket.receiver;
  const uint64_t topic = Fingerprint(publish.topic);
  const uint64_t key = Fingerprint(publish.payload, topic);
  if (publish.qos == Qos::kAtMostOnce) {
    socket.has_fresh_qos0_ = true;
    Charge(link, publish, /*repeat=*/false);
    if (link.party.is_broker() && socket.qos0_read_ < kManyMessages) {
      ++socket.qos0_read_;
      link.broker().router.Qos0Read();
    }
    if (link.party.is_broker() && !Qos0Check::ActsOnWhatItReads(link)) socket.HoldQos0(link);
    link.world.messages.Release(TakeIn(link, publish, size, topic, key));
    return;
  }
  socket.Ask(link.now);
  ExchangeBegun(link, publish, size, topic, key);
  // The party may count each packet under a repeated id.
  const uint32_t repeats = socket.ids_reused_ ? socket.answers_due_ : 0;
  link.socket.quota.NoteUnfinished(static_cast<uint32_t>(receipts_.size()) + repeats);
}

void ReceiverCheck::ExchangeBegun(const Link& link, const mqtt::Publish& publish, uint32_t size,
                                  uint64_t topic, uint64_t key) {
  const uint16_t id = publish.packet_id;
  const bool qos2 = publish.qos == Qos::kExactlyOnce;
  may_hold_ids_ = (may_hold_ids_ && !receipts_.empty()) || qos2 || publish.dup || !link.current();
  const uint32_t earlier = may_hold_ids_ ? receipts_.Find(KeyOf(id, publish.qos)) : kNone;
  const bool in_use = earlier != kNone || (may_hold_ids_ && !qos2 &&
                                           receipts_.Find(KeyOf(id, Qos::kExactlyOnce)) != kNone);
  const bool may_be_held = qos2 && link.session.state.doubted();
  Charge(link, publish, /*repeat=*/earlier != kNone || may_be_held);
  link.socket.receiver.ids_reused_ |= in_use;
  if (in_use) link.socket.closing.Excuse();

  const bool repeat = earlier != kNone && IsRepeat(link, receipts_[earlier], publish, key);
  if (qos2) UnorderCarried(link, repeat ? earlier : receipts_.size());
  if (repeat) {
    Receipt& receipt = receipts_[earlier];
    link.NoteIf(link.party.is_broker() || link.party.reports_everything() ||
                    link.party.application->reports_deliveries(),
                Occasion::kReadQos2Again);
    if (link.party.is_broker()) link.broker().access.Lift(key);
    if (link.party.is_broker() && receipt.stage == Receipt::kPublishRead) {
      MergeRepeat(link, link.world.messages[receipt.message], publish.properties);
    }
    receipt.carried = receipt.stale = false;
    receipt.repeated = true;
    return;
  }
  // With its id already in use, the party may take it for a repeat, or may not.
  if (earlier != kNone) {
    if (link.party.is_broker()) {
      link.broker().router.IdReused(link, publish.topic, key, receipts_[earlier].message);
    }
    Erase(link, earlier);
  }
  may_have_carried_ |= !link.current();
  receipts_.Push({.message = TakeIn(link, publish, size, topic, key),
                  .id = id,
                  .qos = publish.qos,
                  .carried = !link.current(),
                  .uncertain = in_use || !link.current() || may_be_held});
}

// Every PUBCOMP gives the sender a slot back, even for an id that took none on this connection
// (MQTT 5 section 4.9). Another message then goes uncounted in its place, as a repeat does.
void ReceiverCheck::PassOnFreeSlot(const Link& link, const Receipt& released) {
  const auto counted = [](const Receipt& receipt) {
    return receipt.qos == Qos::kExactlyOnce && receipt.stage != Receipt::kPubrelRead &&
           receipt.surely_counted();
  };
  if (!link.promises(Promise::kExactWindow) || counted(released)) return;
  const uint32_t other = receipts_.items().IndexOf(counted);
  if (other != kNone) receipts_[other].repeated = true;
}

void ReceiverCheck::PubrelRead(const Link& link, uint16_t id) {
  link.socket.receiver.Ask(link.now);
  const uint32_t index = receipts_.Find(KeyOf(id, Qos::kExactlyOnce));
  if (index == kNone || receipts_[index].stage != Receipt::kPubrecWritten)
    link.socket.closing.Excuse();
  if (index == kNone) return;
  // A party that holds each message back until its PUBREL passes this one on before older ones.
  if (!link.promises(Promise::kActsOnReceipt)) {
    for (uint32_t i = 0; i < index; ++i) {
      const Receipt& older = receipts_[i];
      const bool unreleased = older.carried || older.stage != Receipt::kPubrelRead;
      if (older.qos == Qos::kExactlyOnce && unreleased && older.message != kNone) {
        link.world.messages[older.message].stream = 0;
      }
    }
  }
  Receipt& receipt = receipts_[index];
  PassOnFreeSlot(link, receipt);
  receipt.uncertain |= receipt.stage == Receipt::kPublishRead;
  receipt.stage = Receipt::kPubrelRead;
  receipt.carried = !link.current();
}

void ReceiverCheck::ReportToLimiter(const Link& broker, const Answer& answer) const {
  mqtt::Reason reason = answer.reason;
  // 0x97 is also the answer to a retained message that the store has no room for.
  if (reason == mqtt::Reason::kQuotaExceeded && broker.broker().retained.topic_count() > 0) {
    const auto is_retained = [&](const Receipt& receipt) {
      return receipt.id == answer.id && receipt.message != kNone &&
             broker.world.messages[receipt.message].retained_topic != kNone;
    };
    if (broker.socket.receiver.ids_reused_ || !broker.established() ||
        receipts_.items().Any(is_retained)) {
      reason = mqtt::Reason::kUnspecifiedError;
    }
  }
  broker.broker().limiter.PublishAnswered(broker, broker.socket_index, answer.id,
                                          static_cast<uint8_t>(reason));
}

// Writing an answer proves that the party has acted on the CONNACK that ended its old session.
void ReceiverCheck::DropOldReceipts(const Link& link) {
  receipts_.EraseIf([&](Receipt& receipt) {
    if (receipt.carried) Conclude(link, receipt);
    return receipt.carried;
  });
  link.socket.receiver.old_session_ended_ = false;
}

// No exchange of the answer's own QoS has its id.
void ReceiverCheck::JudgeStrayAnswer(const Link& link, const Answer& answer,
                                     bool unprompted) const {
  if (link.session.state.doubted() || link.socket.in.garbled()) return;
  if (unprompted) {
    return link.Broken(kAcknowledgementInvented, "sent ", NameOf(answer.type), " ", Id(answer.id),
                       link.Peer("to"), " with nothing to answer");
  }
  // A PUBCOMP may answer a stray PUBREL.
  if (answer.type == PacketType::kPubcomp || link.socket.receiver.ids_reused_) return;
  const Qos other = answer.type == PacketType::kPuback ? Qos::kExactlyOnce : Qos::kAtLeastOnce;
  const uint32_t index = receipts_.Find(KeyOf(answer.id, other));
  if (index == kNone || receipts_[index].carried || receipts_[index].uncertain) return;
  link.Broken(kAcknowledgementMismatch, "sent ", NameOf(answer.type), " ", Id(answer.id),
              link.Peer("to"), " for a PUBLISH at QoS ", static_cast<int>(other));
}

void ReceiverCheck::JudgeAnswerOrder(const Link& link, const Answer& answer, uint32_t index) const {
  if (link.party.is_broker() || link.party.promise.acknowledges_by_hand ||
      link.socket.receiver.ids_reused_ || answer.type == PacketType::kPubcomp) {
    return;
  }
  const Qos qos = receipts_[index].qos;
  for (uint32_t i = 0; i < index; ++i) {
    const Receipt& older = receipts_[i];
    if (older.qos != qos || older.stage != Receipt::kPublishRead || older.carried) continue;
    return link.Broken(kAcknowledgementReordered, "answered PUBLISH ", Id(answer.id),
                       " before PUBLISH ", Id(older.id), ", which came first");
  }
}

void ReceiverCheck::AnswerWritten(const Link& link, const Answer& answer) {
  PerSocket& socket = link.socket.receiver;
  if (link.party.is_broker() && answer.type != PacketType::kPubcomp) ReportToLimiter(link, answer);
  if (IsFailure(answer.reason)) link.socket.closing.Excuse();
  const bool unprompted = socket.answers_due_ == 0;
  if (!unprompted) --socket.answers_due_;
  socket.waiting_since_ = link.now;
  if (!link.party.is_broker()) link.party.progress.AnswerWritten();
  if (!link.established()) return;
  if (socket.old_session_ended_) DropOldReceipts(link);
  const Qos qos = answer.type == PacketType::kPuback ? Qos::kAtLeastOnce : Qos::kExactlyOnce;
  const uint32_t index = receipts_.Find(KeyOf(answer.id, qos));
  if (index == kNone) return JudgeStrayAnswer(link, answer, unprompted);
  Receipt& receipt = receipts_[index];
  if (receipt.carried) return;
  if (index > 0) JudgeAnswerOrder(link, answer, index);
  const bool refused = IsFailure(answer.reason) && answer.type != PacketType::kPubcomp;
  if (answer.type == PacketType::kPubrec && refused && (receipt.repeated || receipt.uncertain)) {
    // It may hold another PUBLISH under this id.
    receipt.uncertain = receipt.carried = may_have_carried_ = true;
    return;
  }
  if (answer.type == PacketType::kPubrec && !refused) {
    receipt.stage = std::max(receipt.stage, Receipt::kPubrecWritten);
    return link.socket.quota.JudgeInboundWindow(link);
  }
  if (answer.type == PacketType::kPubcomp && receipt.stage != Receipt::kPubrelRead) return;
  // A receiver may hold a QoS 2 message back until PUBREL, so only PUBCOMP commits it.
  DEJANET_CHECK(receipt.message != kNone);
  if (!link.party.reports_everything() && !OwesDelivery(link.world.messages)) {
    link.party.application.Mutable().DeliveryMoved(link.now);
  }
  Message& message = link.world.messages[receipt.message];
  message.accepted = !refused && !receipt.uncertain;
  if (answer.reason == mqtt::Reason::kNoMatchingSubscribers && message.accepted &&
      !socket.ids_reused_) {
    message.unmatched = true;
    JudgeMatching(link, message);
  }
  Erase(link, index);
}

void ReceiverCheck::MessageDelivered(const Context& client, std::string_view topic,
                                     std::string_view payload,
                                     std::optional<std::string_view> properties) {
  const uint64_t key = MessageKey(topic, payload);
  if (properties) JudgeProperties(client, *inbox_, key, mqtt::Properties(*properties));
  const bool reports_everything = client.party.reports_everything();
  if (!reports_everything && inbox_->Find(key) <= inbox_->FirstBinding()) {
    client.party.application.Mutable().DeliveryMoved(client.now);
  }
  const Ledger::Outcome outcome = inbox_.Mutable().Take(client.world.messages, key);
  const bool again = !reports_everything && client.party.application.Mutable().Delivered(key);
  if (outcome == Ledger::Outcome::kPermitted) return;
  const std::string name = Excerpt(payload).Quoted();
  const Phrase deed{.text = "gave its application " + name + " on " + QuoteBytes(topic),
                    .far_clues = {name}};
  if (outcome == Ledger::Outcome::kLate) return ReportOutcome(client, outcome, deed);
  if (reports_everything) return ReportOutcome(client, outcome, Phrase::Of(deed, ", a message"));
  client.Broken(kDuplicateOrInvented.Because(again ? "delivered-twice" : "never-sent"), deed,
                again ? " more often than the broker's packets allow" : ", which no PUBLISH held");
}

void ReceiverCheck::Detach(const Link& link) {
  may_hold_ids_ = may_have_carried_ = !receipts_.empty();
  const bool missed_connack = !link.party.is_broker() && !link.socket.protocol.has_connack();
  receipts_.ForEach([&](Receipt& receipt) {
    receipt.carried = true;
    receipt.stale |= missed_connack;
    if (receipt.message != kNone && receipt.stage == Receipt::kPublishRead) {
      Message& message = link.world.messages[receipt.message];
      message.overdue = kNever;
      // A message whose refusal was never written may be accepted after later ones.
      if (MayRefuse(link)) message.stream = 0;
    }
    if (receipt.qos == Qos::kAtLeastOnce && link.promises(Promise::kOrderlyTakeover)) {
      if (link.party.is_broker()) link.broker().router.Unanswered(link, receipt.message);
      Conclude(link, receipt);
    }
  });
}

void ReceiverCheck::DoubtReceipts() {
  receipts_.ForEach([](Receipt& receipt) { receipt.uncertain = true; });
}

void ReceiverCheck::DoubtCarriedReceipts() {
  receipts_.ForEach([](Receipt& receipt) { receipt.uncertain |= receipt.carried; });
}

void ReceiverCheck::WaiveInbox() {
  if (inbox_.allocated()) inbox_.Mutable().Waive();
}

void ReceiverCheck::Clear(const Context& context) {
  receipts_.ForEach([&](Receipt& receipt) { Conclude(context, receipt); });
  receipts_.Clear();
  if (inbox_.allocated()) inbox_.Mutable().Clear(context.world.messages);
}

void ReceiverCheck::JudgeSettled(const Link& link, bool cut_off) const {
  const MessageTable& messages = link.world.messages;
  const Queue<Ledger::Entry>& entries = inbox_->entries();
  const uint32_t lost = entries.IndexOf(
      [&](const Ledger::Entry& entry) { return Ledger::IsOwed(messages, entry, link.now); });
  if (lost != kNone &&
      (link.party.reports_everything() || link.party.application->DeliveryStalled(link))) {
    link.Broken(kMessageLost.Because("not-delivered"),
                "acknowledged but never gave its application ",
                messages[entries[lost].message].Describe());
  }
  // A receiver may rightly wait while its peer has yet to release a message.
  const bool waits_for_peer = receipts_.items().Any(
      [](const Receipt& receipt) { return receipt.stage == Receipt::kPubrecWritten; });
  if (link.party.promise.acknowledges_by_hand || waits_for_peer) return;
  if (cut_off && !link.Overdue(link.socket.receiver.waiting_since_, Duration::zero())) return;
  const uint32_t open = receipts_.items().IndexOf([](const Receipt& r) { return !r.carried; });
  const uint32_t answers_due = link.socket.receiver.answers_due_;
  if (open != kNone && !receipts_[open].uncertain) {
    const Receipt& receipt = receipts_[open];
    link.Broken(kAcknowledgementMissing, "never answered ",
                receipt.stage == Receipt::kPubrelRead ? "PUBREL " : "PUBLISH ", Id(receipt.id),
                link.Peer("from"), " as QoS ", static_cast<int>(receipt.qos), " requires",
                Missing("answer to packet ", receipt.id));
  } else if (answers_due > 0) {
    link.Broken(kAcknowledgementMissing.Because("repeated"), "left ", answers_due,
                " repeated PUBLISH or PUBREL packet(s)", link.Peer("from"), " unanswered");
  }
}

void ReceiverCheck::NotePublishRead(const Link& link, const mqtt::Publish& publish) const {
  using enum Occasion;
  if (publish.qos == Qos::kAtMostOnce || link.party.promise.acknowledges_by_hand) return;
  const bool qos1 = publish.qos == Qos::kAtLeastOnce;
  link.Note(qos1 ? kReadQos1 : kReadQos2);
  if (receipts_.empty()) return;
  const Receipt& last = receipts_[receipts_.size() - 1];
  link.NoteIf(last.qos == publish.qos && last.id != publish.packet_id &&
                  last.stage == Receipt::kPublishRead && !last.carried,
              qos1 ? kTwoPubacksDue : kTwoPubrecsDue);
}

void ReceiverCheck::Encode(StateEncoder& out, const MessageTable& messages) const {
  inbox_->Encode(out, messages);
  out.Add(receipts_.size(), may_hold_ids_ && !receipts_.empty());
  receipts_.items().ForEach([&](const Receipt& receipt) {
    out.Add(receipt.id, receipt.qos, receipt.stage, receipt.carried, receipt.uncertain,
            receipt.repeated, receipt.stale, receipt.message != kNone);
    if (receipt.message != kNone) out.Add(messages[receipt.message]);
  });
}

}  // namespace dejanet::shadow

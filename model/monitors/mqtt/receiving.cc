#include <algorithm>
#include <chrono>

#include "model/monitors/mqtt/checks.h"
#include "model/monitors/mqtt/fingerprint.h"
#include "model/monitors/mqtt/rules.h"

namespace dejanet::shadow {
namespace {

using mqtt::PacketType;
using mqtt::Qos;

// A sender that lost its state may use an id at QoS 1 while the party still holds it at QoS 2.
uint32_t FindReceipt(const Session& session, uint16_t id, Qos qos) {
  return session.receipts.IndexOf([=](const Receipt& r) { return r.id == id && r.qos == qos; });
}

// The message's exchange is over, whether or not the party accepted it.
void Conclude(const Scene& scene, Receipt& receipt) {
  if (receipt.message == kNone) return;
  Message& message = scene.world.messages[receipt.message];
  message.awaited = false;
  if (message.retained_topic != kNone) RetainedConcluded(scene, message);
  if (scene.party.is_broker() && !scene.party.strict()) NoteRouting(scene, message);
  scene.world.messages.Release(receipt.message);
  receipt.message = kNone;
  if (scene.party.is_broker()) --scene.broker().awaited;
}

void EraseReceipt(const Link& link, uint32_t index) {
  Conclude(link, link.session.receipts[index]);
  link.session.receipts.Erase(index);
  link.session.only_plain_receipts |= link.session.receipts.empty();
}

void NoteExpiry(const Link& link, mqtt::Properties properties, Message& message) {
  const auto seconds = properties.Number(mqtt::PropertyId::kMessageExpiryInterval);
  if (!seconds) return;
  // Brokers count whole seconds.
  message.expires = link.now + std::chrono::seconds(int64_t{*seconds} - 1);
  if (link.established() && !link.Hindered(link.socket_index)) {
    message.overdue = After(link.now + std::chrono::seconds(*seconds), link.party.tolerance());
  }
}

// The party may pass the messages of its first `count` receipts on after a later one.
void ForgetOrder(const Link& link, size_t count, auto affected) {
  for (size_t i = 0; i < count; ++i) {
    const Receipt& receipt = link.session.receipts[i];
    if (receipt.message != kNone && affected(receipt))
      link.world.messages[receipt.message].stream = 0;
  }
}

void JudgeAnswerOrder(const Link& link, const Answer& answer, uint32_t index) {
  if (link.party.is_broker() || link.party.promise.acknowledges_by_hand || link.socket.ids_reused ||
      answer.type == PacketType::kPubcomp) {
    return;
  }
  const Queue<Receipt>& receipts = link.session.receipts;
  const uint32_t first = receipts.IndexOf([&](const Receipt& other) {
    return other.qos == receipts[index].qos && other.stage == Receipt::kPublishRead &&
           !other.carried;
  });
  if (first >= index) return;
  link.Broken(kAcknowledgementReordered, "answered PUBLISH ", answer.id, " before PUBLISH ",
              receipts[first].id, ", which came first");
}

// Enters the message in the ledgers that it is bound for. The caller gets one reference.
uint32_t TakeIn(const Link& link, const mqtt::Publish& publish, uint32_t size, uint64_t topic,
                uint64_t key) {
  const uint32_t index = link.world.messages.Add(key, link.receiving_scope());
  Message& message = link.world.messages[index];
  message.topic.Set(publish.topic);
  message.payload.Set(publish.payload);
  message.awaited = publish.qos != Qos::kAtMostOnce;
  if (link.current()) {
    message.stream = Combine(topic, link.session.key + static_cast<uint8_t>(publish.qos));
  }
  if (link.party.is_broker() && !publish.properties.empty()) {
    NoteExpiry(link, publish.properties, message);
    message.properties = ForwardedProperties(publish.properties);
  }
  if (link.party.is_broker()) {
    link.broker().awaited += message.awaited;
    const Arrival arrival{publish.topic,       index,       size,
                          link.socket.session, publish.qos, publish.retain};
    if (publish.retain) RetainedRead(link, arrival, /*deletes=*/publish.payload.empty());
    // It is one thing to a subscriber whether a client or its will says so.
    if (WillGroup* wills = link.broker().wills.Find(key)) wills->loose = true;
    if (!message.awaited && !link.party.strict()) NoteRouting(link, message);
    Route(link, arrival);
  } else if (link.party.keeps_books) {
    Ledger::Terms& terms = link.session.inbox.Change().Enter(link.world.messages, index);
    terms.binding = message.awaited;
    terms.ordered = true;
  }
  return index;
}

// Returns whether the party has surely seen this very message before, and must not pass it on.
bool Repeats(const Link& link, Receipt& earlier, const mqtt::Publish& publish, uint64_t key) {
  return publish.qos == Qos::kExactlyOnce && earlier.stage != Receipt::kPubrelRead &&
         !earlier.uncertain && link.established() &&
         link.world.messages[earlier.message].key == key;
}

// A broker that has yet to answer may act on either copy, and their properties may differ.
void MergeRepeat(const Link& link, const Receipt& earlier, mqtt::Properties properties) {
  if (!link.party.is_broker() || earlier.stage != Receipt::kPublishRead) return;
  Message& message = link.world.messages[earlier.message];
  Message repeat;
  NoteExpiry(link, properties, repeat);
  message.twin |= ForwardedProperties(properties) != message.properties ||
                  (repeat.expires == kNever) != (message.expires == kNever);
  message.expires = std::min(message.expires, repeat.expires);
  message.overdue = std::max(message.overdue, repeat.overdue);
}

void Charge(const Link& link, const mqtt::Publish& publish, bool repeat) {
  if (!link.party.is_broker() || !link.broker().limiter.active()) return;
  const bool refusable = link.socket.version == mqtt::Version::k5 && publish.packet_id != 0;
  link.broker().limiter.PublishRead(
      link.now, link.socket_index, link.socket.listener,
      {publish.packet_id, static_cast<uint32_t>(publish.payload.size()), refusable, repeat,
       link.socket.may_hold_input()});
}

// Two messages now share a receipt, so no answer will tell when a paused broker has routed each.
// Any later subscription may get them.
void LoseTrackOfRouting(const Link& link, const Receipt& earlier, std::string_view topic,
                        uint64_t key) {
  if (!link.party.is_broker() || !link.party.strict() || !link.Hindered(link.socket_index)) return;
  Broker& broker = link.broker();
  if (broker.recent.size() >= kManyMessages) {
    broker.routing_until = kNever;
    return;
  }
  broker.recent.Push({key, kNever, Excerpt(topic)});
  if (earlier.message == kNone) return;
  const Message& message = link.world.messages[earlier.message];
  broker.recent.Push({message.key, kNever, message.topic});
}

// 0x97 is also the answer to a retained message that the store has no room for.
bool MayBeOverRetainedLimit(const Link& link, const Answer& answer) {
  if (answer.reason != mqtt::Reason::kQuotaExceeded || link.broker().retained_topics.empty()) {
    return false;
  }
  return link.socket.ids_reused || !link.established() ||
         link.session.receipts.Any([&](const Receipt& receipt) {
           return receipt.id == answer.id && receipt.message != kNone &&
                  link.world.messages[receipt.message].retained_topic != kNone;
         });
}

void Qos0Read(const Link& link) {
  if (!link.party.is_broker() || link.socket.qos0_read == kManyMessages) return;
  ++link.socket.qos0_read;
  ++link.broker().qos0_read;
}

// Every PUBCOMP gives the sender a slot back, even for an id that took none on this connection
// (MQTT 5 section 4.9). Another message then goes uncounted in its place, as a repeat does.
void PassOnFreeSlot(const Link& link, const Receipt& released) {
  const auto counted = [](const Receipt& receipt) {
    return receipt.qos == Qos::kExactlyOnce && receipt.stage != Receipt::kPubrelRead &&
           !receipt.carried && !receipt.uncertain && !receipt.repeated;
  };
  if (!link.party.strict() || counted(released)) return;
  const uint32_t heir = link.session.receipts.IndexOf(counted);
  if (heir != kNone) link.session.receipts[heir].repeated = true;
}

// Writing an answer proves that the party has acted on the CONNACK that ended its old session.
void DropOldReceipts(const Link& link) {
  Queue<Receipt>& receipts = link.session.receipts;
  receipts.EraseIf(receipts.size(), [&](Receipt& receipt) {
    if (receipt.carried) Conclude(link, receipt);
    return receipt.carried;
  });
  link.socket.session_is_new = false;
}

}  // namespace

void PublishRead(const Link& link, const mqtt::Publish& publish, uint32_t size) {
  Session& session = link.session;
  const uint64_t topic = Fingerprint(publish.topic);
  const uint64_t key = Fingerprint(publish.payload, topic);
  if (publish.qos == Qos::kAtMostOnce) {
    link.socket.read_qos0 = true;
    Charge(link, publish, /*repeat=*/false);
    Qos0Read(link);
    return link.world.messages.Release(TakeIn(link, publish, size, topic, key));
  }

  const bool qos2 = publish.qos == Qos::kExactlyOnce;
  session.only_plain_receipts &= !qos2 && !publish.dup && link.current();
  const uint32_t earlier =
      session.only_plain_receipts ? kNone : FindReceipt(session, publish.packet_id, publish.qos);
  const bool in_use =
      earlier != kNone || (!qos2 && !session.only_plain_receipts &&
                           FindReceipt(session, publish.packet_id, Qos::kExactlyOnce) != kNone);
  Charge(link, publish, earlier != kNone || (qos2 && session.doubted));
  ++link.socket.answers_due;
  link.socket.ids_reused |= in_use;
  const bool repeats = earlier != kNone && Repeats(link, session.receipts[earlier], publish, key);
  // The party may first act on an unanswered QoS 2 message when it comes again.
  if (qos2) {
    ForgetOrder(link, repeats ? earlier : session.receipts.size(), [](const Receipt& receipt) {
      return receipt.carried && receipt.stage == Receipt::kPublishRead;
    });
  }
  if (repeats) {
    MergeRepeat(link, session.receipts[earlier], publish.properties);
    session.receipts[earlier].carried = false;
    session.receipts[earlier].repeated = true;
  } else {
    // With its id already in use, the party may take it for a repeat, or may not.
    if (earlier != kNone) {
      LoseTrackOfRouting(link, session.receipts[earlier], publish.topic, key);
      Conclude(link, session.receipts[earlier]);
      session.receipts.Erase(earlier);
    }
    session.receipts.Push({.message = TakeIn(link, publish, size, topic, key),
                           .id = publish.packet_id,
                           .qos = publish.qos,
                           .carried = !link.current(),
                           .uncertain = in_use || !link.current() || (qos2 && session.doubted)});
  }
  // The party may count each packet under a repeated id.
  const auto unfinished = static_cast<uint32_t>(session.receipts.size()) +
                          (link.socket.ids_reused ? link.socket.answers_due : 0);
  link.socket.most_received = std::max(link.socket.most_received, unfinished);
}

void PubrelRead(const Link& link, uint16_t id) {
  ++link.socket.answers_due;
  const uint32_t index = FindReceipt(link.session, id, Qos::kExactlyOnce);
  if (index == kNone) return;
  Receipt& receipt = link.session.receipts[index];
  // Another make may hold each message back until its PUBREL.
  if (!link.party.strict()) {
    ForgetOrder(link, index, [](const Receipt& other) {
      return other.qos == Qos::kExactlyOnce &&
             (other.carried || other.stage != Receipt::kPubrelRead);
    });
  }
  PassOnFreeSlot(link, receipt);
  receipt.uncertain |= receipt.stage == Receipt::kPublishRead;
  receipt.stage = Receipt::kPubrelRead;
  receipt.carried = !link.current();
}

void AnswerWritten(const Link& link, const Answer& answer) {
  if (link.party.is_broker() && answer.type != PacketType::kPubcomp) {
    const mqtt::Reason reason =
        MayBeOverRetainedLimit(link, answer) ? mqtt::Reason::kUnspecifiedError : answer.reason;
    link.broker().limiter.PublishAnswered(link, link.socket_index, answer.id,
                                          static_cast<uint8_t>(reason));
  }
  const bool unprompted = link.socket.answers_due == 0;
  if (!unprompted) --link.socket.answers_due;
  if (!link.established()) return;
  if (link.socket.session_is_new) DropOldReceipts(link);
  const Qos qos = answer.type == PacketType::kPuback ? Qos::kAtLeastOnce : Qos::kExactlyOnce;
  const uint32_t index = FindReceipt(link.session, answer.id, qos);
  if (index == kNone) {
    if (!unprompted || link.session.doubted || link.socket.in.garbled()) return;
    return link.Broken(kAcknowledgementInvented, "sent ", NameOf(answer.type), " ", answer.id,
                       link.Peer("to"), " with nothing to answer");
  }
  Receipt& receipt = link.session.receipts[index];
  if (receipt.carried) return;
  if (index > 0) JudgeAnswerOrder(link, answer, index);
  const bool refused = IsFailure(answer.reason) && answer.type != PacketType::kPubcomp;
  if (answer.type == PacketType::kPubrec && refused && (receipt.repeated || receipt.uncertain)) {
    receipt.uncertain = receipt.carried = true;  // It may hold another PUBLISH under this id.
    return;
  }
  if (answer.type == PacketType::kPubrec && !refused) {
    receipt.stage = std::max(receipt.stage, Receipt::kPubrecWritten);
    return JudgeInboundWindow(link);
  }
  if (answer.type == PacketType::kPubcomp && receipt.stage != Receipt::kPubrelRead) return;
  // A receiver may hold a QoS 2 message back until PUBREL, so only PUBCOMP commits it.
  link.world.messages[receipt.message].accepted = !refused && !receipt.uncertain;
  EraseReceipt(link, index);
}

void CarryReceipts(const Link& link) {
  // A message whose refusal was never written may be accepted after later ones.
  const bool may_have_refused =
      !link.party.strict() || (link.party.is_broker() && (link.broker().limiter.active() ||
                                                          !link.broker().retained_topics.empty()));
  link.session.only_plain_receipts = link.session.receipts.empty();
  link.session.receipts.ForEach([&](Receipt& receipt) {
    receipt.carried = true;
    if (receipt.message != kNone && receipt.stage == Receipt::kPublishRead) {
      Message& message = link.world.messages[receipt.message];
      message.overdue = kNever;
      if (may_have_refused) message.stream = 0;
    }
    // Only dejanet is known to stop acting on a displaced socket at once.
    if (receipt.qos == Qos::kAtLeastOnce && link.party.strict()) Conclude(link, receipt);
  });
}

void ClearReceipts(const Scene& scene, Session& session) {
  session.receipts.ForEach([&](Receipt& receipt) { Conclude(scene, receipt); });
  session.receipts.Clear();
}

void MessageDelivered(const Scene& client, std::string_view topic, uint64_t key) {
  Ledger& inbox = client.world.sessions[client.party.session].inbox.Change();
  JudgeOutcome(client, inbox.Take(client.world.messages, key), topic, nullptr);
}

void JudgeReceiver(const Link& link) {
  const Session& session = link.session;
  const MessageTable& messages = link.world.messages;
  const Queue<Ledger::Entry>& entries = session.inbox->entries();
  const uint32_t lost = entries.IndexOf(
      [&](const Ledger::Entry& entry) { return Ledger::IsOwed(messages, entry, link.now); });
  if (lost != kNone) {
    link.Broken(kMessageLost, "acknowledged but never gave its application ",
                messages[entries[lost].message].Describe());
  }
  // A receiver may rightly wait while its peer has yet to release a message.
  const bool waits_for_peer = session.receipts.Any(
      [](const Receipt& receipt) { return receipt.stage == Receipt::kPubrecWritten; });
  if (link.party.promise.acknowledges_by_hand || waits_for_peer) return;
  const uint32_t open = session.receipts.IndexOf([](const Receipt& r) { return !r.carried; });
  if (open != kNone && !session.receipts[open].uncertain) {
    const Receipt& receipt = session.receipts[open];
    link.Broken(kAcknowledgementMissing, "never answered ",
                receipt.stage == Receipt::kPubrelRead ? "PUBREL " : "PUBLISH ", receipt.id,
                link.Peer("from"), " as QoS ", static_cast<int>(receipt.qos), " requires");
  } else if (link.socket.answers_due > 0) {
    link.Broken(kAcknowledgementMissing, "left ", link.socket.answers_due,
                " repeated PUBLISH or PUBREL packet(s)", link.Peer("from"), " unanswered");
  }
}

}  // namespace dejanet::shadow

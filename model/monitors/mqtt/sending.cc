#include <algorithm>
#include <string>
#include <utility>

#include "core/mqtt/describe.h"
#include "model/monitors/mqtt/checks.h"
#include "model/monitors/mqtt/fingerprint.h"
#include "model/monitors/mqtt/rules.h"

namespace dejanet::shadow {
namespace {

using mqtt::PacketType;
using mqtt::Qos;

constexpr size_t kMostEarlyAcks = 64;
constexpr size_t kLongestSearch = 32;

uint32_t FindFlight(const Session& session, uint16_t id) {
  return session.flights.IndexOf([id](const Flight& flight) { return flight.id == id; });
}

void EraseFlight(const Link& link, uint32_t index) {
  FreeSlot(link.socket, link.session.flights[index]);
  link.session.flights.Erase(index);
}

void MakeUncertain(const Link& link, Flight& flight) {
  if (link.session.socket == kNone || !flight.on_wire) {
    flight.uncertain = true;
  } else {
    Socket& current = link.world.sockets[link.session.socket];
    FreeSlot(current, flight);
    flight.uncertain = true;
    TakeSlot(current, flight);
  }
  flight.binding = false;
}

// The peer answered a packet that has not been written. It may be waiting in the party's buffer.
void NoteEarlyAck(Socket& socket, uint16_t id) {
  if (socket.early_acks->size() < kMostEarlyAcks) return socket.early_acks.Change().Push(id);
  socket.window_known = false;
}

bool TakeEarlyAck(Socket& socket, uint16_t id) {
  if (socket.early_acks.unused()) return false;
  const uint32_t index = socket.early_acks->IndexOf([id](uint16_t early) { return early == id; });
  if (index != kNone) socket.early_acks.Change().Erase(index);
  return index != kNone;
}

void ExpectCompletion(const Link& link, Flight& flight) {
  if (std::exchange(flight.acknowledged, true) || link.party.is_broker()) return;
  if (link.party.keeps_books && flight.key != 0) link.session.completions.Push({flight.key});
}

bool TakeCompletion(Session& session, uint64_t key) {
  const uint32_t index =
      session.completions.IndexOf([key](const Completion& done) { return done.key == key; });
  if (index != kNone) session.completions.Erase(index);
  return index != kNone;
}

// Whether each answered message with this key still has its flight, which accounts for a resend.
bool AllStillInFlight(Session& session, uint64_t key) {
  int without_flight = 0;
  session.completions.ForEach([&](const Completion& done) { without_flight += done.key == key; });
  session.flights.ForEach(
      [&](const Flight& flight) { without_flight -= flight.key == key && flight.acknowledged; });
  return without_flight <= 0;
}

// Whether the broker may write this PUBLISH with no entry for it in its outbox.
bool Originates(const Link& link, const mqtt::Publish& publish, uint64_t key) {
  const Broker& broker = link.broker();
  if (broker.blind || publish.topic.starts_with('$')) return true;
  return (broker.wills.size() > 0 && WillWritten(link, publish, key)) ||
         (publish.retain && RetainedWritten(link, publish, key));
}

// Accounts for a PUBLISH that continues no exchange known to the shadow. Returns the part of its
// stream that a flight keeps.
uint32_t PassOn(const Link& link, const mqtt::Publish& publish, uint64_t key) {
  if (!link.party.keeps_books) return 0;
  Session& session = link.session;
  Ledger& outbox = session.outbox;
  MessageTable& messages = link.world.messages;
  const bool broker = link.party.is_broker();
  if (broker && session.shares) ShareWritten(link, key);
  // At QoS 1 this may repeat one whose PUBACK the party read but never acted on.
  const bool may_repeat = publish.dup && publish.qos == Qos::kAtLeastOnce;
  if ((broker && Originates(link, publish, key)) || may_repeat || !link.current()) {
    outbox.Excuse(key);
    return 0;
  }
  uint32_t entry = outbox.Find(key);
  if (publish.qos == Qos::kAtMostOnce && session.early_qos0 > 0) {
    // It may be one of the early ones, so it overtakes nothing and spends no allowance.
    if (entry != kNone) {
      outbox.TakeAt(messages, entry, /*in_order=*/false);
    } else if (session.early_qos0 < kManyMessages) {
      --session.early_qos0;
    }
    return 0;
  }
  uint64_t stream = 0;
  if (entry != kNone && !outbox.vague() && !messages[outbox[entry].message].twin) {
    if (broker) entry = JudgeCopy(link, publish, entry);
    const Message& message = messages[outbox[entry].message];
    if (!broker && message.expires != kNever) JudgeExpiry(link, publish, message);
    if (outbox[entry].terms.ordered) stream = message.stream;
  }
  JudgeOutcome(link, outbox.TakeAt(messages, entry), publish.topic, &link);
  return static_cast<uint32_t>(stream);
}

}  // namespace

void PublishAccepted(const Scene& client, std::string_view topic, std::string_view payload,
                     uint8_t qos, Duration expiry) {
  const uint64_t topic_key = Fingerprint(topic);
  MessageTable& messages = client.world.messages;
  const uint32_t message = messages.Add(Fingerprint(payload, topic_key), client.sending_scope());
  Message& added = messages[message];
  added.stream = Combine(topic_key, qos);
  added.accepted = true;
  // A durable client may hold a finished packet back for as long as its disk takes.
  if (expiry != kForever && client.party.promise.durability == Durability::kNone) {
    added.expires = After(client.now, expiry);
    added.overdue = After(added.expires, client.party.tolerance());
  }
  added.topic.Set(topic);
  added.payload.Set(payload);
  Ledger::Terms& terms =
      client.world.sessions[client.party.session].outbox.Enter(messages, message);
  terms.binding = qos > 0;
  terms.ordered = true;
  messages.Release(message);
}

void PublishWritten(const Link& link, const mqtt::Publish& publish, uint32_t size) {
  Session& session = link.session;
  const uint64_t key = MessageKey(publish.topic, publish.payload);
  if (publish.qos == Qos::kAtMostOnce || !link.current()) {
    PassOn(link, publish, key);
    return;
  }

  Flight flight{.key = key,
                .size = static_cast<uint32_t>(publish.payload.size()),
                .id = publish.packet_id,
                .qos = publish.qos};
  // A sender may give up a message that has expired, or that no longer fits its peer's limit.
  flight.binding = publish.properties.empty() ||
                   !publish.properties.Has(mqtt::PropertyId::kMessageExpiryInterval);
  if (link.party.is_broker()) session.largest_packet = std::max(session.largest_packet, size);
  const bool all_written = session.flights.size() == link.socket.on_wire;
  // In a wide window of dejanet's, a search for every new identifier would take too long.
  const bool taken_as_new = session.flights.size() > kLongestSearch && !publish.dup &&
                            all_written && link.party.strict() &&
                            link.socket.uncertain_on_wire == 0;
  uint32_t index = taken_as_new ? kNone : FindFlight(session, publish.packet_id);
  if (index != kNone || publish.dup) JudgeAttempt(link, publish, key, index);
  Flight* earlier = index == kNone ? nullptr : &session.flights[index];
  const bool resent =
      earlier != nullptr && earlier->key == key && earlier->stage != Flight::kPubrelWritten;
  if (resent) {
    flight.acknowledged = earlier->acknowledged;
    // Or else it is a twin, under the id of a message that the party gave up.
    const bool surely_resent = publish.dup && earlier->binding;
    if (!surely_resent) session.outbox.Excuse(key);
    flight.placed = surely_resent && earlier->placed;
    flight.stream = earlier->stream;
    flight.prompted = earlier->acknowledged;
    FreeSlot(link.socket, *earlier);
  } else {
    flight.stream = PassOn(link, publish, key);
    flight.placed = !publish.dup;
    if (earlier != nullptr) EraseFlight(link, index);
    index = static_cast<uint32_t>(session.flights.size());
  }
  if (TakeEarlyAck(link.socket, publish.packet_id)) {
    flight.uncertain = true;
    flight.binding = false;
    ExpectCompletion(link, flight);
  }
  if (!all_written) NoteOvertaking(link, flight, index, resent);
  JudgeWindow(link, flight);
  TakeSlot(link.socket, flight);
  resent ? void(*earlier = flight) : session.flights.Push(flight);
}

void PubrelWritten(const Link& link, const mqtt::Pubrel& pubrel) {
  if (!link.current() || IsFailure(pubrel.reason)) return;
  Queue<Flight>& flights = link.session.flights;
  uint32_t index = FindFlight(link.session, pubrel.packet_id);
  if (index == kNone) {
    // It answers a stray PUBREC, or repeats one whose PUBCOMP the party never acted on.
    index = static_cast<uint32_t>(flights.size());
    flights.Push({.id = pubrel.packet_id, .qos = Qos::kExactlyOnce, .uncertain = true});
  }
  Flight& flight = flights[index];
  if (flight.qos != Qos::kExactlyOnce) return;
  // After a stray answer, the party may take a PUBREC for a later message under the same id, whose
  // PUBLISH still waits in its buffer.
  const bool out_of_step =
      !link.socket.early_acks.unused() && flight.stage == Flight::kPublishWritten;
  if (TakeEarlyAck(link.socket, flight.id) || out_of_step) MakeUncertain(link, flight);
  JudgeRelease(link, flight);
  flight.stage = Flight::kPubrelWritten;
  if (!flight.on_wire) TakeSlot(link.socket, flight);
}

void AnswerRead(const Link& link, const Answer& answer) {
  const bool ends = answer.type != PacketType::kPubrec || IsFailure(answer.reason);
  if (link.socket.version == mqtt::Version::k5) link.socket.quota_used -= ends;
  const uint32_t index = FindFlight(link.session, answer.id);
  if (index == kNone) return NoteEarlyAck(link.socket, answer.id);
  Flight& flight = link.session.flights[index];
  // If a stray answer has ended this exchange already, this one may end the next under its id.
  const bool may_be_over = !flight.on_wire || (flight.uncertain && flight.key != 0);
  if (ends && may_be_over) NoteEarlyAck(link.socket, answer.id);
  ExpectCompletion(link, flight);

  const bool qos1 = flight.qos == Qos::kAtLeastOnce;
  const bool received = flight.stage != Flight::kPublishWritten;
  const bool fits = qos1 == (answer.type == PacketType::kPuback) &&
                    (qos1 || !ends || received == (answer.type == PacketType::kPubcomp));
  if (!fits || !link.established()) return MakeUncertain(link, flight);
  if (!ends) {
    flight.prompted |= received || !flight.on_wire;
    flight.stage = std::max(flight.stage, Flight::kPubrecRead);
    return;
  }
  // Should the connection end before the broker acts on a refusal, it will resend.
  if (answer.type == PacketType::kPubrec && link.party.is_broker()) {
    link.session.outbox.Permit(link.world.messages, flight.key, link.sending_scope());
  }
  EraseFlight(link, index);
}

void CarryFlights(const Link& link) {
  Session& session = link.session;
  // The peer may have acknowledged a message that was queued, and will now never be written.
  if (!link.socket.early_acks->empty()) {
    session.outbox.Waive();
    session.had_stray_acks = true;
  }
  session.flights.ForEach([&](Flight& flight) {
    FreeSlot(link.socket, flight);
    flight.overtaken = flight.prompted = false;
  });
  // The client may never act on an acknowledgement that it has read, and so send the message again.
  session.completions.ForEach([&](Completion& done) {
    if (AllStillInFlight(session, done.key) || std::exchange(done.may_resend, true)) return;
    session.outbox.Permit(link.world.messages, done.key, link.sending_scope());
  });
}

void PublishCompleted(const Scene& client, std::string_view topic, uint64_t key) {
  Session& session = client.world.sessions[client.party.session];
  if (TakeCompletion(session, key) || session.doubted) return;
  const Socket* socket = session.socket == kNone ? nullptr : &client.world.sockets[session.socket];
  if (session.had_stray_acks ||
      (socket != nullptr && (!socket->early_acks->empty() || !socket->window_known))) {
    return PublishFailed(client, key);
  }
  client.Broken(kCompletedUnacknowledged, "reported its publish on ", mqtt::Quote(topic),
                " as complete before it had read an acknowledgement");
}

void PublishFailed(const Scene& client, uint64_t key) {
  Session& session = client.world.sessions[client.party.session];
  // While a twin is unanswered, that may be what failed, and the answered one is yet to complete.
  const bool twin_unanswered =
      !session.completions.empty() &&
      (session.outbox.Lists(key) ||
       session.flights.Any([key](const Flight& f) { return f.key == key && !f.acknowledged; }));
  if (!twin_unanswered) TakeCompletion(session, key);
  AbandonFlights(session, key);
  session.outbox.Excuse(key);
}

bool AbandonFlights(Session& session, uint64_t key) {
  bool found = false;
  session.flights.ForEach([&](Flight& flight) {
    flight.binding &= flight.key != key;
    found |= flight.key == key;
  });
  return found;
}

void JudgeOutcome(const Report& report, Ledger::Outcome outcome, std::string_view topic,
                  const Link* link) {
  if (outcome == Ledger::Outcome::kPermitted) return;
  const std::string deed = link != nullptr
                               ? "sent a message on " + mqtt::Quote(topic) + link->Peer("to")
                               : "gave its application a message on " + mqtt::Quote(topic);
  if (outcome == Ledger::Outcome::kLate) {
    report.Broken(kMessageReordered, deed, " after a later one of the same publisher and QoS");
  } else {
    report.Broken(kDuplicateOrInvented, deed,
                  " that it had passed on already, or was never given for that destination");
  }
}

void JudgeSender(const Link& link) {
  const Session& session = link.session;
  const bool room = SurelyHasRoom(link);
  const uint32_t stuck = session.flights.IndexOf([&](const Flight& flight) {
    const bool released = flight.stage == Flight::kPubrelWritten;
    if (flight.on_wire) return flight.binding && flight.stage == Flight::kPubrecRead;
    return flight.binding && (room || (released && link.party.strict()));
  });
  if (stuck != kNone) {
    const Flight& flight = session.flights[stuck];
    link.Broken(kResendMissing, flight.on_wire ? "never sent " : "never resent ",
                flight.stage == Flight::kPublishWritten ? "PUBLISH " : "PUBREL ", flight.id,
                link.Peer("to"));
  }
  if (room && session.outbox.CountOwed(link.world.messages, link.expiry_horizon()) > 0) {
    ReportOwed(link, link.expiry_horizon());
  }
}

}  // namespace dejanet::shadow

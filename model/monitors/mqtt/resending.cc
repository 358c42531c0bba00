#include <cstdint>

#include "model/monitors/mqtt/checks.h"
#include "model/monitors/mqtt/rules.h"

namespace dejanet::shadow {
namespace {

// The party surely still has the exchange under way.
bool IsLive(const Link& link, const Flight& flight) {
  return flight.binding && !flight.uncertain && link.established() &&
         (link.party.strict() || !link.socket.in.garbled());
}

bool ForbidsResends(const Link& link) {
  return link.socket.version == mqtt::Version::k5 || link.party.strict();
}

}  // namespace

void JudgeAttempt(const Link& link, const mqtt::Publish& publish, uint64_t key, uint32_t earlier) {
  const uint16_t id = publish.packet_id;
  if (earlier == kNone) {
    // In a resumed session, the first attempt may have been queued on the old connection.
    if (link.party.is_broker() && link.socket.fresh && ForbidsResends(link) &&
        !link.session.shares) {
      link.Broken(kDupOnFirstSend, "set DUP on its first PUBLISH ", id, link.Peer("to"));
    }
    return;
  }
  const Flight& flight = link.session.flights[earlier];
  if (!IsLive(link, flight)) return;
  if (flight.key != key) {
    return link.Broken(kPacketIdInUse, "sent a new PUBLISH", link.Peer("to"), " under identifier ",
                       id, ", whose exchange is unfinished");
  }
  if (flight.stage == Flight::kPubrelWritten) return;  // That is a duplicate.
  if (!publish.dup)
    link.Broken(kDupMissing, "resent PUBLISH ", id, link.Peer("to"), " without DUP");
  if (flight.on_wire && ForbidsResends(link)) {
    link.Broken(kResendWhileConnected, "resent PUBLISH ", id, link.Peer("to"),
                " on the same connection");
  }
  if (flight.overtaken && !flight.on_wire) {
    link.Broken(kResendReordered, "resent PUBLISH ", id, link.Peer("to"), " after a later message");
  }
}

// Of another make, the standard asks a client for the order of all its resends, and a broker for
// the order within a stream.
void NoteOvertaking(const Link& link, const Flight& flight, uint32_t older, bool resent) {
  if (!flight.placed || flight.uncertain) return;
  const bool all = resent && (link.party.strict() || !link.party.is_broker());
  const bool in_stream = flight.stream != 0 && (link.party.strict() || link.party.is_broker());
  for (uint32_t i = 0; i < older; ++i) {
    Flight& other = link.session.flights[i];
    other.overtaken |= other.placed && !other.on_wire && other.stage == Flight::kPublishWritten &&
                       (all || (in_stream && other.stream == flight.stream));
  }
}

void JudgeRelease(const Link& link, const Flight& flight) {
  if (!IsLive(link, flight) || !link.socket.window_known) return;
  if (!flight.acknowledged) {
    link.Broken(kPubrelPremature, "sent PUBREL ", flight.id, link.Peer("to"), " before any PUBREC");
  } else if (flight.stage == Flight::kPubrelWritten && flight.on_wire && !flight.prompted &&
             ForbidsResends(link)) {
    link.Broken(kResendWhileConnected, "resent PUBREL ", flight.id, link.Peer("to"),
                " on the same connection");
  }
}

void JudgeRequestId(const Link& client, uint16_t id) {
  if (!client.session.flights.Any([&](const Flight& f) { return f.id == id && IsLive(client, f); }))
    return;
  client.Broken(kPacketIdInUse, "sent a SUBSCRIBE or UNSUBSCRIBE under identifier ", id,
                ", whose PUBLISH is unfinished");
}

}  // namespace dejanet::shadow

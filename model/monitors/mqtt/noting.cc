#include "dejanet/model/monitors/mqtt/noting.h"

#include <algorithm>
#include <variant>

#include "dejanet/model/monitors/mqtt/world.h"

namespace dejanet::shadow {
namespace {

// How far into an outbox a second message of the same stream is looked for.
constexpr uint32_t kOrderLookahead = 8;

// Otherwise the party need not act on what it reads there.
bool IsInService(const Link& link) {
  return link.current() && link.established() && !link.socket.protocol.ending();
}

void NoteConnect(const Context& context, const mqtt::Connect& connect) {
  using enum Occasion;
  context.Note(connect.will ? kWill : kNoWill);
  context.Note(connect.username ? kUserName : kNoUserName);
  context.Note(connect.password ? kPassword : kNoPassword);
  context.Note(connect.properties.Has(mqtt::PropertyId::kAuthenticationMethod)
                   ? kAuthenticationMethod
                   : kNoAuthenticationMethod);
  context.NoteIf(connect.client_id.empty() && !connect.clean_start, kLastingSessionWithoutId);
}

void NoteProperties(const Link& broker, mqtt::Properties properties) {
  using enum Occasion;
  using mqtt::PropertyId;
  int users = 0;
  for (const mqtt::Property& property : properties) {
    broker.NoteIf(property.id == PropertyId::kPayloadFormatIndicator, kPayloadFormatPassedOn);
    broker.NoteIf(property.id == PropertyId::kResponseTopic, kResponseTopicPassedOn);
    broker.NoteIf(property.id == PropertyId::kCorrelationData, kCorrelationDataPassedOn);
    broker.NoteIf(property.id == PropertyId::kContentType, kContentTypePassedOn);
    users += property.id == PropertyId::kUserProperty ? 1 : 0;
  }
  broker.NoteIf(users > 0, kUserPropertyPassedOn);
  broker.NoteIf(users > 1, kUserPropertiesPassedOn);
}

// Only two that wait together can go out in the wrong order.
bool WaitsWithItsStream(const Link& broker, uint32_t entry) {
  const Queue<Ledger::Entry>& entries = broker.session.outbox.entries();
  const auto stream_of = [&](uint32_t index) {
    return entries[index].terms.ordered ? broker.world.messages[entries[index].message].stream : 0;
  };
  if (stream_of(entry) == 0) return false;
  for (uint32_t i = 0; i < entries.size() && i < kOrderLookahead; ++i) {
    if (i != entry && stream_of(i) == stream_of(entry)) return true;
  }
  return false;
}

}  // namespace

void NotePacketRead(const Link& link, const mqtt::Packet& packet) {
  const mqtt::PacketType type = TypeOf(packet);
  if (const auto* connect = std::get_if<mqtt::Connect>(&packet)) {
    NoteConnect(link, *connect);
  } else if (const auto* connack = std::get_if<mqtt::Connack>(&packet)) {
    link.NoteIf(connack->properties.Has(mqtt::PropertyId::kServerKeepAlive),
                Occasion::kServerKeepAlive);
  } else if (type != mqtt::PacketType::kAuth && !IsInService(link)) {
    return;
  }
  link.Note(ForPacket(Occasion::kRead, type));
  if (const auto* publish = std::get_if<mqtt::Publish>(&packet)) {
    link.socket.capabilities.NotePublishRead(link, *publish);
    link.session.receiver.NotePublishRead(link, *publish);
  } else if (const auto* pubrec = std::get_if<mqtt::Pubrec>(&packet)) {
    link.session.sender.NotePubrecRead(link, *pubrec);
  }
}

void NotePacketWritten(const Context& context, uint32_t socket, const mqtt::Packet& packet) {
  using enum Occasion;
  if (const auto* connect = std::get_if<mqtt::Connect>(&packet)) {
    Context client = context;
    client.version = connect->version;
    client.Note(ForPacket(kWrote, TypeOf(packet)));
    return NoteConnect(client, *connect);
  }
  if (!context.world.sockets[socket].connection.has_session()) return;
  const Link link = LinkOf(context, socket);
  link.Note(ForPacket(kWrote, TypeOf(packet)));
  link.socket.capabilities.NotePacketWritten(link, packet);
  if (const auto* publish = std::get_if<mqtt::Publish>(&packet)) {
    link.session.sender.NotePublishWritten(link, *publish);
  } else if (const auto* disconnect = std::get_if<mqtt::Disconnect>(&packet)) {
    link.NoteIf(IsFailure(disconnect->reason), kGaveError);
  } else if (const auto* connack = std::get_if<mqtt::Connack>(&packet)) {
    link.NoteIf(IsFailure(connack->reason), kRefusedConnect);
    link.NoteIf(connack->reason == mqtt::Reason::kClientIdentifierNotValid, kRefusedClientId);
  }
}

// The statements are those of the subscriber's version, which only a connection shows.
void NoteRouted(const Context& broker, const Session& session, const Arrival& arrival,
                const Ledger::Terms& terms) {
  if (session.state.socket() == kNone || session.state.doubted()) return;
  const Link link = LinkOf(broker, session.state.socket());
  if (!IsInService(link)) return;
  link.NoteIf(terms.own, Occasion::kNoLocalMatched);
  link.NoteIf(terms.exact && arrival.retain,
              terms.retain ? Occasion::kRetainToKeep : Occasion::kRetainToClear);
}

void NoteCopy(const Link& broker, const mqtt::Publish& publish, uint32_t entry) {
  using enum Occasion;
  const Ledger::Entry& copy = broker.session.outbox.entries()[entry];
  const Ledger::Terms& terms = copy.terms;
  broker.NoteIf(terms.binding && !terms.fleeting && terms.origin == Origin::kPublish, kOwedCopy);
  broker.NoteIf(WaitsWithItsStream(broker, entry), kOrderedCopies);
  broker.NoteIf(terms.overlapped, kOverlap);
  broker.NoteIf(terms.overlapped && terms.identifier != 0, kOverlapWithIdentifiers);
  if (!terms.exact) return;
  broker.Note(kExactCopy);
  broker.NoteIf(terms.identifier != 0, kIdentifierOwed);
  broker.NoteIf(broker.world.messages[copy.message].expires != kNever && !publish.dup,
                kExpiryToPassOn);
  NoteProperties(broker, publish.properties);
}

}  // namespace dejanet::shadow

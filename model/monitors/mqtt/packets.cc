#include "dejanet/model/monitors/mqtt/packets.h"

#include <functional>
#include <variant>

#include "dejanet/model/monitors/mqtt/noting.h"
#include "dejanet/model/monitors/mqtt/rules.h"
#include "dejanet/model/monitors/mqtt/world.h"

namespace dejanet::shadow {
namespace {

using mqtt::PacketType;
using mqtt::Sender;
using std::get;
using Duty = ProtocolCheck::Duty;

template <PacketType kType>
Answer AnswerIn(const mqtt::Ack<kType>& ack) {
  return {kType, ack.packet_id, ack.reason};
}

// The codec lets each type of packet through in its own direction only.
void PacketRead(const Link& link, const mqtt::Packet& packet, uint32_t size) {
  Session& session = link.session;
  switch (TypeOf(packet)) {
    case PacketType::kConnack:
      return session.state.ConnackRead(link, get<mqtt::Connack>(packet));
    case PacketType::kPublish:
      return session.receiver.PublishRead(link, get<mqtt::Publish>(packet), size);
    case PacketType::kPuback:
      return session.sender.AnswerRead(link, AnswerIn(get<mqtt::Puback>(packet)));
    case PacketType::kPubrec:
      return session.sender.AnswerRead(link, AnswerIn(get<mqtt::Pubrec>(packet)));
    case PacketType::kPubcomp:
      return session.sender.AnswerRead(link, AnswerIn(get<mqtt::Pubcomp>(packet)));
    case PacketType::kPubrel:
      return session.receiver.PubrelRead(link, get<mqtt::Pubrel>(packet).packet_id);
    case PacketType::kSubscribe:
      return session.subscriptions.SubscribeRead(link, get<mqtt::Subscribe>(packet));
    case PacketType::kUnsubscribe:
      return session.subscriptions.UnsubscribeRead(link, get<mqtt::Unsubscribe>(packet));
    case PacketType::kSuback:
      if (link.party.reports_everything()) return;
      return link.party.application.Mutable().SubackRead(get<mqtt::Suback>(packet));
    case PacketType::kDisconnect:
      if (link.party.is_broker()) session.state.DisconnectRead(link, get<mqtt::Disconnect>(packet));
      return link.socket.protocol.DisconnectRead(link, get<mqtt::Disconnect>(packet).reason);
    case PacketType::kPingreq:
      return link.socket.keepalive.PingreqRead();
    case PacketType::kPingresp:
      return link.socket.keepalive.PingrespRead();
    default:
      return;
  }
}

void DisconnectWritten(const Link& link, mqtt::Reason reason) {
  if (reason == mqtt::Reason::kKeepAliveTimeout) link.socket.keepalive.JudgeTimeout(link);
  if (reason == mqtt::Reason::kReceiveMaximumExceeded) link.socket.quota.JudgeRefusal(link);
  if (link.party.is_broker()) return link.socket.closing.JudgeDisconnect(link, reason);
  link.party.orders.DisconnectWritten();
}

void SubscribeWritten(const Link& client, const mqtt::Subscribe& subscribe) {
  client.session.sender.RequestWritten(client, subscribe.packet_id);
  if (client.party.reports_everything()) return;
  client.party.application.Mutable().SubscribeWritten(subscribe);
}

void UnsubscribeWritten(const Link& client, const mqtt::Unsubscribe& unsubscribe) {
  client.session.sender.RequestWritten(client, unsubscribe.packet_id);
  if (client.party.reports_everything()) return;
  client.party.application.Mutable().UnsubscribeWritten(client, unsubscribe);
}

void PacketWritten(const Link& link, const mqtt::Packet& packet, uint32_t size) {
  Session& session = link.session;
  switch (TypeOf(packet)) {
    case PacketType::kConnack:
      return session.state.ConnackWritten(link, get<mqtt::Connack>(packet));
    case PacketType::kPublish:
      return session.sender.PublishWritten(link, get<mqtt::Publish>(packet), size);
    case PacketType::kPuback:
      return session.receiver.AnswerWritten(link, AnswerIn(get<mqtt::Puback>(packet)));
    case PacketType::kPubrec:
      return session.receiver.AnswerWritten(link, AnswerIn(get<mqtt::Pubrec>(packet)));
    case PacketType::kPubcomp:
      return session.receiver.AnswerWritten(link, AnswerIn(get<mqtt::Pubcomp>(packet)));
    case PacketType::kPubrel:
      return session.sender.PubrelWritten(link, get<mqtt::Pubrel>(packet));
    case PacketType::kSuback:
      return session.subscriptions.SubackWritten(link, get<mqtt::Suback>(packet));
    case PacketType::kUnsuback:
      return session.subscriptions.UnsubackWritten(link, get<mqtt::Unsuback>(packet));
    case PacketType::kDisconnect:
      return DisconnectWritten(link, get<mqtt::Disconnect>(packet).reason);
    case PacketType::kSubscribe:
      return SubscribeWritten(link, get<mqtt::Subscribe>(packet));
    case PacketType::kUnsubscribe:
      return UnsubscribeWritten(link, get<mqtt::Unsubscribe>(packet));
    case PacketType::kPingreq:
      return link.socket.keepalive.PingreqWritten(link);
    case PacketType::kPingresp:
      return link.socket.keepalive.PingrespWritten();
    default:
      return;
  }
}

void DoubtSession(const Context& context, uint32_t index) {
  if (index == kNone) return;
  Session& session = context.world.sessions[index];
  session.state.Doubt(context, session);
}

// What a party that does not parse strictly has to do about a faulty packet.
Duty DutyAfter(const Context& context, const Socket& socket, const mqtt::Decoded& decoded) {
  using enum mqtt::Reason;
  const mqtt::Reason reason = decoded.fault.reason;
  if (reason == kMalformedPacket || reason == kProtocolError) return Duty::kViolation;
  // An unknown version may be MQTT 3.1.
  if (!context.party.is_broker() || reason == kUnsupportedProtocolVersion) return Duty::kNone;
  if (reason == kTopicAliasInvalid || !socket.connection.has_session()) return Duty::kViolation;
  // MQTT 5 lets it refuse a topic name, which at QoS 0 does not show. Nor does a filter do any harm
  // in an UNSUBSCRIBE.
  const auto* publish = std::get_if<mqtt::Publish>(&decoded.packet);
  if (publish == nullptr) {
    return TypeOf(decoded.packet) == PacketType::kSubscribe ? Duty::kBadTopic : Duty::kNone;
  }
  const bool unseen = socket.connection.is_mqtt5() && publish->qos == mqtt::Qos::kAtMostOnce;
  return unseen ? Duty::kNone : Duty::kBadTopic;
}

// The party may be more forgiving than the codec, and from here on there is then no knowing what it
// has been told.
void FaultRead(const Context& context, Socket& socket, mqtt::Decoded decoded) {
  if (!decoded.fault) {
    decoded.fault = {mqtt::Reason::kProtocolError, "CONNECT must come first, and only once"};
  }
  const auto* connect = std::get_if<mqtt::Connect>(&decoded.packet);
  if (connect != nullptr && !socket.connection.has_session()) {
    socket.connection.set_version(connect->version);
  }
  const bool strict = context.promises(Promise::kStrictParsing);
  const Duty duty = strict ? Duty::kViolation : DutyAfter(context, socket, decoded);
  if (duty != Duty::kNone)
    socket.protocol.ViolationRead(context, socket, decoded.fault.cause, duty);
  socket.in.Abandon();
  if (!socket.connection.has_session()) socket.out.Abandon();  // Its version is unknown.
  if (strict) return;
  context.party.callbacks.LoseTrack();
  socket.quota.ForgetWindow();
  DoubtSession(context,
               context.party.is_broker() ? socket.connection.session() : context.party.session);
}

void FaultWritten(const Context& context, Socket& socket, const mqtt::Decoded& decoded) {
  if (socket.out.is_mqtt31()) {
    // Anything may happen to a client's session on a connection that cannot be read.
    socket.in.Abandon();
    context.party.backoff.LoseCount();
    return DoubtSession(context, context.party.session);
  }
  // A broker that took a faulty PUBLISH in has to pass it on unaltered.
  const bool forwarded = context.party.is_broker() && !context.broker().unseen.empty() &&
                         TypeOf(decoded.packet) == PacketType::kPublish;
  if (!forwarded) {
    context.Broken(kMalformedPacket.Because(decoded.fault.cause),
                   "wrote bytes that are not MQTT: ", decoded.fault.cause);
  }
  DoubtSession(context, socket.connection.session());
}

[[gnu::always_inline]] inline void BeforeBytes(const Context& context, uint32_t index) {
  context.party.process.Acted(context.now);
  const Socket& socket = context.world.sockets[index];
  if (socket.keepalive.MayBeDue(context.now) || socket.protocol.must_close()) {
    JudgeDeadlines(context, index);
  }
  if (!context.party.is_broker()) return;
  Broker& broker = context.broker();
  if (!socket.connection.has_session()) broker.limiter.Served(context, index);
  broker.wills.PublishDue(context);
}

void AfterBytes(const Context& context, uint32_t index) {
  Socket& socket = context.world.sockets[index];
  if (socket.connection.has_session() &&
      context.world.sessions[socket.connection.session()].outbox.most_messages() > 0) {
    socket.quota.UpdateIdleness(LinkOf(context, index));
  } else {
    socket.quota.EndIdleness();
  }
  if (socket.quota.full() || socket.quota.holds_answer()) {
    socket.quota.UpdateHeldAnswer(LinkOf(context, index));
  }
}

}  // namespace

void JudgeDeadlines(const Context& context, uint32_t socket) {
  Socket& open = context.world.sockets[socket];
  if (open.keepalive.untimed() || context.party.process.stopped()) return;
  if (context.Hindered(socket)) {
    open.keepalive.Postpone(context.now);
    open.protocol.Postpone(context.now);
    return;
  }
  open.protocol.JudgeDuty(context, open);
  if (!open.in.garbled()) open.keepalive.JudgeConnectTimeout(context);
  if (open.connection.connected()) open.keepalive.JudgeSilence(LinkOf(context, socket));
}

void FaultyWrappingRead(const Context& context, uint32_t socket, const char* cause) {
  BeforeBytes(context, socket);
  Socket& open = context.world.sockets[socket];
  if (open.in.garbled()) return;
  FaultRead(context, open, {.fault = {mqtt::Reason::kProtocolError, cause}});
}

void LoseSight(const Context& context, uint32_t socket) {
  Socket& open = context.world.sockets[socket];
  open.in.Abandon();
  open.out.Abandon();
  open.keepalive.ClockStepped();  // So none of its deadlines counts.
  open.closing.Excuse();
  if (context.party.is_broker())
    context.broker().wills.Discard(context, open.will, /*unsure=*/true);
  DoubtSession(context, open.connection.session());
}

void BytesRead(const Context& context, uint32_t socket, std::string_view bytes) {
  if (bytes.empty()) return;
  BeforeBytes(context, socket);
  Socket& open = context.world.sockets[socket];
  const bool broker = context.party.is_broker();
  if (open.quota.idle()) open.quota.JudgeIdleness(LinkOf(context, socket));
  if (open.quota.holds_answer()) open.quota.JudgeHeldAnswer(LinkOf(context, socket));
  // A broker that is paused, or draining a connection that it has given up, does not listen.
  const bool listening = broker && !context.Hindered(socket);
  if (listening) open.attachment.Read(context.now);
  if (broker) {
    open.keepalive.BrokerRead(context, listening);
    open.receiver.BeginRead();
  } else {
    open.keepalive.ClientRead(context.now);
  }
  const auto handle = [&](const mqtt::Decoded& decoded, uint8_t first_byte) {
    const auto* connect = std::get_if<mqtt::Connect>(&decoded.packet);
    if (decoded.fault || open.connection.has_session() == (connect != nullptr)) {
      if (!broker) open.protocol.FaultyHeaderRead(context, open, first_byte);
      FaultRead(context, open, decoded);
    } else if (connect != nullptr) {
      SessionCheck::ConnectRead(context, socket, *connect);
      open.closing.PacketRead(LinkOf(context, socket), decoded);
      if (context.notes_occasions()) NotePacketRead(LinkOf(context, socket), decoded.packet);
    } else {
      const Link link = LinkOf(context, socket);
      if (link.notes_occasions()) NotePacketRead(link, decoded.packet);
      if (listening) open.keepalive.BrokerTookPacket(context.now);
      if (broker) open.closing.PacketRead(link, decoded);
      if (!broker) context.party.progress.PacketRead(link, decoded);
      open.capabilities.PacketRead(link, decoded);
      open.protocol.PacketRead(link, TypeOf(decoded.packet));
      PacketRead(link, decoded.packet, decoded.size);
    }
  };
  // A party may look at a packet only once it has all of it.
  const bool lenient = !context.promises(Promise::kStrictParsing);
  const auto skip = [&](std::string_view unread) {
    if (broker && lenient) context.broker().unseen.Read(context, socket, unread);
  };
  open.in.Feed(bytes, open.connection, broker ? Sender::kClient : Sender::kServer,
               {.whole_packets = lenient, .bridges = lenient}, std::cref(handle), skip);
  AfterBytes(context, socket);
}

void BytesWritten(const Context& context, uint32_t socket, std::string_view bytes) {
  if (bytes.empty()) return;
  BeforeBytes(context, socket);
  Socket& open = context.world.sockets[socket];
  const bool broker = context.party.is_broker();
  // A broker may refuse a connection before it knows which version to do so in.
  if (broker && !open.connection.has_session()) open.out.Abandon();
  if (!broker || context.Hindered(socket)) open.keepalive.Postpone(context.now);
  open.connection.Unblock();
  const auto handle = [&](const mqtt::Decoded& decoded, uint8_t /*first_byte*/) {
    if (decoded.fault) return FaultWritten(context, open, decoded);
    if (context.notes_occasions()) NotePacketWritten(context, socket, decoded.packet);
    open.protocol.PacketWritten(context, open, decoded.packet);
    open.capabilities.PacketWritten(context, open, decoded);
    if (open.connection.has_session()) {
      PacketWritten(LinkOf(context, socket), decoded.packet, decoded.size);
    } else if (const auto* connect = std::get_if<mqtt::Connect>(&decoded.packet)) {
      context.own_session().state.ConnectWritten(context, socket, *connect);
    }
  };
  open.out.Feed(bytes, open.connection, broker ? Sender::kServer : Sender::kClient,
                {.bridges = !context.promises(Promise::kStrictParsing)}, std::cref(handle),
                [](std::string_view /*unread*/) {});
  open.quota.EndIdleness();
  AfterBytes(context, socket);
}

}  // namespace dejanet::shadow

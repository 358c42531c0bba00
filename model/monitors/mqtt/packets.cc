#include <algorithm>
#include <functional>
#include <utility>
#include <variant>

#include "model/monitors/mqtt/checks.h"
#include "model/monitors/mqtt/rules.h"

namespace dejanet::shadow {
namespace {

using mqtt::PacketType;
using mqtt::Sender;
using std::get;

template <PacketType kType>
Answer AnswerIn(const mqtt::Ack<kType>& ack) {
  return {kType, ack.packet_id, ack.reason};
}

// The codec lets each type of packet through in its own direction only.
void PacketRead(const Link& link, const mqtt::Packet& packet, uint32_t size) {
  switch (TypeOf(packet)) {
    case PacketType::kConnack:
      return ConnackRead(link, get<mqtt::Connack>(packet));
    case PacketType::kPublish:
      return PublishRead(link, get<mqtt::Publish>(packet), size);
    case PacketType::kPuback:
      return AnswerRead(link, AnswerIn(get<mqtt::Puback>(packet)));
    case PacketType::kPubrec:
      return AnswerRead(link, AnswerIn(get<mqtt::Pubrec>(packet)));
    case PacketType::kPubcomp:
      return AnswerRead(link, AnswerIn(get<mqtt::Pubcomp>(packet)));
    case PacketType::kPubrel:
      return PubrelRead(link, get<mqtt::Pubrel>(packet).packet_id);
    case PacketType::kSubscribe:
      return SubscribeRead(link, get<mqtt::Subscribe>(packet));
    case PacketType::kUnsubscribe:
      return UnsubscribeRead(link, get<mqtt::Unsubscribe>(packet));
    case PacketType::kDisconnect:
      if (link.party.is_broker()) DisconnectRead(link, get<mqtt::Disconnect>(packet));
      link.socket.heard_goodbye = true;
      return;
    case PacketType::kPingreq:
      ++link.socket.pings_due;
      return;
    case PacketType::kPingresp:
      link.socket.pings_due = 0;
      return;
    default:
      return;
  }
}

void PacketWritten(const Link& link, const mqtt::Packet& packet, uint32_t size) {
  switch (TypeOf(packet)) {
    case PacketType::kConnack:
      return ConnackWritten(link, get<mqtt::Connack>(packet));
    case PacketType::kPublish:
      return PublishWritten(link, get<mqtt::Publish>(packet), size);
    case PacketType::kPuback:
      return AnswerWritten(link, AnswerIn(get<mqtt::Puback>(packet)));
    case PacketType::kPubrec:
      return AnswerWritten(link, AnswerIn(get<mqtt::Pubrec>(packet)));
    case PacketType::kPubcomp:
      return AnswerWritten(link, AnswerIn(get<mqtt::Pubcomp>(packet)));
    case PacketType::kPubrel:
      return PubrelWritten(link, get<mqtt::Pubrel>(packet));
    case PacketType::kSuback:
      return SubackWritten(link, get<mqtt::Suback>(packet));
    case PacketType::kUnsuback:
      return UnsubackWritten(link, get<mqtt::Unsuback>(packet));
    case PacketType::kDisconnect:
      if (get<mqtt::Disconnect>(packet).reason == mqtt::Reason::kKeepAliveTimeout)
        JudgeTimeout(link);
      return JudgeRefusal(link, get<mqtt::Disconnect>(packet));
    case PacketType::kSubscribe:
      return JudgeRequestId(link, get<mqtt::Subscribe>(packet).packet_id);
    case PacketType::kUnsubscribe:
      return JudgeRequestId(link, get<mqtt::Unsubscribe>(packet).packet_id);
    case PacketType::kPingreq:
      if (!link.party.strict()) link.socket.pings_due = 1;
      // Otherwise it may have been queued before the last bytes were heard.
      if (link.socket.heard == link.now || link.socket.was_blocked) return;
      link.socket.pinged = std::min(link.socket.pinged, link.now);
      return;
    case PacketType::kPingresp:
      if (link.socket.pings_due > 0) --link.socket.pings_due;
      return;
    default:
      return;
  }
}

// dejanet closes on what its codec rejects. Another party may be more forgiving, and from here on
// there is no knowing what it has been told.
void LoseSight(const Scene& scene, Socket& socket, mqtt::Fault fault) {
  if (!fault) fault = {mqtt::Reason::kProtocolError, "CONNECT must come first, and only once"};
  // Other faults may be answered with a code, or be MQTT 3.1.
  if (fault.reason == mqtt::Reason::kMalformedPacket ||
      fault.reason == mqtt::Reason::kProtocolError || scene.party.strict()) {
    ViolationRead(scene, socket, fault.cause);
  }
  socket.in.Abandon();
  if (socket.session == kNone) socket.out.Abandon();  // Its version is unknown.
  if (scene.party.strict()) return;
  socket.window_known = false;
  if (scene.party.is_broker()) scene.broker().blind = true;
  const uint32_t session = scene.party.is_broker() ? socket.session : scene.party.session;
  if (session != kNone) Doubt(scene.world, scene.world.sessions[session]);
}

// Anything may happen to its session on a connection that cannot be read.
void LoseSightOfClient(const Scene& client, Socket& socket) {
  socket.in.Abandon();
  client.party.backoff.LoseCount();
  Doubt(client.world, client.world.sessions[client.party.session]);
}

[[gnu::always_inline]] inline void NoteActivity(const Scene& scene, uint32_t socket) {
  if (std::exchange(scene.party.disturbed, false)) scene.party.calm_since = scene.now;
  const Socket& open = scene.world.sockets[socket];
  const bool quiet = open.keepalive != Duration::zero() && scene.now - open.active > open.keepalive;
  if (quiet || open.duty != Socket::kNoDuty || open.pinged != kNever) JudgeSilence(scene, socket);
  if (!scene.party.is_broker()) return;
  if (open.phase == Socket::kOpened) scene.broker().limiter.Served(scene, socket);
  if (!scene.broker().delayed_wills.empty()) PublishDueWills(scene);
}

void NoteBacklog(const Scene& scene, uint32_t socket) {
  Socket& open = scene.world.sockets[socket];
  if (open.session != kNone && scene.world.sessions[open.session].outbox.most_messages() > 0) {
    return NoteStarvation(LinkOf(scene, socket));
  }
  open.starved_since = kNever;
}

}  // namespace

void BytesRead(const Scene& scene, uint32_t socket, std::string_view bytes) {
  if (bytes.empty()) return;
  NoteActivity(scene, socket);
  Socket& open = scene.world.sockets[socket];
  const bool broker = scene.party.is_broker();
  if (open.starved_since != kNever) JudgeStarvation(LinkOf(scene, socket));
  // A broker that is paused, or draining a connection that it has given up, does not listen.
  const bool listens = broker && !scene.Hindered(socket);
  if (listens) open.last_read = scene.now;
  if (broker) {
    open.may_have_timed_out = open.keepalive != Duration::zero() && MayHaveTimedOut(scene, open);
    open.active = scene.now;
    // dejanet's broker takes a part of a packet as a sign of life.
    if (listens && scene.party.strict()) open.heard = scene.now;
    open.read_qos0 = false;
  } else {
    open.heard = scene.now;
    open.pinged = kNever;
  }
  const Sender sender = broker ? Sender::kClient : Sender::kServer;
  const auto handle = [&](const mqtt::Decoded& decoded) {
    const auto* connect = std::get_if<mqtt::Connect>(&decoded.packet);
    if (decoded.fault || (open.session == kNone) != (connect != nullptr)) {
      LoseSight(scene, open, decoded.fault);
    } else if (connect != nullptr) {
      open.last_read = scene.now;
      ConnectRead(scene, socket, *connect);
    } else {
      const Link link = LinkOf(scene, socket);
      if (listens) open.heard = scene.now;
      CheckAgainstOwnOffer(link, decoded);
      PacketRead(link, decoded.packet, decoded.size);
    }
  };
  // Another make may look at a packet only once it has all of it.
  open.in.Feed(bytes, open.version, open.session, sender, /*patient=*/!scene.party.strict(),
               std::cref(handle));
  NoteBacklog(scene, socket);
}

void BytesWritten(const Scene& scene, uint32_t socket, std::string_view bytes) {
  if (bytes.empty()) return;
  NoteActivity(scene, socket);
  Socket& open = scene.world.sockets[socket];
  const bool broker = scene.party.is_broker();
  // A broker may refuse a connection before it knows which version to do so in.
  if (broker && open.session == kNone) open.out.Abandon();
  if (!broker || scene.Hindered(socket)) open.active = scene.now;
  open.blocked = false;
  const Sender sender = broker ? Sender::kServer : Sender::kClient;
  const auto handle = [&](const mqtt::Decoded& decoded) {
    const auto* connect = std::get_if<mqtt::Connect>(&decoded.packet);
    if (!decoded.fault) JudgeFrame(scene, socket, decoded);
    if (decoded.fault && open.out.is_mqtt31()) {
      LoseSightOfClient(scene, open);
    } else if (decoded.fault) {
      // A broker that took a faulty PUBLISH in has to pass it on unaltered.
      if (!broker || !scene.broker().blind || TypeOf(decoded.packet) != PacketType::kPublish)
        scene.Broken(kMalformedPacket, "wrote bytes that are not MQTT: ", decoded.fault.cause);
      if (open.session != kNone) Doubt(scene.world, scene.world.sessions[open.session]);
    } else if (open.session != kNone) {
      PacketWritten(LinkOf(scene, socket), decoded.packet, decoded.size);
    } else if (connect != nullptr) {
      ConnectWritten(scene, socket, *connect);
    }
  };
  open.out.Feed(bytes, open.version, open.session, sender, /*patient=*/false, std::cref(handle));
  open.starved_since = kNever;
  NoteBacklog(scene, socket);
}

}  // namespace dejanet::shadow

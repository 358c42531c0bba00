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
      return JudgeRefusal(link, get<mqtt::Disconnect>(packet));
    default:
      return;
  }
}

// dejanet closes on what its codec rejects. Another party may be more forgiving, and from here on
// there is no knowing what it has been told.
void LoseSight(const Scene& scene, Socket& socket) {
  socket.in.Abandon();
  if (socket.session == kNone) socket.out.Abandon();  // Its version is unknown.
  if (scene.party.strict()) return;
  socket.window_known = false;
  if (scene.party.is_broker()) scene.broker().blind = true;
  const uint32_t session = scene.party.is_broker() ? socket.session : scene.party.session;
  if (session != kNone) Doubt(scene.world, scene.world.sessions[session]);
}

void NoteActivity(const Scene& scene, uint32_t socket) {
  if (std::exchange(scene.party.disturbed, false)) scene.party.calm_since = scene.now;
  if (scene.party.is_broker() && scene.world.sockets[socket].phase == Socket::kOpened) {
    scene.broker().limiter.Served(scene, socket);
  }
}

}  // namespace

void BytesRead(const Scene& scene, uint32_t socket, std::string_view bytes) {
  if (bytes.empty()) return;
  NoteActivity(scene, socket);
  Socket& open = scene.world.sockets[socket];
  const bool broker = scene.party.is_broker();
  if (open.session != kNone) JudgeStarvation(LinkOf(scene, socket));
  // A broker that is paused, or draining a connection that it has given up, does not listen.
  if (broker && !open.blocked && !scene.broker().limiter.may_be_paused(socket)) {
    open.last_read = scene.now;
  }
  const Sender sender = broker ? Sender::kClient : Sender::kServer;
  open.in.Feed(bytes, open.version, sender, [&](const mqtt::Decoded& decoded) {
    const auto* connect = std::get_if<mqtt::Connect>(&decoded.packet);
    if (decoded.fault || (open.session == kNone) != (connect != nullptr)) {
      LoseSight(scene, open);
    } else if (connect != nullptr) {
      open.last_read = scene.now;
      ConnectRead(scene, socket, *connect);
    } else {
      PacketRead(LinkOf(scene, socket), decoded.packet, decoded.size);
    }
  });
  if (open.session != kNone) NoteStarvation(LinkOf(scene, socket));
}

void BytesWritten(const Scene& scene, uint32_t socket, std::string_view bytes) {
  if (bytes.empty()) return;
  NoteActivity(scene, socket);
  Socket& open = scene.world.sockets[socket];
  const bool broker = scene.party.is_broker();
  // A broker may refuse a connection before it knows which version to do so in.
  if (broker && open.session == kNone) open.out.Abandon();
  open.blocked = false;
  const Sender sender = broker ? Sender::kServer : Sender::kClient;
  open.out.Feed(bytes, open.version, sender, [&](const mqtt::Decoded& decoded) {
    const auto* connect = std::get_if<mqtt::Connect>(&decoded.packet);
    if (decoded.fault) {
      scene.Broken(kMalformedPacket, "wrote bytes that are not MQTT: ", decoded.fault.cause);
      if (open.session != kNone) Doubt(scene.world, scene.world.sessions[open.session]);
    } else if (open.session != kNone) {
      PacketWritten(LinkOf(scene, socket), decoded.packet, decoded.size);
    } else if (connect != nullptr) {
      ConnectWritten(scene, socket, *connect);
    }
  });
  open.starved_since = kNever;
  if (open.session != kNone) NoteStarvation(LinkOf(scene, socket));
}

}  // namespace dejanet::shadow

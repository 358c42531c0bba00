#include <algorithm>
#include <chrono>

#include "model/monitors/mqtt/checks.h"
#include "model/monitors/mqtt/fingerprint.h"
#include "model/monitors/mqtt/rules.h"

namespace dejanet::shadow {
namespace {

using mqtt::PropertyId;

Duration ExpiryOf(uint32_t seconds) {
  return seconds == UINT32_MAX ? kForever : Duration(std::chrono::seconds(seconds));
}

void ShortenExpiry(Socket& socket, mqtt::Properties properties) {
  const auto seconds = properties.Number(PropertyId::kSessionExpiryInterval);
  if (seconds) socket.session_expiry = std::min(socket.session_expiry, ExpiryOf(*seconds));
}

bool MayHaveExpired(const Link& link) { return link.session.may_expire <= link.now; }

void DoubtReceipts(Session& session) {
  session.receipts.ForEach([](Receipt& receipt) { receipt.uncertain = true; });
}

// The party may have discarded the session.
void MayBeLost(World& world, Session& session) {
  WaiveMessages(session);
  session.inbox.Waive();
  DoubtReceipts(session);
  for (const uint64_t key : session.subscriptions.SortedKeys()) {
    world.subscriptions[session.subscriptions[key]].confirmed = false;
  }
}

void ClearSession(const Scene& scene, Session& session) {
  for (const uint64_t key : session.subscriptions.SortedKeys()) {
    RemoveSubscription(scene, session.subscriptions[key]);
  }
  ClearReceipts(scene, session);
  session.outbox.Clear(scene.world.messages);
  session.inbox.Clear(scene.world.messages);
  session.flights.Clear();
  session.completions.Clear();
}

// The socket stops being its session's current one.
void Detach(const Link& link) {
  if (!link.current()) return;
  Session& session = link.session;
  Socket& socket = link.socket;
  CarryReceipts(link);
  CarryFlights(link);
  if (link.party.is_broker()) {
    for (; !session.requested.empty(); session.requested.PopFront()) {
      Subscription& subscription = link.world.subscriptions[session.requested.front()];
      subscription.request_id = 0;
      subscription.request_index = 0;
    }
    // With no CONNACK to tell, the broker may have put a new session in place of an expired one.
    if (socket.phase == Socket::kConnecting && MayHaveExpired(link)) MayBeLost(link.world, session);
    // The broker may have given up on the connection at any time since it last heard from it.
    if (socket.session_expiry != kForever) {
      const Time expiry = After(socket.last_read, socket.session_expiry);
      session.may_expire = std::min(session.may_expire, expiry - link.party.promise.slack);
    }
    const bool unused = socket.session_is_new && session.subscriptions.size() == 0;
    socket.transient &= socket.phase == Socket::kConnected || unused;
  }
  session.socket = kNone;
  socket.phase = Socket::kDetached;
}

void Attach(const Scene& scene, uint32_t socket, uint32_t session, const mqtt::Connect& connect) {
  Session& shadow = scene.world.sessions[session];
  if (shadow.socket != kNone) {
    const Link displaced = LinkOf(scene, shadow.socket);
    Detach(displaced);
    displaced.socket.transient = false;
  }
  shadow.socket = socket;
  ++shadow.attached;
  Socket& open = scene.world.sockets[socket];
  open.session = session;
  open.phase = Socket::kConnecting;
  open.version = connect.version;
  open.clean_start = connect.clean_start;
}

void NoteWill(const Scene& scene, const mqtt::Will& will) {
  Broker& broker = scene.broker();
  broker.wills[MessageKey(will.topic, will.payload)] = true;
  if (will.retain) broker.retained_topics[Fingerprint(will.topic)] = true;
  if (broker.wills_set < scene.party.promise.window.max_queued_messages) ++broker.wills_set;
}

// The broker says that it has no session, so it must not have owed anything.
void BeginNewSession(const Link& link) {
  Session& session = link.session;
  if (MayHaveExpired(link)) WaiveMessages(session);
  size_t owed = session.outbox.CountOwed(link.world.messages, link.expiry_horizon());
  session.flights.ForEach([&](const Flight& flight) {
    owed += flight.binding && flight.stage == Flight::kPublishWritten;
  });
  if (owed > 0) {
    link.Broken(kMessageLost, "no longer has the session", link.Peer("of"), ", in which it owed ",
                owed, " message(s)");
  }
  WaiveMessages(session);
  session.flights.Clear();
  session.receipts.ForEach([](Receipt& receipt) { receipt.uncertain |= receipt.carried; });
  for (const uint64_t key : session.subscriptions.SortedKeys()) {
    Subscription& subscription = link.world.subscriptions[session.subscriptions[key]];
    subscription.confirmed = false;
    if (subscription.request_id == 0) RemoveSubscription(link, session.subscriptions[key]);
  }
  // A SUBSCRIBE that came right behind the CONNECT may already have earned messages.
  if (session.subscribes_pipelined) return;
  session.outbox.Clear(link.world.messages);
  session.subscribes = session.early_qos0 = session.largest_packet = 0;
  session.doubted = false;
}

// A client whose session is gone may publish its unfinished messages afresh, or give them up.
// dejanet's has to say so if it does.
void BeginNewClientSession(const Link& link) {
  Session& session = link.session;
  if (!link.party.strict()) WaiveMessages(session);
  session.flights.ForEach([&](const Flight& flight) {
    if (flight.on_wire || flight.key == 0 || !link.party.keeps_books()) return;
    session.outbox.Permit(link.world.messages, flight.key, link.sending_scope(),
                          flight.binding && !flight.acknowledged);
  });
  session.flights.EraseIf(session.flights.size(), [](const Flight& f) { return !f.on_wire; });
  DoubtReceipts(session);
}

}  // namespace

void ConnectRead(const Scene& broker, uint32_t socket, const mqtt::Connect& connect) {
  const bool anonymous = connect.client_id.empty();
  const uint64_t key = anonymous ? Combine(1, socket) : Fingerprint(connect.client_id);
  KeyTable<uint32_t>& sessions = broker.broker().sessions;
  const bool is_new = sessions.Find(key) == nullptr;
  if (is_new) {
    sessions[key] = broker.world.sessions.Add(
        {.key = key, .client_id = std::string(connect.client_id), .anonymous = anonymous});
  }
  Attach(broker, socket, sessions[key], connect);

  const Link link = LinkOf(broker, socket);
  Session& session = link.session;
  const bool may_have_store =
      !broker.party.strict() || broker.party.promise.durability != Durability::kNone;
  if (is_new && may_have_store) Doubt(broker.world, session);
  if (connect.clean_start) MayBeLost(broker.world, session);
  session.subscribes_pipelined = false;
  session.max_packet_size =
      connect.properties.Number(PropertyId::kMaximumPacketSize).value_or(mqtt::kMaxPacketSize);
  if (session.max_packet_size < session.largest_packet) WaiveMessages(session);

  const Duration expiry =
      connect.version == mqtt::Version::k5
          ? ExpiryOf(connect.properties.Number(PropertyId::kSessionExpiryInterval).value_or(0))
          : (connect.clean_start ? Duration::zero() : kForever);
  link.socket.session_expiry = std::min(expiry, broker.broker().max_session_expiry);
  link.socket.transient = expiry == Duration::zero();
  link.socket.session_is_new = is_new;
  if (connect.will) NoteWill(broker, *connect.will);
  PeerWindowRead(link, connect.properties);
}

void ConnackWritten(const Link& broker, const mqtt::Connack& connack) {
  if (!broker.current()) {
    // Two handshakes overlapped, and only dejanet is known to take them in order.
    if (!broker.party.strict() && !IsFailure(connack.reason)) Doubt(broker.world, broker.session);
    return;
  }
  if (broker.socket.phase != Socket::kConnecting) return;
  if (IsFailure(connack.reason)) return Detach(broker);
  if (!connack.session_present) {
    BeginNewSession(broker);
  } else if (broker.socket.session_is_new) {
    Doubt(broker.world, broker.session);
  }
  broker.socket.phase = Socket::kConnected;
  broker.socket.session_is_new = !connack.session_present;
  broker.socket.transient &= !connack.properties.Has(PropertyId::kSessionExpiryInterval);
  broker.session.may_expire = kNever;
  ShortenExpiry(broker.socket, connack.properties);
  OwnWindowWritten(broker, connack.properties);
}

void DisconnectRead(const Link& broker, const mqtt::Disconnect& disconnect) {
  ShortenExpiry(broker.socket, disconnect.properties);
  if (!broker.current() && !disconnect.properties.empty()) MayBeLost(broker.world, broker.session);
}

void ConnectWritten(const Scene& client, uint32_t socket, const mqtt::Connect& connect) {
  Attach(client, socket, client.party.session, connect);
  const Link link = LinkOf(client, socket);
  if (connect.clean_start) BeginNewClientSession(link);
  OwnWindowWritten(link, connect.properties);
}

void ConnackRead(const Link& client, const mqtt::Connack& connack) {
  if (client.socket.phase != Socket::kConnecting) return;
  client.party.backoff.ConnackRead(!IsFailure(connack.reason));
  if (IsFailure(connack.reason)) return Detach(client);
  if (!connack.session_present) {
    BeginNewClientSession(client);
  } else if (client.socket.clean_start) {
    client.party.backoff.LoseCount();  // The client should treat that as a protocol error.
  }
  const bool narrowed = connack.properties.Has(PropertyId::kMaximumPacketSize) ||
                        connack.properties.Has(PropertyId::kMaximumQos);
  if (narrowed && !client.party.strict()) WaiveMessages(client.session);
  client.socket.phase = Socket::kConnected;
  client.socket.session_is_new = !connack.session_present;
  PeerWindowRead(client, connack.properties);
}

void LeaveSession(const Link& link) {
  Detach(link);
  Session& session = link.session;
  if (--session.attached > 0 || !link.party.is_broker()) return;
  if (!link.socket.transient && !session.anonymous) return;
  ClearSession(link, session);
  link.broker().sessions.Erase(session.key);
  link.world.sessions.Free(link.socket.session);
}

void WaiveMessages(Session& session) {
  session.outbox.Waive();
  session.flights.ForEach([](Flight& flight) { flight.binding = false; });
}

void Doubt(World& world, Session& session) {
  MayBeLost(world, session);
  session.doubted = true;
  session.outbox.Allow(Ledger::kAnything);
  session.inbox.Allow(Ledger::kAnything);
}

void ProcessEnded(const Scene& scene, bool cleanly) {
  const Durability durability = scene.party.promise.durability;
  const bool kept = durability == Durability::kBeforeAcknowledging ||
                    (cleanly && durability == Durability::kOnCleanStop);
  if (scene.party.is_broker()) {
    if (kept) return;
    // It may come back with nothing, or with whatever it saved some time ago.
    KeyTable<uint32_t>& sessions = scene.broker().sessions;
    for (const uint64_t key : sessions.SortedKeys()) {
      Doubt(scene.world, scene.world.sessions[sessions[key]]);
    }
    return;
  }
  Session& session = scene.world.sessions[scene.party.session];
  if (kept) return;
  if (cleanly && scene.party.strict()) {
    MayBeLost(scene.world, session);
  } else if (scene.party.strict() && durability == Durability::kNone) {
    ClearSession(scene, session);
  } else {
    Doubt(scene.world, session);
  }
}

void ExpiryClockStepped(const Scene& scene) {
  scene.party.clock_stepped = true;
  if (!scene.party.is_broker()) return;
  for (const uint32_t socket : scene.party.sockets) {
    Time& last_read = scene.world.sockets[socket].last_read;
    last_read = std::min(last_read, scene.now);
  }
  KeyTable<uint32_t>& sessions = scene.broker().sessions;
  for (const uint64_t key : sessions.SortedKeys()) {
    Time& may_expire = scene.world.sessions[sessions[key]].may_expire;
    if (may_expire != kNever) may_expire = Time::min();
  }
}

}  // namespace dejanet::shadow

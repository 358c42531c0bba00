#include <algorithm>
#include <chrono>
#include <utility>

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
  session.held = false;
  WaiveMessages(session);
  if (!session.inbox.unused()) session.inbox.Change().Waive();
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
  if (!session.inbox.unused()) session.inbox.Change().Clear(scene.world.messages);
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
  // It may have gone on reading acknowledgements, and anything else, after the codec gave up.
  if (socket.in.garbled() && !link.party.strict()) Doubt(link.world, session);
  if (link.party.is_broker()) {
    if (session.shares) ForgetShares(link);
    // Another make may look retained messages up as it sends them.
    if (session.awaits_retained && (!session.requested->empty() || !link.party.strict())) {
      session.outbox.WaiveRetained();
    }
    for (; !session.requested->empty(); session.requested.Change().PopFront()) {
      Subscription& subscription = link.world.subscriptions[session.requested->front()];
      subscription.ticket = 0;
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
    displaced.socket.displaced = scene.party.is_broker() && displaced.socket.accepted;
    if (displaced.socket.displaced) shadow.displaced = displaced.socket_index;
    ContestWill(scene, displaced.socket.will, connect.clean_start);
  }
  shadow.socket = socket;
  ++shadow.attached;
  Socket& open = scene.world.sockets[socket];
  open.session = session;
  open.phase = Socket::kConnecting;
  open.version = connect.version;
  open.clean_start = connect.clean_start;
  open.keepalive = std::chrono::seconds(connect.keepalive);
  open.active = open.heard = scene.now;
}

void JudgeSessionPresent(const Link& link, bool present) {
  const Socket& socket = link.socket;
  const Broker& broker = link.broker();
  if (broker.blind && !socket.clean_start) return;
  const bool unseen =
      broker.has_unseen_sessions || link.party.promise.durability != Durability::kNone;
  if (present && (socket.clean_start || (socket.session_is_new && !unseen))) {
    link.Broken(kSessionInvented, "set Session Present", link.Peer("for"),
                socket.clean_start ? " after a clean start" : ", which has no session");
  } else if (present && socket.session_is_over) {
    link.Broken(kSessionOutlivesExpiry, "resumed the session", link.Peer("of"),
                " after its expiry interval had passed");
  } else if (!present && link.session.held && !MayHaveExpired(link)) {
    link.Broken(kSessionLost, "no longer has the session", link.Peer("of"),
                ", which had neither expired nor been ended");
  }
}

void ReportSilentTakeover(const Link& link) {
  link.Broken(kTakeoverWithoutReason, "closed the old connection", link.Peer("of"),
              " without DISCONNECT 0x8E when a new one took over");
}

// The broker has accepted the session's new connection.
void CompleteTakeover(const Link& link, bool session_present) {
  Session& session = link.session;
  if (std::exchange(session.silently_displaced, false)) ReportSilentTakeover(link);
  SucceedWill(link, session.will, session_present);
  if (session.displaced == kNone) return;
  Socket& old = link.world.sockets[std::exchange(session.displaced, kNone)];
  SucceedWill(link, old.will, session_present);
  if (old.duty == Socket::kWillSeen) old.duty = Socket::kNoDuty;
  MustClose(link, old, Socket::kTakeover);
}

void JudgeDisplacedClose(const Link& link) {
  const Socket& socket = link.socket;
  if (socket.version != mqtt::Version::k5 || !socket.accepted || socket.gave_reason ||
      socket.heard_goodbye || socket.blocked || socket.in.garbled() || socket.out.garbled() ||
      socket.duty == Socket::kViolation || link.party.stopped || MayHaveTimedOut(link, socket)) {
    return;
  }
  if (link.session.displaced != link.socket_index) return ReportSilentTakeover(link);
  link.session.silently_displaced = link.session.socket != kNone;
}

// Whether the broker surely acts on a DISCONNECT that it reads now, having not given up already.
bool SurelyHeeds(const Link& link) {
  const Socket& socket = link.socket;
  return link.established() && socket.duty == Socket::kNoDuty && socket.answers_due == 0 &&
         !socket.read_qos0 && socket.requests->empty() && !link.Hindered(link.socket_index) &&
         !MayHaveTimedOut(link, socket) && !link.party.stopped && link.steady();
}

void ForEachSession(const Scene& broker, auto visit) {
  KeyTable<uint32_t>& sessions = broker.broker().sessions;
  for (const uint64_t key : sessions.SortedKeys())
    visit(broker.world.sessions[*sessions.Find(key)]);
}

// The broker says that it has no session.
void BeginNewSession(const Link& link) {
  Session& session = link.session;
  WaiveMessages(session);
  session.flights.Clear();
  session.receipts.ForEach([](Receipt& receipt) { receipt.uncertain |= receipt.carried; });
  for (const uint64_t key : session.subscriptions.SortedKeys()) {
    Subscription& subscription = link.world.subscriptions[session.subscriptions[key]];
    subscription.confirmed = false;
    if (subscription.ticket == 0) RemoveSubscription(link, session.subscriptions[key]);
  }
  // A SUBSCRIBE that came right behind the CONNECT may already have earned messages.
  if (session.subscribes_pipelined) return;
  session.outbox.Clear(link.world.messages);
  session.subscribes = session.early_qos0 = session.largest_packet = 0;
  session.doubted = session.shares = session.awaits_retained = session.had_expiring = false;
  session.open_topics = {};
}

// Either party has seen a successful CONNACK.
void Accept(const Link& link, const mqtt::Connack& connack) {
  Socket& socket = link.socket;
  socket.phase = Socket::kConnected;
  socket.fresh = socket.session_is_new = !connack.session_present;
  socket.active = link.now;
  if (const auto seconds = connack.properties.Number(PropertyId::kServerKeepAlive)) {
    socket.keepalive = std::chrono::seconds(*seconds);
  }
}

// A client whose session is gone may publish its unfinished messages afresh, or give them up.
// dejanet's has to say so if it does.
void BeginNewClientSession(const Link& link) {
  Session& session = link.session;
  if (!link.party.strict()) WaiveMessages(session);
  session.flights.ForEach([&](const Flight& flight) {
    if (flight.on_wire || flight.key == 0 || !link.party.keeps_books) return;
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
  broker.broker().has_unseen_sessions |= anonymous;
  Attach(broker, socket, sessions[key], connect);

  const Link link = LinkOf(broker, socket);
  Session& session = link.session;
  const bool may_have_store =
      !broker.party.strict() || broker.party.promise.durability != Durability::kNone;
  if (is_new && may_have_store) Doubt(broker.world, session);
  // A broker may keep one user from resuming another's session.
  const uint64_t user = connect.username ? Fingerprint(*connect.username) : 0;
  const bool may_end = std::exchange(session.user, user) != user || connect.clean_start;
  if (may_end) MayBeLost(broker.world, session);
  ContestWill(broker, session.will, may_end);
  if (session.displaced != kNone) {
    ContestWill(broker, broker.world.sockets[session.displaced].will, may_end);
  }
  session.silently_displaced = false;
  link.socket.session_is_over =
      !is_new && session.attached == 1 && broker.Overdue(session.ends_by, Duration::zero());
  session.subscribes_pipelined = false;
  PeerOfferRead(link, connect.properties);
  session.max_packet_size = link.socket.peer_offer.max_packet_size;
  if (session.max_packet_size < session.largest_packet) WaiveMessages(session);

  const Duration expiry =
      connect.version == mqtt::Version::k5
          ? ExpiryOf(connect.properties.Number(PropertyId::kSessionExpiryInterval).value_or(0))
          : (connect.clean_start ? Duration::zero() : kForever);
  link.socket.session_expiry = std::min(expiry, broker.broker().max_session_expiry);
  link.socket.longest_expiry = expiry;
  link.socket.authenticates = connect.properties.Has(PropertyId::kAuthenticationMethod);
  session.longest_expiry = std::max(session.longest_expiry, expiry);
  link.socket.transient = expiry == Duration::zero();
  link.socket.session_is_new = is_new;
  if (connect.will) ArmWill(link, *connect.will);
  PeerWindowRead(link, connect.properties);
}

void ConnackWritten(const Link& broker, const mqtt::Connack& connack) {
  if (IsFailure(connack.reason) && !broker.socket.accepted) DiscardWill(broker, broker.socket.will);
  if (const auto seconds = connack.properties.Number(PropertyId::kSessionExpiryInterval)) {
    broker.socket.longest_expiry = std::max(broker.socket.longest_expiry, ExpiryOf(*seconds));
  }
  // It holds even if a later CONNECT has named the session, since that one may be refused.
  if (!IsFailure(connack.reason)) broker.socket.own_offer = OfferIn(connack.properties);
  if (!broker.current()) {
    // Two handshakes overlapped, and only dejanet is known to take them in order.
    if (!broker.party.strict() && !IsFailure(connack.reason)) Doubt(broker.world, broker.session);
    return;
  }
  if (broker.socket.phase != Socket::kConnecting) return;
  if (IsFailure(connack.reason)) return Detach(broker);
  JudgeSessionPresent(broker, connack.session_present);
  CompleteTakeover(broker, connack.session_present);
  if (!connack.session_present) {
    BeginNewSession(broker);
  } else if (broker.socket.session_is_new) {
    Doubt(broker.world, broker.session);
  }
  Accept(broker, connack);
  broker.session.held = true;
  broker.session.ends_by = Time::min();
  broker.session.longest_expiry = broker.socket.longest_expiry;
  broker.socket.transient &= !connack.properties.Has(PropertyId::kSessionExpiryInterval);
  broker.session.may_expire = kNever;
  ShortenExpiry(broker.socket, connack.properties);
  OwnWindowWritten(broker, connack.properties);
}

void DisconnectRead(const Link& broker, const mqtt::Disconnect& disconnect) {
  Socket& socket = broker.socket;
  if (const auto seconds = disconnect.properties.Number(PropertyId::kSessionExpiryInterval)) {
    if (socket.longest_expiry == Duration::zero() && *seconds != 0) {
      ViolationRead(broker, socket, "DISCONNECT extends a session that ends with it");
      socket.transient &= broker.party.strict();
    }
    const Duration expiry = ExpiryOf(*seconds);
    broker.session.longest_expiry = std::max(broker.session.longest_expiry, expiry);
    socket.longest_expiry = SurelyHeeds(broker) ? expiry : std::max(socket.longest_expiry, expiry);
  }
  if (disconnect.reason == mqtt::Reason::kSuccess && socket.will != kNone) {
    broker.world.wills[socket.will].unsure |= !SurelyHeeds(broker);
    DiscardWill(broker, socket.will);
  }
  ShortenExpiry(socket, disconnect.properties);
  if (!broker.current() && !disconnect.properties.empty()) MayBeLost(broker.world, broker.session);
}

void ConnectWritten(const Scene& client, uint32_t socket, const mqtt::Connect& connect) {
  Attach(client, socket, client.party.session, connect);
  const Link link = LinkOf(client, socket);
  if (connect.clean_start) BeginNewClientSession(link);
  link.socket.own_offer = OfferIn(connect.properties);
  link.socket.authenticates = connect.properties.Has(PropertyId::kAuthenticationMethod);
  OwnWindowWritten(link, connect.properties);
}

void ConnackRead(const Link& client, const mqtt::Connack& connack) {
  if (std::exchange(client.socket.greeted, true)) {
    return ViolationRead(client, client.socket, "a second CONNACK");
  }
  if (client.socket.phase != Socket::kConnecting) return;
  client.socket.accepted = !IsFailure(connack.reason);
  client.party.backoff.ConnackRead(!IsFailure(connack.reason));
  if (IsFailure(connack.reason)) return Detach(client);
  if (!connack.session_present) {
    BeginNewClientSession(client);
  } else if (client.socket.clean_start) {
    client.party.backoff.LoseCount();
    ViolationRead(client, client.socket, "Session Present is set after a clean start");
  }
  const bool narrowed = connack.properties.Has(PropertyId::kMaximumPacketSize) ||
                        connack.properties.Has(PropertyId::kMaximumQos);
  if (narrowed && !client.party.strict()) WaiveMessages(client.session);
  Accept(client, connack);
  PeerOfferRead(client, connack.properties);
  PeerWindowRead(client, connack.properties);
}

void LeaveSession(const Link& link, bool by_choice) {
  Session& session = link.session;
  if (link.party.is_broker()) {
    if (by_choice && link.socket.displaced) JudgeDisplacedClose(link);
    if (session.displaced == link.socket_index) session.displaced = kNone;
    session.ends_by = std::max(session.ends_by, After(link.now, link.socket.longest_expiry));
    if (link.socket.will != kNone) WillsSocketClosed(link, by_choice);
  } else if (by_choice) {
    JudgeClientsClose(link);
  }
  Detach(link);
  if (--session.attached > 0 || !link.party.is_broker()) return;
  if (!link.socket.transient && !session.anonymous) return;
  if (session.will != kNone) link.world.wills[session.will].unsure = true;
  DiscardWill(link, session.will);
  link.broker().has_unseen_members |= session.shares && !link.socket.transient;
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
  session.inbox.Change().Allow(Ledger::kAnything);
}

void ProcessEnded(const Scene& scene, bool cleanly) {
  const Durability durability = scene.party.promise.durability;
  const bool kept = durability == Durability::kBeforeAcknowledging ||
                    (cleanly && durability == Durability::kOnCleanStop);
  if (scene.party.is_broker()) {
    LoseTrackOfWills(scene, /*only_delayed=*/false);
    ForgetShares(scene);
    if (kept) return;
    scene.broker().has_unseen_sessions |= !scene.party.strict();
    scene.broker().has_unseen_members |= !scene.party.strict() || durability != Durability::kNone;
    DoubtRetained(scene);
    // It may come back with nothing, or with whatever it saved some time ago.
    return ForEachSession(scene, [&](Session& session) { Doubt(scene.world, session); });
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
  scene.world.messages.ForgetExpiry(scene.sending_scope());
  if (!scene.party.is_broker()) return;
  LoseTrackOfWills(scene, /*only_delayed=*/true);
  for (const uint32_t socket : scene.party.sockets) {
    Socket& open = scene.world.sockets[socket];
    open.last_read = std::min(open.last_read, scene.now);
    // The broker may have begun to count already, if it is only draining the socket.
    if (open.session_expiry != kForever) open.session_expiry = Duration::zero();
  }
  ForEachSession(scene, [](Session& session) {
    if (session.may_expire != kNever) session.may_expire = Time::min();
    session.ends_by = kNever;
  });
}

void RestartExpiry(const Scene& broker) {
  ForEachSession(broker, [&](Session& session) {
    session.ends_by = session.doubted ? kNever : After(broker.now, session.longest_expiry);
  });
}

}  // namespace dejanet::shadow

// The shadow of every judged party: its sockets, sessions and subscriptions, as far as they can
// be inferred from what it read and wrote. The checks in this folder read and advance it.
//
// Where the wire leaves something open, the shadow errs towards permitting more and owing less.

#ifndef DEJANET_MODEL_MONITORS_MQTT_WORLD_H_
#define DEJANET_MODEL_MONITORS_MQTT_WORLD_H_

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "core/base/state_encoder.h"
#include "core/base/time.h"
#include "core/mqtt/types.h"
#include "model/monitors/mqtt/backoff.h"
#include "model/monitors/mqtt/containers.h"
#include "model/monitors/mqtt/filter_index.h"
#include "model/monitors/mqtt/ledger.h"
#include "model/monitors/mqtt/limiter.h"
#include "model/monitors/mqtt/packet_stream.h"
#include "model/monitors/mqtt/report.h"
#include "model/monitors/promise.h"

namespace dejanet::shadow {

inline constexpr uint32_t kLargestWindow = 65535;

// A QoS 1 or 2 exchange in which the party is the sender.
struct Flight {
  enum Stage : uint8_t { kPublishWritten, kPubrecRead, kPubrelWritten };

  uint64_t key = 0;
  uint32_t stream = 0;  // Part of its message's, or zero.
  uint32_t size = 0;
  uint16_t id = 0;
  mqtt::Qos qos{};
  Stage stage = kPublishWritten;
  bool on_wire = false;       // Written on the current connection.
  bool binding = false;       // It must be seen through.
  bool uncertain = false;     // The party may not be counting it.
  bool acknowledged = false;  // A PUBREC has been read at some time.
  bool placed = false;        // Its place among the others is that of its first sending.
  bool overtaken = false;     // By one that should have waited for its resend.
  bool prompted = false;      // The peer has asked for another PUBREL.

  void Encode(StateEncoder& out) const {
    out.Add(key, stream, size, id, qos, stage, on_wire, binding, uncertain, acknowledged, placed,
            overtaken, prompted);
  }
};

// A QoS 1 or 2 exchange in which the party is the receiver.
struct Receipt {
  enum Stage : uint8_t { kPublishRead, kPubrecWritten, kPubrelRead };

  uint32_t message = kNone;
  uint16_t id = 0;
  mqtt::Qos qos{};
  Stage stage = kPublishRead;
  bool carried = false;    // Left from an earlier connection, and not taken up on this one.
  bool uncertain = false;  // The party may have forgotten it, or hold another under its id.
  bool repeated = false;
};

// A publish whose acknowledgement a client has read but not yet reported to its application.
struct Completion {
  uint64_t key = 0;
  bool may_resend = false;

  void Encode(StateEncoder& out) const { out.Add(key, may_resend); }
};

struct Subscription {
  std::string filter;
  uint32_t session = kNone;
  uint32_t request_index = 0;  // Of the filter within the request.
  uint32_t ticket = 0;         // Of the latest SUBSCRIBE or UNSUBSCRIBE for it, while unanswered.
  mqtt::Qos qos{};
  bool no_local = false;
  bool confirmed = false;  // The broker surely has it, as described here.
  bool retain_as_published = false;
  uint32_t identifier = 0;
  uint64_t group = 0;  // Of a shared subscription.

  // The broker has it, and no request that may change it.
  bool settled() const { return confirmed && ticket == 0; }
};

// A SUBSCRIBE or UNSUBSCRIBE that a broker has yet to answer.
struct Request {
  std::string qos;  // A byte for each filter.
  uint16_t id = 0;
  uint32_t ticket = 0;  // Unlike the id, it is not that of another unanswered request.
  bool leaving = false;

  void Encode(StateEncoder& out) const { out.Add(qos, id, ticket, leaving); }
};

// What a party's CONNECT or CONNACK says that it takes.
struct Offer {
  uint32_t max_packet_size = mqtt::kMaxPacketSize;
  uint16_t max_alias = 0;
  mqtt::Qos max_qos = mqtt::Qos::kExactlyOnce;
  bool retain = true;

  void Encode(StateEncoder& out) const { out.Add(max_packet_size, max_alias, max_qos, retain); }
};

// A message as it enters a broker's routing.
struct Arrival {
  std::string_view topic;
  uint32_t message = kNone;
  uint32_t size = 0;           // Of the packet.
  uint32_t publisher = kNone;  // Its session.
  mqtt::Qos qos{};
  bool retain = false;
  Origin origin = Origin::kPublish;
};

// A will that has been neither published nor discarded.
struct Will {
  Message message;
  std::string topic;
  Duration delay{};
  Duration lifetime = kForever;
  uint32_t size = 0;
  uint32_t session = kNone;
  uint32_t socket = kNone;  // While that is open.
  Time earliest = kNever;   // Bounds on its publication, once they are known.
  Time latest = kNever;
  mqtt::Qos qos{};
  bool retain = false;
  Origin origin = Origin::kWill;
  bool unsure = false;     // It may have been published or discarded already.
  bool contested = false;  // A new connection may have discarded it.
};

// The wills that have one topic and payload.
struct WillGroup {
  std::vector<uint32_t> live;
  bool loose = false;  // Anyone may be sent such a message from now on.
};

// What a broker retains on one topic.
struct RetainedTopic {
  uint32_t message = kNone;  // The latest, unless that deleted the one before.
  uint32_t size = 0;
  uint32_t unfinished = 0;  // Exchanges that may yet change it.
  Time quiet_from = Time::min();
  mqtt::Qos qos{};
  bool known = true;
  bool raced = false;   // The latest may have been stored before an earlier one.
  bool unruly = false;  // It may change at any time.
};

// A message for a shared subscription whose members have all stayed as they were.
struct Share {
  uint32_t message = kNone;
  bool binding = false;
  uint8_t copies = 0;  // Stops at two.
};

// What every message touches comes first, up to `inbox`.
struct Session {
  uint64_t key = 0;
  uint32_t socket = kNone;          // The one whose CONNECT came last, while it is open.
  uint32_t attached = 0;            // Open sockets, displaced ones too.
  bool doubted = false;             // The party may hold state that the shadow does not know.
  bool only_plain_receipts = true;  // All are QoS 1 and of this connection. A shortcut.
  bool had_stray_acks = false;      // At a client, on a connection that has ended.

  Ledger outbox;  // Towards the socket.
  Queue<Flight> flights;
  Queue<Receipt> receipts;

  // At a client.
  Queue<Completion> completions;
  Rare<Ledger> inbox;  // Towards the application.

  // At a broker.
  std::string client_id;
  KeyTable<uint32_t> subscriptions;  // By filter.
  Rare<Queue<uint32_t>> requested;   // Subscriptions that await a SUBACK or UNSUBACK.
  Time may_expire = kNever;
  uint32_t max_packet_size = mqtt::kMaxPacketSize;
  uint32_t largest_packet = 0;
  uint32_t subscribes = 0;  // Each may queue retained messages. Stops at the queue limit.
  uint32_t early_qos0 = 0;  // QoS 0 messages that a subscription may have overtaken.
  bool anonymous = false;
  bool subscribes_pipelined = false;  // One came before the CONNACK.
  bool held = false;                  // The broker surely has it, until it may expire.
  bool shares = false;                // It has had a shared subscription.
  bool awaits_retained = false;       // Its outbox may list retained messages.
  bool had_expiring = false;          // Its outbox has listed a message with an expiry interval.
  bool silently_displaced = false;    // Its last connection was closed as another's CONNECT came.
  uint32_t displaced = kNone;         // The last accepted socket, if it is open but not current.
  uint32_t will = kNone;              // Of a connection that has closed.
  uint64_t user = 0;
  Duration longest_expiry{};
  Time ends_by = Time::min();        // Once no socket is attached.
  Rare<KeyTable<bool>> open_topics;  // It may be sent any retained message on these.

  // Scratch for routing one message.
  uint32_t matches = 0;
  Ledger::Terms terms;
};

struct alignas(64) Socket {
  enum Phase : uint8_t { kOpened, kConnecting, kConnected, kDetached };
  // Why the party has to close it.
  enum Duty : uint8_t { kNoDuty, kFarewell, kViolation, kTakeover, kWillSeen };

  uint32_t party = kNone;  // kNone while closed.
  uint32_t place = 0;      // In the party's list.
  uint32_t listener = 0;
  uint32_t session = kNone;
  Phase phase = kOpened;
  mqtt::Version version = mqtt::Version::k5;
  bool blocked = false;
  bool clean_start = false;
  bool session_is_new = false;  // To the shadow while connecting; after that, as CONNACK said.
  bool transient = false;       // The session ends with this socket.
  Duration session_expiry{};
  Time last_read{};
  PacketStream in;
  PacketStream out;
  uint32_t qos0_read = 0;   // Stops at kManyMessages.
  int32_t answers_due = 0;  // To PUBLISH and PUBREL.

  // The protocol's frame.
  bool greeted = false;       // A CONNACK has passed.
  bool accepted = false;      // It was a successful one.
  bool fresh = false;         // It began a new session.
  bool said_goodbye = false;  // With DISCONNECT or a refusal.
  bool gave_reason = false;
  bool heard_goodbye = false;
  bool displaced = false;      // Another connection's CONNECT has named its session.
  bool authenticates = false;  // Its CONNECT began an exchange of AUTH packets.
  bool was_blocked = false;
  bool read_qos0 = false;  // Scratch for one read.
  Duty duty = kNoDuty;
  uint32_t pings_due = 0;
  const char* violation = "";
  Time duty_since{};
  Offer peer_offer;
  Offer own_offer;
  Time peer_offer_binds = kNever;
  Rare<Queue<Request>> requests;

  // At a broker.
  bool session_is_over = false;  // It had surely expired when the CONNECT came.
  uint32_t will = kNone;
  Duration longest_expiry{};  // session_expiry is the shortest that may apply.

  // Keepalive.
  bool untimed = false;  // The party's clock has jumped.
  bool may_have_timed_out = false;
  Duration keepalive{};
  Time active{};         // When a broker last read, a client last wrote, or either was hindered.
  Time heard{};          // When a broker last surely took in a packet, or a client read anything.
  Time pinged = kNever;  // A client's first PINGREQ since then.

  // Sending.
  uint32_t peer_window = kLargestWindow;
  bool window_known = true;
  int32_t quota_used = 0;  // The bare counter of MQTT 5 section 4.9.
  uint32_t on_wire = 0;
  uint32_t uncertain_on_wire = 0;
  uint64_t bytes_on_wire = 0;        // Of flights that are certain.
  Rare<Queue<uint16_t>> early_acks;  // For packets that may have been queued but not yet written.
  Time starved_since = kNever;       // With room and a backlog.

  // Receiving.
  uint32_t own_window = kLargestWindow;
  uint32_t most_received = 0;  // Unfinished exchanges at once.
  bool ids_reused = false;

  // The party may have stopped acting on what it reads: for want of room to reply, or of a token
  // for a SUBSCRIBE that it cannot refuse.
  bool may_hold_input() const {
    return blocked || (version != mqtt::Version::k5 && !requests.unused() && !requests->empty());
  }
};

// Beyond this, a count of messages that cannot be accounted for stands for any number.
inline constexpr uint32_t kManyMessages = 256;

// A message that another make of broker may route a little after it has acknowledged it.
struct Recent {
  uint64_t key = 0;
  Time until{};
  Excerpt topic;
};

struct Broker {
  Duration max_session_expiry = kForever;
  KeyTable<uint32_t> sessions;  // By client id.
  std::map<std::string, uint32_t, std::less<>> retained_topics;
  KeyTable<WillGroup> wills;                          // By message key.
  std::set<std::pair<Time, uint64_t>> delayed_wills;  // Their latest times, and session keys.
  KeyTable<Share> shares;                             // By message key.
  Queue<Recent> recent;
  uint32_t wills_set = 0;                // Stops at the queue limit.
  uint64_t awaited = 0;                  // Messages whose exchange is under way.
  uint64_t qos0_read = 0;                // On sockets that are still open.
  Time routing_until = Time::min();      // For messages beyond what `recent` holds.
  Time subscribing_until = Time::min();  // A change of subscriptions may be taking effect.
  bool has_shared = false;               // It has routed a message to a shared subscription.
  bool has_unseen_members = false;       // Of shared subscriptions.
  bool has_unseen_sessions = false;      // Under ids that it assigned, or from an earlier life.
  bool blind = false;                    // It may have understood bytes that the codec did not.
  LimiterCheck limiter;
};

// What every packet touches fits the first cache line.
struct alignas(64) Party {
  uint32_t broker = kNone;
  uint32_t session = kNone;  // A client's.
  bool stopped = false;
  bool disturbed = false;  // Stalled or stepped since it last did anything.
  // Whether what goes into its ledgers, and what comes out, can both be seen.
  bool keeps_books = false;
  Time calm_since = Time::min();
  // A broker's promise is kept in this shape too.
  ClientPromise promise{.conduct = Conduct::kUnjudged};
  Time awake_by = Time::min();  // Its latest stall has ended by then.
  // A socket that a client closed straight after a normal DISCONNECT, until its number is reused.
  uint32_t left_in_haste = kNone;
  std::string name;
  std::vector<uint32_t> sockets;
  BackoffCheck backoff;

  bool is_broker() const { return broker != kNone; }
  bool strict() const { return promise.conduct == Conduct::kDejanet; }
  // How far its timers may be off. Other makes also count in whole seconds.
  Duration tolerance() const { return promise.slack + std::chrono::seconds(strict() ? 0 : 1); }
};

struct World {
  std::vector<Party> parties;
  std::vector<Broker> brokers;
  std::vector<Socket> sockets;
  Pool<Session> sessions;
  Pool<Subscription> subscriptions;
  Pool<Will> wills;
  Pool<RetainedTopic> retained_topics;
  FilterIndex filters;
  MessageTable messages;
  std::vector<uint32_t> matched;  // Scratch.

  void Encode(StateEncoder& out) const;
};

// One event at one party.
struct Scene : Report {
  World& world;
  Party& party;
  uint32_t party_index;

  Broker& broker() const { return world.brokers[party.broker]; }
  // Scopes of the message table. A broker passes on what it receives, and so has just one.
  uint32_t receiving_scope() const { return party_index * 2; }
  uint32_t sending_scope() const { return party_index * 2 + (party.is_broker() ? 0 : 1); }
  // A message that expires after this surely has not expired yet.
  Time expiry_horizon() const { return After(now, party.promise.slack); }
  // Whether it has had `allowed` and its tolerance since `since`, with no stall in between.
  bool Overdue(Time since, Duration allowed) const {
    return !party.disturbed &&
           now > After(After(std::max(since, party.calm_since), allowed), party.tolerance());
  }
  // What it does now, it decided just now.
  bool steady() const { return Overdue(Time::min(), Duration::zero()); }
  // Whether it may be acting on something other than the packets that it has read from `index`.
  bool Hindered(uint32_t index) const {
    const Socket& open = world.sockets[index];
    return open.may_hold_input() || (party.is_broker() && broker().limiter.may_be_paused(index));
  }
};

// One event on a socket that has a session.
struct Link : Scene {
  Socket& socket;
  uint32_t socket_index;
  Session& session;

  // If not, it has been displaced or refused, and the party may or may not heed it.
  bool current() const { return session.socket == socket_index; }
  bool established() const { return current() && socket.phase == Socket::kConnected; }
  // For a finding: ` to client "x"` at a broker, and nothing at a client.
  std::string Peer(const char* preposition) const;
};

inline Link LinkOf(const Scene& scene, uint32_t socket) {
  Socket& open = scene.world.sockets[socket];
  return {scene, open, socket, scene.world.sessions[open.session]};
}

}  // namespace dejanet::shadow

#endif  // DEJANET_MODEL_MONITORS_MQTT_WORLD_H_

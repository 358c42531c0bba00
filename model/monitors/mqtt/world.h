// The shadow of every judged party: its sockets, sessions and subscriptions, as far as they can
// be inferred from what it read and wrote. The checks in this folder read and advance it.
//
// Where the wire leaves something open, the shadow errs towards permitting more and owing less.

#ifndef DEJANET_MODEL_MONITORS_MQTT_WORLD_H_
#define DEJANET_MODEL_MONITORS_MQTT_WORLD_H_

#include <cstdint>
#include <string>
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
  uint32_t size = 0;
  uint16_t id = 0;
  mqtt::Qos qos{};
  Stage stage = kPublishWritten;
  bool on_wire = false;       // Written on the current connection.
  bool binding = false;       // It must be seen through.
  bool uncertain = false;     // The party may not be counting it.
  bool acknowledged = false;  // A PUBREC has been read at some time.

  void Encode(StateEncoder& out) const {
    out.Add(key, size, id, qos, stage, on_wire, binding, uncertain, acknowledged);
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
  uint16_t request_id = 0;     // The latest SUBSCRIBE or UNSUBSCRIBE for it, while unanswered.
  mqtt::Qos qos{};
  bool no_local = false;
  bool leaving = false;    // That request is an UNSUBSCRIBE.
  bool confirmed = false;  // The broker surely has it, as described here.
};

struct Session {
  uint64_t key = 0;
  std::string client_id;    // At a broker.
  uint32_t socket = kNone;  // The one whose CONNECT came last, while it is open.
  uint32_t attached = 0;    // Open sockets, displaced ones too.
  bool doubted = false;     // The party may hold state that the shadow does not know.

  Ledger outbox;  // Towards the socket.
  Queue<Flight> flights;
  Queue<Receipt> receipts;
  bool only_plain_receipts = true;  // All are QoS 1 and of this connection. A shortcut.

  // At a client.
  Ledger inbox;  // Towards the application.
  Queue<Completion> completions;

  // At a broker.
  KeyTable<uint32_t> subscriptions;  // By filter.
  Queue<uint32_t> requested;         // Subscriptions that await a SUBACK or UNSUBACK.
  Time may_expire = kNever;
  uint32_t max_packet_size = mqtt::kMaxPacketSize;
  uint32_t largest_packet = 0;
  uint32_t subscribes = 0;  // Each may queue retained messages. Stops at the queue limit.
  uint32_t early_qos0 = 0;  // QoS 0 messages that a subscription may have overtaken.
  bool anonymous = false;
  bool subscribes_pipelined = false;  // One came before the CONNACK.

  // Scratch for routing one message.
  uint32_t matches = 0;
  Ledger::Terms terms;
};

struct Socket {
  enum Phase : uint8_t { kOpened, kConnecting, kConnected, kDetached };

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
};

// Beyond this, a count of messages that cannot be accounted for stands for any number.
inline constexpr uint32_t kManyMessages = 256;

struct Broker {
  Duration max_session_expiry = kForever;
  KeyTable<uint32_t> sessions;  // By client id.
  KeyTable<bool> retained_topics;
  KeyTable<bool> wills;
  uint32_t wills_set = 0;  // Stops at the queue limit.
  uint64_t awaited = 0;    // Messages whose exchange is under way.
  uint64_t qos0_read = 0;  // On sockets that are still open.
  Time routing_until{};    // Another make of broker may route after it has acknowledged.
  bool blind = false;      // It may have understood bytes that the codec did not.
  LimiterCheck limiter;
};

struct Party {
  std::string name;
  // A broker's promise is kept in this shape too.
  ClientPromise promise{.conduct = Conduct::kUnjudged};
  uint32_t broker = kNone;
  uint32_t session = kNone;  // A client's.
  std::vector<uint32_t> sockets;
  BackoffCheck backoff;
  bool stopped = false;
  bool clock_stepped = false;  // Ever. Any message may then have expired.
  bool disturbed = false;      // Stalled or stepped since it last did anything.
  Time calm_since{};

  bool is_broker() const { return broker != kNone; }
  bool strict() const { return promise.conduct == Conduct::kDejanet; }
  // Whether what goes into its ledgers, and what comes out, can both be seen.
  bool keeps_books() const { return is_broker() || promise.reports_application_events; }
};

struct World {
  std::vector<Party> parties;
  std::vector<Broker> brokers;
  std::vector<Socket> sockets;
  Pool<Session> sessions;
  Pool<Subscription> subscriptions;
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
  Time expiry_horizon() const {
    return party.clock_stepped ? kNever : After(now, party.promise.slack);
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
  // It may have stopped acting on what it reads: for want of room to reply, or of a token for a
  // SUBSCRIBE that it cannot refuse.
  bool may_hold_input() const {
    return socket.blocked || (socket.version != mqtt::Version::k5 && !session.requested.empty());
  }
  // For a finding: ` to client "x"` at a broker, and nothing at a client.
  std::string Peer(const char* preposition) const;
};

inline Link LinkOf(const Scene& scene, uint32_t socket) {
  Socket& open = scene.world.sockets[socket];
  return {scene, open, socket, scene.world.sessions[open.session]};
}

}  // namespace dejanet::shadow

#endif  // DEJANET_MODEL_MONITORS_MQTT_WORLD_H_

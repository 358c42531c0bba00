// Judges MQTT brokers and clients, each by what it alone has read, written and been told.
//
//   MqttMonitor monitor;
//   monitor.AddClient(/*party=*/0, "sensor", {.conduct = Conduct::kDejanet});
//   const Moment at{/*party=*/0, its_clock, verdicts};
//   monitor.Opened(at, /*socket=*/0);
//   monitor.Wrote(at, 0, bytes);   // in any fragments
//   monitor.Read(at, 0, bytes);
//   monitor.Settled(at);           // for each party, once every fault has healed
//
// Parties and sockets are small numbers of the caller's choosing. A socket is one end of a
// connection; its number is unique across parties and may be reused once it is closed. The two
// ends are never paired, so a party whose peer is not monitored is judged just the same.

#ifndef DEJANET_MODEL_MONITORS_MQTT_MONITOR_H_
#define DEJANET_MODEL_MONITORS_MQTT_MONITOR_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string_view>

#include "dejanet/core/base/state_encoder.h"
#include "dejanet/core/base/time.h"
#include "dejanet/model/monitors/promise.h"
#include "dejanet/model/monitors/rule.h"

namespace dejanet {

namespace shadow {
class EncodingTest;
struct World;
}  // namespace shadow

// Whom something happened to, when by that party's own monotonic clock, and where findings go.
struct Moment {
  uint32_t party;
  Time clock;
  Verdicts& verdicts;
};

// Messages are told apart by topic and payload. Identical ones are counted.
struct MessageView {
  std::string_view topic;
  std::string_view payload;
  uint8_t qos = 0;
  Duration expiry = kForever;  // For PublishAccepted(): it may not be first sent after this long.
  // For MessageDelivered(): the encoded properties that came with it, if they are known.
  std::optional<std::string_view> properties;
};

enum class ClosedBy : uint8_t { kParty, kPeerOrNetwork };

// What a client's first packet has shown. A connection in MQTT 3.1 is not judged.
enum class Opening : uint8_t { kUnfinished, kJudged, kMqtt31 };

struct ClientStatus {
  bool connected = false;  // A CONNACK has accepted it, and neither end has given up since.
  bool resumed = false;    // That CONNACK had Session Present set.
  bool doubted = false;    // It may hold messages that were never seen.
};

class MqttMonitor {
 public:
  static std::span<const Rule* const> Rules();

  MqttMonitor();
  MqttMonitor(const MqttMonitor& other);
  MqttMonitor(MqttMonitor&& other) noexcept;
  MqttMonitor& operator=(MqttMonitor other) noexcept;
  ~MqttMonitor();

  // Once, before the party's first event. To add it again, as it reboots, changes its promise.
  void AddBroker(uint32_t party, std::string_view name, const BrokerPromise& promise);
  void AddClient(uint32_t party, std::string_view name, const ClientPromise& promise);

  // The wire. Events on a socket that is not open are ignored.

  // A client begins a name lookup or a connect. Repeats within one attempt are ignored.
  void AttemptStarted(const Moment& at);
  // That may have been the whole of an attempt.
  void LookupFailed(const Moment& at);
  // The client gave up before the network had an answer. AttemptFailed() follows.
  void AttemptAbandoned(const Moment& at);
  // The attempt ended with no socket opened: it was refused or given up, or the lookup failed.
  void AttemptFailed(const Moment& at);
  // A client's connect completed, or a broker accepted on the listener of this small number.
  void Opened(const Moment& at, uint32_t socket, uint32_t listener = 0);
  // Report a read before anything that the party does with the bytes.
  void Read(const Moment& at, uint32_t socket, std::string_view bytes);
  void Wrote(const Moment& at, uint32_t socket, std::string_view bytes);
  // The socket took less than it was offered. Follows Wrote(), and holds until the next one.
  void WriteBlocked(const Moment& at, uint32_t socket);
  // A blocked socket has taken the rest of a TLS record or WebSocket frame, whose contents Wrote()
  // has already had.
  void WriteResumed(const Moment& at, uint32_t socket);
  // A read or write met the stream's end or an error. Optional, and only before the close: it
  // shows how long a party was silent or away that is slow to close, or never does.
  void MetEnd(const Moment& at, uint32_t socket);
  // The party closed the socket: kPeerOrNetwork if it had met the stream's end or an error.
  void Closed(const Moment& at, uint32_t socket, ClosedBy by);
  // It ended its stream, which in MQTT ends the connection. Report nothing more of the socket, but
  // what a client still reads, and AttemptFailed() when it closes it.
  void FinishedWriting(const Moment& at, uint32_t socket, ClosedBy by);
  void ReadAfterFinishing(const Moment& at, size_t size);
  // The closed socket lost so many of the bytes written to it, in a reset. Zero, which need not be
  // reported, says that it has lost none.
  void OutputDiscarded(const Moment& at, uint32_t socket, uint64_t count);
  // The party can tell that its peer is alive, though it has read no MQTT: a part of a TLS record
  // has come, or its own bytes are getting through.
  void SawSignOfLife(const Moment& at, uint32_t socket);
  // WebSocket's rules were broken. `cause` is a literal. Comes before the frame's contents.
  void ReadFaultyFrame(const Moment& at, uint32_t socket, const char* cause);
  void WroteFaultyFrame(const Moment& at, uint32_t socket, const char* cause);
  // A client may take that as final.
  void ShownBadCertificate(const Moment& at);
  // A client has got through TLS to a server whose certificate has this flaw, as in "has expired".
  void TrustedBadCertificate(const Moment& at, std::string_view flaw);
  Opening OpeningOf(uint32_t socket) const;
  ClientStatus StatusOf(uint32_t client) const;
  // Two coarse views of where the socket stands, of its window and of its session. A guided search
  // keeps the runs that come to new ones. Zeros with no session, or in the middle of a packet.
  std::array<uint32_t, 2> StatesOf(uint32_t socket) const;
  // By its reports, it has a message to pass on, whether or not that is overdue.
  bool HoldsMessages(uint32_t client) const;
  // The most that any one session of a party may have queued or in flight, or kUncounted.
  static constexpr uint64_t kUncounted = UINT32_MAX;
  uint64_t LongestQueue(uint32_t party) const;

  // A client's application. Subscriptions need no call: they are read from the wire. Unless the
  // client promises to report everything, the end of a publish is known by its payload alone.

  // Comes before the message's first byte is written. A refused call needs no report.
  void PublishAccepted(const Moment& at, const MessageView& message);
  void PublishCompleted(const Moment& at, const MessageView& message);
  // The client told its application that an accepted message may not have arrived.
  void PublishFailed(const Moment& at, const MessageView& message);
  void MessageDelivered(const Moment& at, const MessageView& message);
  // Its connection callbacks. The second may also follow a failed attempt.
  void ReportedConnected(const Moment& at);
  void ReportedDisconnected(const Moment& at);
  // It has come to a command, and stays connected from the first to the second.
  void ToldToConnect(const Moment& at);
  void ToldToDisconnect(const Moment& at);

  // A broker's reports.

  // It gave up a message meant for `client_id`: its queue was full, or for a reason of the
  // message's own. Do not report what goes with a session: whether that may end is judged here.
  void MessageDropped(const Moment& at, std::string_view client_id, const MessageView& message,
                      bool queue_full);
  // For each listener at every start, and for each that an update bears on.
  void LimitsUpdated(const Moment& at, uint32_t listener, const LimitsPromise& limits);

  // What cannot be seen.

  // Messages may reach the broker, and clients join it, on other ways than its sockets here.
  void ExpectOtherSources(const Moment& at);
  // This one has, even if a socket brought it too.
  void ArrivedOtherwise(const Moment& at, const MessageView& message);
  // Nothing more is known of what passes the socket. Report only its close.
  void LostSight(const Moment& at, uint32_t socket);
  // The socket's greetings were made up, since it was in use before it was first seen.
  void MissedStart(const Moment& at, uint32_t socket);
  // For a broker of several nodes. They may be cut off from each other just now, so it may be
  // late, and lose what its durability does not cover. Report it around each event meanwhile.
  void Divided(const Moment& at);
  // One of them has lost its memory. The sockets of the others stay open.
  void PartCrashed(const Moment& at);
  // Frees the number of a client that has no socket, for another.
  void RemoveClient(const Moment& at);

  // Life and time. A party counts as started from the moment it is added.

  // A client's reconnect loop starts afresh, or a broker is serving again.
  void Started(const Moment& at);
  // It was asked to stop, or a client gave up for good. Report it before its sockets close. A
  // client keeps its session; a broker keeps what its durability promises.
  void Stopped(const Moment& at);
  // Its memory is gone. This closes its sockets.
  void Crashed(const Moment& at);
  // Its monotonic or wall clock jumped, either way. `at` has the reading after the jump.
  void ClockStepped(const Moment& at);
  // It does not run for a while. Report it as the stall begins or ends, before it runs again.
  // If known, `left` is the most that is still to come of it, by the party's clock.
  void Stalled(const Moment& at, Duration left = kForever);
  // A client may not have got all that it was seen to read, as when its UART overruns. Report it
  // before the socket closes.
  void InputLost(const Moment& at);
  // Its disk is slow, full or failing, so a broker may shed connections until the faults heal.
  void DiskFailed(const Moment& at);
  void Healed();

  // Every fault has healed, the workload has ended and nothing but pings is under way. Judges
  // what the party should have done by now.
  void Settled(const Moment& at) const;
  // In its place, if the run ends with work under way. A packet just read needs no answer yet.
  void CutOff(const Moment& at) const;

  // Takes `out.now()` as the reading of every party's clock.
  void Encode(StateEncoder& out) const;

 private:
  friend class MqttTraceJudge;
  friend class shadow::EncodingTest;

  // For a fleet too large for the processor's cache: see sim/prefetch.h.
  void PrefetchSocket(uint32_t party, uint32_t socket, int hops) const;

  std::unique_ptr<shadow::World> world_;
};

}  // namespace dejanet

#endif  // DEJANET_MODEL_MONITORS_MQTT_MONITOR_H_

// An MQTT client as a value that does no I/O. Each call takes the time and a sink for its effects;
// a copy shares nothing mutable with its original. Client (client.h) runs one on a Loop.
//
//   ClientMachine machine(Heap(), {.client_id = "sensor"});
//   machine.Start(now);
//   machine.OnTime(now, sink);           // Whenever deadline() has come: sink.OpenTransport().
//   machine.OnTransportOpen(now, sink);  // sink.Send(CONNECT).
//   input.Consume(machine.OnReceived(now, input.view(), sink));

#ifndef DEJANET_CORE_CLIENT_CLIENT_MACHINE_H_
#define DEJANET_CORE_CLIENT_CLIENT_MACHINE_H_

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "dejanet/core/base/allocator.h"
#include "dejanet/core/base/buffer.h"
#include "dejanet/core/base/error.h"
#include "dejanet/core/base/state_encoder.h"
#include "dejanet/core/base/time.h"
#include "dejanet/core/client/backoff.h"
#include "dejanet/core/client/events.h"
#include "dejanet/core/client/identity.h"
#include "dejanet/core/client/keepalive.h"
#include "dejanet/core/client/options.h"
#include "dejanet/core/client/receipts.h"
#include "dejanet/core/client/subscriptions.h"
#include "dejanet/core/client/topic_aliases.h"
#include "dejanet/core/journal/record.h"
#include "dejanet/core/mqtt/id_set.h"
#include "dejanet/core/mqtt/inbound_window.h"
#include "dejanet/core/mqtt/outbound_window.h"
#include "dejanet/core/mqtt/session_records.h"

namespace dejanet::mqtt {

// The events and OnPacket() may call Start(), Stop(), Publish(), Subscribe(), Unsubscribe() and
// Acknowledge(). The transport's methods may call nothing.
class ClientSink : public ClientEvents {
 public:
  // Unless it fails at once, OnTransportOpen() may follow, and OnTransportClosed() must.
  virtual Error OpenTransport(std::string_view host, uint16_t port) = 0;
  // Queues one whole packet, to be written after the machine returns. False ends the connection.
  virtual bool Send(std::string_view packet) = 0;
  // OnTransportClosed() must follow; with `flush`, once what is queued has been written.
  virtual void CloseTransport(bool flush) = 0;
  // While true, messages stay in the machine's queue, until OnWritable().
  virtual bool Congested() { return false; }
  // Asked only for the backoff's jitter.
  virtual uint32_t Entropy() { return 0; }
  // A well-formed packet has arrived, and is about to be handled.
  virtual void OnPacket(const Packet& /*packet*/, std::string_view /*bytes*/) {}
  // Where a durable session's changes go, until the call of the machine returns. The sink must then
  // write no packet but CONNECT and PINGREQ until the records of that call are durable.
  virtual SessionWriter* Log() { return nullptr; }

 protected:
  ~ClientSink() = default;
};

class ClientMachine {
 public:
  enum class Phase : uint8_t {
    kStopped,
    kWaiting,
    kOpening,
    kAwaitingConnack,
    kConnected,
    kClosing
  };

  ClientMachine(Allocator& allocator, const ClientOptions& options);

  // The first attempt is due at once. Fails if the options are bad; options_problem() says how.
  Error Start(Time now);
  // Sends DISCONNECT and closes. Unfinished messages are kept for the next Start().
  void Stop(Time now, ClientSink& sink, Reason reason = Reason::kSuccess);
  // Stops without a DISCONNECT, because whatever runs the machine cannot go on.
  void Fail(Time now, Error error, ClientSink& sink);

  // These three work offline too. Failures are kInvalidArgument, kTooLarge, kOutOfMemory and
  // kQueueFull, or kUnreachable for QoS 0 while offline without `queue_qos0_messages`.
  Error Publish(Time now, std::string_view topic, std::string_view payload,
                const PublishOptions& options, ClientSink& sink);
  Error Subscribe(Time now, std::string_view filter, SubscriptionOptions options, ClientSink& sink,
                  Properties properties = {});
  Error Unsubscribe(Time now, std::string_view filter, ClientSink& sink,
                    Properties properties = {});
  // With `acknowledge_by_hand`: once for each QoS 1 or 2 message, online or not. Gives
  // kInvalidArgument if no such message waits, or kOutOfMemory.
  Error Acknowledge(Time now, uint16_t packet_id, ClientSink& sink);

  void OnTransportOpen(Time now, ClientSink& sink);
  // Takes all unconsumed bytes, and returns how many of them it has now consumed.
  size_t OnReceived(Time now, std::string_view bytes, ClientSink& sink);
  // A congested transport has written some bytes.
  void OnWritable(Time now, ClientSink& sink) { Pump(now, sink); }
  // The server is taking bytes that had to wait. A PINGREQ may be stuck behind the rest.
  void OnSendAdvanced(Time now) { keepalive_.OnHeard(now); }
  void OnTransportClosed(Time now, Error error, ClientSink& sink);
  // Harmless before the deadline.
  void OnTime(Time now, ClientSink& sink);
  Time deadline() const;

  // Writes what would rebuild its session. Subscriptions are no part of that.
  void Save(SessionWriter& out) const;
  // A new machine takes each record in turn, and then FinishRestoring().
  Error Restore(Record record, SessionReader& reader);
  Error FinishRestoring();

  Phase phase() const { return phase_; }
  bool connected() const { return phase_ == Phase::kConnected; }
  std::string_view options_problem() const { return identity_.problem(); }
  std::string_view client_id() const;
  uint32_t max_packet_size() const { return max_packet_size_; }
  const OutboundWindow& outbound() const { return outbound_; }
  const InboundWindow& inbound() const { return inbound_; }
  // Messages and subscription requests whose outcome has yet to be reported.
  size_t unfinished() const;

  void Encode(StateEncoder& out) const;

 private:
  // What follows once the transport has closed.
  enum class Next : uint8_t { kRetry, kStop, kRestart };

  static constexpr uint8_t kSessionRecord = kFirstClientRecord;

  // client_machine.cc: the life of a connection.
  void Halt(Time now, const Ending& ending, bool flush, ClientSink& sink);
  void Attempt(Time now, ClientSink& sink);
  void Wait(Time now, Phase phase, Duration duration);
  void Close(const Ending& ending, Next next, bool flush, ClientSink& sink);
  void Abort(Error error, ClientSink& sink);
  void Reject(Time now, Fault fault, ClientSink& sink);
  void GoOffline();

  // client_sending.cc
  Error Request(Time now, std::string_view filter, SubscriptionOptions options,
                Properties properties, bool unsubscribe, ClientSink& sink);
  bool Send(Time now, const Packet& packet, ClientSink& sink);
  bool SendScratch(Time now, ClientSink& sink);
  void Pump(Time now, ClientSink& sink);
  bool SendNextRequest(Time now, ClientSink& sink);
  bool SendNextMessage(Time now, ClientSink& sink);
  Reason FindUnsupported(const ClientSubscriptions::Request& request) const;
  bool MustReleaseIdFirst(Time now, const Outgoing& next, ClientSink& sink);
  bool DiscardIfUnsupported(ClientSink& sink);
  void FinishRequest(uint16_t packet_id, Reason reason, ClientSink& sink);

  // client_receiving.cc
  void Handle(Time now, const Packet& packet, ClientSink& sink);
  void OnConnack(Time now, const Connack& connack, ClientSink& sink);
  void ResumeSession(bool session_present, ClientSink& sink);
  void SaveSession(SessionWriter& out) const;
  void TakeServerLimits(Properties properties);
  void OnPubcomp(Time now, uint16_t packet_id, ClientSink& sink);
  void OnPubrec(Time now, const Pubrec& pubrec, ClientSink& sink);
  void OnPubrel(Time now, const Pubrel& pubrel, ClientSink& sink);
  void OnDisconnect(const Disconnect& disconnect, ClientSink& sink);
  void FinishMessage(Time now, const std::optional<Outgoing>& message, Reason reason,
                     ClientSink& sink);

  // client_inbox.cc
  void OnAliasedPublish(Time now, mqtt::Publish publish, uint32_t alias, ClientSink& sink);
  void OnPublish(Time now, const mqtt::Publish& publish, ClientSink& sink);
  InboundWindow::Verdict AdmitByHand(const mqtt::Publish& publish);
  void Answer(Time now, Qos qos, uint16_t packet_id, ClientSink& sink);
  void SendAnswers(Time now, ClientSink& sink);

  Allocator& allocator() const { return released_ids_.allocator(); }

  // Small members fill the padding of those marked [[no_unique_address]], to keep a client small.
  Duration connect_timeout_;
  Duration ping_timeout_;
  [[no_unique_address]] Identity identity_;
  Version version_;
  uint16_t port_;
  uint32_t max_packet_size_;
  [[no_unique_address]] TopicAliases inbound_aliases_;
  uint16_t max_inbound_aliases_;
  uint16_t max_outbound_aliases_;
  uint16_t receive_maximum_;
  [[no_unique_address]] Receipts receipts_;
  bool acknowledge_by_hand_;
  bool stop_on_takeover_;

  Phase phase_ = Phase::kStopped;
  Next next_ = Next::kRetry;
  Ending ending_;             // While closing.
  Time wait_until_ = kNever;  // The next attempt, or the end of this one's patience.
  Duration wait_{};           // How long that was when it began.
  Time connect_sent_;         // While awaiting CONNACK.
  Backoff backoff_;
  Keepalive keepalive_;
  OutboundWindow outbound_;
  InboundWindow inbound_;
  ClientSubscriptions subscriptions_;

  // What the server takes, on this connection.
  [[no_unique_address]] TopicAliases outbound_aliases_;
  Qos server_max_qos_ = Qos::kExactlyOnce;
  bool server_retains_ : 1 = true;
  bool server_takes_wildcards_ : 1 = true;
  bool server_takes_subscription_ids_ : 1 = true;
  bool server_shares_ : 1 = true;
  uint32_t server_max_packet_size_ = kMaxPacketSize;

  // A session that this client did not see begin may hold QoS 2 identifiers from before a reboot,
  // and the server would acknowledge and discard a new message under one (MQTT-4.3.3-10). So each
  // is released with PUBREL before its first use at QoS 2.
  IdSet released_ids_;
  uint16_t releasing_id_ = 0;  // Awaits its PUBCOMP on this connection.
  bool knows_all_ids_ = false;
  bool had_session_ = false;

  // A CONNECT went unanswered. It may have begun a new session, which a later CONNACK then calls
  // present although it is not the one that this client remembers.
  bool missed_connack_ = false;
  bool held_ids_in_doubt_ = false;

  // Neither holds anything between calls.
  bool pumping_ = false;
  Buffer scratch_;
};

}  // namespace dejanet::mqtt

#endif  // DEJANET_CORE_CLIENT_CLIENT_MACHINE_H_

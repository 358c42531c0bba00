// An MQTT 3.1.1 and 5 client on the event loop. It reconnects, resumes and subscribes again by
// itself, and while idle it wakes only to ping.
//
//   struct Logger final : mqtt::ClientListener {
//     void OnMessage(const mqtt::Publish& message) override { Log(message.topic, message.payload);
//     }
//   } logger;
//   mqtt::Client client(loop, {.host = "broker", .client_id = "logger"}, logger);
//   client.Start();
//   client.Subscribe("sensors/#", {.qos = Qos::kAtLeastOnce});
//   client.Publish("status", "up", {.qos = Qos::kAtLeastOnce, .retain = true});

#ifndef DEJANET_CORE_CLIENT_CLIENT_H_
#define DEJANET_CORE_CLIENT_CLIENT_H_

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "dejanet/core/base/error.h"
#include "dejanet/core/client/client_machine.h"
#include "dejanet/core/client/events.h"
#include "dejanet/core/client/options.h"
#include "dejanet/core/loop/alarm.h"
#include "dejanet/core/loop/connection.h"
#include "dejanet/core/loop/loop.h"

namespace dejanet::mqtt {

// ClientEvents (events.h) has the callbacks that most applications need.
class ClientListener : public ClientEvents {
 public:
  // On the OPEN of each connection: the place to push the layers below MQTT, such as TLS. CONNECT
  // is sent when the CONNECT event has come up through them.
  virtual void StackLayers(Connection& /*connection*/) {}
  // Every event of the connection, MQTT_OPEN, MQTT_CMD and MQTT_MSG among them.
  virtual void OnConnectionEvent(Connection& /*connection*/, const Event& /*event*/) {}
  // Each packet from the server, before it is handled: for reason strings, user properties and the
  // like.
  virtual void OnPacket(const Packet& /*packet*/) {}
  // A ClientJournal could not commit. It tries again each second, and acknowledges nothing
  // meanwhile.
  virtual void OnJournalFailure(Error /*error*/) {}

 protected:
  ~ClientListener() = default;
};

// What a client asks of its ClientJournal (client_journal.h), so that firmware with none links
// none.
class ClientStore {
 public:
  virtual SessionWriter* Log() = 0;
  virtual bool HasRoomFor(size_t bytes) = 0;
  // Sends the packet once all that this event has changed is durable.
  virtual bool Hold(std::string_view packet) = 0;
  virtual size_t held() const = 0;
  // Drops the held packets or, with `flush`, closes the connection after them.
  virtual void OnTransportClosing(bool flush) = 0;
  virtual Time deadline() const = 0;
  virtual void OnTime(Time now) = 0;

 protected:
  ~ClientStore() = default;
};

class Client final : private Handler, private Layer, private ClientSink {
 public:
  // The loop and the listener must outlive it.
  Client(Loop& loop, const ClientOptions& options, ClientListener& listener);
  Client(const Client&) = delete;
  Client& operator=(const Client&) = delete;
  // Drops the connection without a DISCONNECT, and calls no listener.
  ~Client();

  // Fails if the options are bad; machine().options_problem() says how.
  Error Start();
  // Sends DISCONNECT, and reports OnStopped() once the server has closed too, and so has all that
  // was written, or after 10 s. It does not wait for unfinished messages, which are kept for the
  // next Start(). Any other reason, such as kDisconnectWithWill, has the server publish the will.
  void Stop(Reason reason = Reason::kSuccess);

  // These three work offline too. Failures are kInvalidArgument, kTooLarge, kOutOfMemory and
  // kQueueFull, or kUnreachable for QoS 0 while offline without `queue_qos0_messages`. With a
  // journal in flash, kNoSpace. `properties` may have User Properties and a Subscription
  // Identifier.
  [[nodiscard]] Error Publish(std::string_view topic, std::string_view payload,
                              const PublishOptions& options = {});
  [[nodiscard]] Error Subscribe(std::string_view filter, SubscriptionOptions options = {},
                                Properties properties = {});
  [[nodiscard]] Error Unsubscribe(std::string_view filter, Properties properties = {});
  // With `acknowledge_by_hand`: once for each QoS 1 or 2 message, in any order, online or not.
  [[nodiscard]] Error Acknowledge(uint16_t packet_id);

  bool connected() const { return machine_.connected(); }
  // Messages and subscription requests whose outcome has yet to be reported.
  size_t unfinished() const { return machine_.unfinished(); }
  const ClientMachine& machine() const { return machine_; }

 private:
  friend class ClientJournal;

  void OnAlarm();
  Error Rearm(Error result = Error::kNone);
  void OnClose();
  bool SendNow(std::string_view bytes);
  void CloseNow(bool flush);
  void ReportStop();

  void OnEvent(Connection& connection, const Event& event) override;
  Flow OnEvent(const Event& event) override;

  Error OpenTransport(std::string_view host, uint16_t port) override;
  bool Send(std::string_view packet) override;
  void CloseTransport(bool flush) override;
  bool Congested() override;
  uint32_t Entropy() override;
  void OnPacket(const Packet& packet, std::string_view bytes) override;
  SessionWriter* Log() override { return store_ != nullptr ? store_->Log() : nullptr; }

  void OnConnected(const Connack& connack) override;
  void OnDisconnected(const Ending& ending) override;
  void OnStopped(const Ending& ending) override;
  void OnMessage(const mqtt::Publish& message) override;
  void OnPublished(const Outgoing& message) override;
  void OnPublishFailed(const Outgoing& message, PublishFailure failure, Reason reason) override;
  void OnSubscribed(std::string_view filter, Reason reason) override;
  void OnUnsubscribed(std::string_view filter, Reason reason) override;

  Loop* loop_;
  ClientListener* listener_;
  Connection* connection_ = nullptr;  // From OPEN until CLOSE has reached the listener.
  ClientStore* store_ = nullptr;
  Error unusable_ = Error::kNone;  // Its journal did not open, or is gone.
  bool stop_waits_ = false;        // For the journal, before it is reported.
  Error failure_ = Error::kNone;
  bool held_back_ = false;  // The machine was told that the connection is congested.
  Alarm alarm_;
  ClientMachine machine_;
};

}  // namespace dejanet::mqtt

#endif  // DEJANET_CORE_CLIENT_CLIENT_H_

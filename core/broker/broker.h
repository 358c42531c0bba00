// An MQTT 3.1.1 and 5 broker on an event loop, real or simulated.
//
//   Broker broker(loop, {.max_inflight_messages = 2, .listeners = {{.port = 1883}}});
//   if (absl::Status status = broker.Start(); !status.ok()) return status;
//   while (running) loop.Poll();
//   broker.Stop();
//   while (!broker.stopped()) loop.Poll();

#ifndef DEJANET_CORE_BROKER_BROKER_H_
#define DEJANET_CORE_BROKER_BROKER_H_

#include <cstddef>
#include <cstdint>
#include <memory>

#include "absl/status/status.h"
#include "dejanet/core/broker/reports.h"
#include "dejanet/core/broker/settings.h"
#include "dejanet/core/loop/loop.h"

namespace dejanet::mqtt {

class BrokerListener : public BrokerReports {
 public:
  // A connection has been accepted. Layers pushed here, such as TLS, go below MQTT. The default
  // has none to give, so it closes a connection whose listener asks for TLS or WebSocket.
  virtual void StackLayers(Connection& connection, const ListenerSettings& listener);
  // Each event of a client's connection, MQTT_CMD and MQTT_MSG included, after the broker has
  // acted.
  virtual void OnEvent(const Connection& /*connection*/, const Event& /*event*/) {}

 protected:
  ~BrokerListener() = default;
};

class Broker {
 public:
  // The loop and the listener must outlive the broker.
  Broker(Loop& loop, BrokerSettings settings, BrokerListener* listener = nullptr);
  // Dispatches and sends nothing. If the loop polls again, it closes what the broker had open.
  ~Broker();

  // Checks the settings, loads the journal if they have `persistence`, and listens. A journal that
  // is damaged or too new gives kDataLoss and is left alone.
  absl::Status Start();
  // Applies all of `settings` before it returns, or none: starts the listeners that are not
  // running and stops those no longer named. Clients stay connected, unless they are no longer
  // allowed in. The persistence settings cannot change.
  absl::Status Update(BrokerSettings settings);
  // Stops listening, tells MQTT 5 clients why, and closes each connection once it has drained.
  void Stop();
  // Whether every listener and connection has closed, and the journal is written or has failed.
  bool stopped() const;

  const BrokerSettings& settings() const;
  BrokerStats stats() const;
  // Visits every connection.
  BrokerBacklog backlog() const;
  BrokerLevels levels() const;
  // The port on which a running listener of the settings listens, for those that asked for 0.
  uint16_t port(size_t listener = 0) const;

 private:
  class Impl;

  std::unique_ptr<Impl> impl_;
};

}  // namespace dejanet::mqtt

#endif  // DEJANET_CORE_BROKER_BROKER_H_

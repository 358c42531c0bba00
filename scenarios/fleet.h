// MQTT brokers and clients on simulated nodes, judged by the MQTT monitors. They are dejanet's own,
// unless an adapter (subjects/subject.h) puts other code in their place.
//
//   Fleet fleet(sim);
//   auto broker = fleet.AddBroker("broker", {.max_inflight_messages = 2});
//   auto sensor = fleet.AddClient("sensor", {.clean_start = false});
//   auto logger = fleet.AddClient("logger", {.clean_start = false});
//   logger.Subscribe("temperature", Qos::kExactlyOnce);
//   sim.RunUntilIdle();
//   sensor.PublishEvery(1s, "temperature", Qos::kExactlyOnce, /*count=*/100);
//   sim.HealAndSettle();   // logger.received() has all 100
//
// All three classes are handles, cheap to copy; the Sim owns what they refer to. Each action is a
// step, which a replay may leave out. It waits while its node is stalled.

#ifndef DEJANET_SCENARIOS_FLEET_H_
#define DEJANET_SCENARIOS_FLEET_H_

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "dejanet/core/broker/settings.h"
#include "dejanet/scenarios/certificates.h"
#include "dejanet/scenarios/client_settings.h"
#include "dejanet/scenarios/mqtt_judge.h"
#include "dejanet/scenarios/subjects/own.h"
#include "dejanet/scenarios/subjects/task.h"
#include "dejanet/sim/sim.h"

namespace dejanet {

using namespace std::chrono_literals;  // NOLINT(google-build-using-namespace)
using mqtt::BrokerSettings;

class BrokerMember;
class ClientMember;
class FleetFirmware;  // scenarios/firmware.h
struct FirmwareSettings;
namespace hw {
class Image;
}  // namespace hw

// These survive the node's crashes.
struct BrokerStats {
  uint64_t refusals = 0;  // Connections closed for being over a max_conn limit.
  uint64_t dropped = 0;   // Messages given up for a subscriber.
};

class FleetBroker {
 public:
  explicit FleetBroker(BrokerMember& broker) : broker_(&broker) {}

  Node& node() const;
  operator Node&() const { return node(); }  // NOLINT(*-explicit-*)

  BrokerSubject& subject() const;

  // Applies the settings to the running broker, and to every later boot.
  void Update(const BrokerSettings& settings) const;
  // Shuts down cleanly. Sessions and retained messages are kept only with `persistence`. It stays
  // stopped, even across a reboot, until Start(), which waits for its connections to drain.
  void Stop() const;
  void Start() const;
  void Restart() const;

  // What its TLS listeners show from now on. By default a good one for its own name.
  void SetCertificate(const CertificateSpec& certificate) const;

  // Runs whenever stats() changes. It replaces the callback before it.
  void OnStateChange(std::function<void()> callback) const;

  bool started() const;
  const BrokerSettings& settings() const;
  const BrokerStats& stats() const;

 private:
  BrokerMember* broker_;
};

class FleetClient {
 public:
  explicit FleetClient(ClientMember& client) : client_(&client) {}

  Node& node() const;
  operator Node&() const { return node(); }  // NOLINT(*-explicit-*)

  ClientSubject& subject() const;

  // Subscriptions hold until Unsubscribe(), across lost sessions and reboots.
  void Subscribe(std::string filter, Qos qos = Qos::kAtMostOnce) const;
  void Unsubscribe(std::string filter) const;
  // A node that is down publishes nothing.
  void Publish(std::string topic, std::string payload, Qos qos = Qos::kAtMostOnce,
               bool retain = false) const;
  // The first goes after one interval.
  void PublishEvery(Duration interval, std::string topic, Qos qos, uint64_t count,
                    uint32_t size = 0) const;
  void Publish(Publishing series) const;
  // Disconnects and keeps the session. It stays stopped, even across a reboot, until Start().
  void Stop() const;
  void Start() const;

  // Runs as the node's own code. Both replace the callback before them.
  void OnMessage(std::function<void(const AppMessage&)> callback) const;
  // Runs whenever started(), connected() or the count of attempts or drops changes.
  void OnStateChange(std::function<void()> callback) const;

  bool started() const;
  bool connected() const;
  // All that its application was given, in order, across crashes.
  const std::vector<AppMessage>& received() const;
  const ClientStats& stats() const;

 private:
  ClientMember* client_;
};

// Fills in whichever of the port and the transport is open.
void ChooseListener(ClientSettings& client, const std::vector<mqtt::ListenerSettings>& listeners);

class Fleet {
 public:
  // Make one for a Sim.
  explicit Fleet(Sim& sim);

  // Each adds a node of this name. Bad settings, topics or filters break the rule "misuse", and
  // so does an action that the subject is not capable of.
  FleetBroker AddBroker(std::string name, const BrokerSettings& settings = {},
                        const BrokerAdapter& adapter = OwnBroker()) const;
  FleetClient AddClient(std::string name, ClientSettings settings = {},
                        const ClientAdapter& adapter = OwnClient()) const;
  FleetFirmware AddFirmware(std::string name, std::shared_ptr<const hw::Image> image) const;
  FleetFirmware AddFirmware(std::string name, std::shared_ptr<const hw::Image> image,
                            const FirmwareSettings& settings) const;

  // Add nodes that run other code to it, and the same monitors judge them.
  MqttJudge& judge() const;
  // Whether a replay has left out any of the fleet's steps, so that fewer messages may arrive.
  bool left_out_steps() const;

 private:
  struct State;

  State* state_;
};

}  // namespace dejanet

#endif  // DEJANET_SCENARIOS_FLEET_H_

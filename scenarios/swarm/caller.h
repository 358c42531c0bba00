// A client that is driven from outside its node, one packet at a time, and waits for each answer.

#ifndef DEJANET_SCENARIOS_SWARM_CALLER_H_
#define DEJANET_SCENARIOS_SWARM_CALLER_H_

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <variant>

#include "dejanet/scenarios/swarm/steps.h"
#include "dejanet/sim/sim.h"

namespace dejanet::swarm {

// Make it with sim.Make(). Its calls run the simulation.
class Caller final : private Handler {
 public:
  Caller(Sim& sim, MqttTransport transport);

  // Ends any earlier connection. Returns the CONNACK, or nothing if there is none.
  std::optional<mqtt::Connack> Connect(const std::string& host, uint16_t port,
                                       const ConnectOptions& options);
  void Send(std::string_view bytes);
  // Passes over packets of other types. The result lasts until the next call.
  template <class Packet>
  std::optional<Packet> Await() {
    const std::optional<mqtt::Packet> packet = AwaitType(TypeOf(mqtt::Packet(Packet())));
    return packet ? std::optional(std::get<Packet>(*packet)) : std::nullopt;
  }
  void Disconnect();
  // Whether the latest attempt got as far as a TCP connection.
  bool reached() const { return reached_; }
  Version version() const { return version_; }

 private:
  void OnEvent(Connection& connection, const Event& event) override;
  std::optional<mqtt::Packet> AwaitType(PacketType type);
  bool RunUntil(const std::function<bool()>& done);
  Connection* connection() const { return node_->loop().Find(id_); }

  Sim* sim_;
  MqttTransport transport_;
  Node* node_;
  std::string host_;
  uint16_t port_ = 0;
  ConnectionId id_{};
  Version version_ = Version::k5;
  bool reached_ = false;
  std::string received_;
  std::string packet_;
};

}  // namespace dejanet::swarm

#endif  // DEJANET_SCENARIOS_SWARM_CALLER_H_

// Takes a script's steps through a client under test, by its commands alone.

#ifndef DEJANET_SCENARIOS_SWARM_CLIENT_DRIVER_H_
#define DEJANET_SCENARIOS_SWARM_CLIENT_DRIVER_H_

#include <cstddef>
#include <cstdint>
#include <deque>
#include <string>

#include "dejanet/scenarios/client_settings.h"
#include "dejanet/scenarios/subjects/subject.h"
#include "dejanet/scenarios/swarm/peer.h"

namespace dejanet::swarm {

ClientSettings SettingsOf(const ClientSetup& client, std::string host, MqttTransport transport);

// It is the client's ClientObserver. Other options are for its subject to take.
class ClientDriver : public Peer, public ClientObserver {
 public:
  explicit ClientDriver(Witness& witness) : witness_(&witness) {}

  void Take(const Action& action) final;
  void Cooperate() final;
  uint64_t Backlog() const final;
  size_t unacknowledged() const { return unacknowledged_.size(); }

  void OnBoot(Node& node, ClientCommands& commands) override;

 private:
  void Release(Acknowledge::Which which);
  void Send(const Message& message);
  void Check(Error error) const;

  void OnConnected(bool /*session_present*/) final { failures_ = 0; }
  void OnDisconnected(const mqtt::Ending& ending) final;
  void OnGaveUp(const mqtt::Ending& ending) final;
  void OnReport(const MessageReport& report) final;
  void OnUnacknowledged(uint16_t packet_id) final;

  Witness* witness_;
  ClientCommands* client_ = nullptr;
  std::deque<uint16_t> unacknowledged_;
  uint32_t failures_ = 0;
  bool cooperating_ = false;
  uint32_t late_refusals_ = 0;  // While it cooperates.
};

}  // namespace dejanet::swarm

#endif  // DEJANET_SCENARIOS_SWARM_CLIENT_DRIVER_H_

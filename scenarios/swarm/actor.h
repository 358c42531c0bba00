// A party to a swarm run, on a node of its own. It outlives the node's crashes.

#ifndef DEJANET_SCENARIOS_SWARM_ACTOR_H_
#define DEJANET_SCENARIOS_SWARM_ACTOR_H_

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "dejanet/scenarios/subjects/subject.h"
#include "dejanet/scenarios/swarm/client_driver.h"
#include "dejanet/scenarios/swarm/peer.h"

namespace dejanet::swarm {

// Called at each boot of a client's node. Such a client is not judged.
using ClientMaker = std::function<std::unique_ptr<Peer>(Node&, const ClientSetup&)>;

class Actor final : private Witness {
 public:
  // A scripted broker. `marks` hears of the corners that it reaches.
  Actor(Testbed& testbed, Witness& marks, const std::string& name, const Setup& setup);
  // A client: from `make_client` if that is set, or else scripted, or `adapter`'s if it is real.
  Actor(Testbed& testbed, Witness& marks, ClientSetup client, const Node& broker,
        MqttTransport transport, const ClientAdapter& adapter, const ClientMaker& make_client);

  Node& node() const { return *node_; }
  bool foreign() const { return client_.foreign; }
  // Null unless it is a client under test.
  const Subject* subject() const { return subject_; }
  // The deliveries that its application has yet to acknowledge, of which it keeps a record each.
  size_t unacknowledged() const { return driver_ ? driver_->unacknowledged() : 0; }
  void Take(const Action& action);
  void Cooperate();
  // Somebody else's client cannot say, and is waited for by its subject.
  uint64_t Backlog() const {
    if (client_.foreign) return 0;
    return node_->up() && !node_->stalled() ? peer_->Backlog() : 1;
  }

  // A pause in reading makes it time out and send its message again. With no name it takes nothing
  // over, and a broker cannot see a paused connection close, so each copy waits for tokens too.
  bool OutrunsZones() const;

 private:
  class Driver final : public ClientDriver {
   public:
    explicit Driver(Actor& actor) : ClientDriver(actor), actor_(&actor) {}
    void OnBoot(Node& node, ClientCommands& commands) override;

   private:
    Actor* actor_;
  };

  const ClientSettings& Settings() const;
  void Introduce(Node& node);
  void Keep(std::unique_ptr<Peer> peer);
  void Begin(Peer& peer);

  void StackLayers(Connection& connection) override;
  void Note(std::string_view text) override { node_->Note(text); }
  void Reached(Corner corner) override { marks_->Reached(corner); }
  void KeptOut(std::string_view how) override;

  Testbed* testbed_;
  Witness* marks_;
  ClientSetup client_;
  std::string host_;  // Empty for the scripted broker.
  MqttTransport transport_ = MqttTransport::kTcp;
  std::unique_ptr<Driver> driver_;  // These two for a client under test.
  ClientSubject* subject_ = nullptr;
  Node* node_ = nullptr;
  Peer* peer_ = nullptr;  // Valid while the node is up.
  bool cooperating_ = false;
};

}  // namespace dejanet::swarm

#endif  // DEJANET_SCENARIOS_SWARM_ACTOR_H_

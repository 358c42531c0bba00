// The parties that take a script's steps. They know only a Loop, so they run on any Port.
//
//   Witness nobody;
//   std::unique_ptr<Peer> peer = MakeScriptedClient(loop, "localhost", setup, nobody);
//   peer->Take(step.action);

#ifndef DEJANET_SCENARIOS_SWARM_PEER_H_
#define DEJANET_SCENARIOS_SWARM_PEER_H_

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "dejanet/core/loop/loop.h"
#include "dejanet/scenarios/swarm/corners.h"
#include "dejanet/scenarios/swarm/steps.h"

namespace dejanet::swarm {

// Hears what the wire does not show.
class Witness {
 public:
  virtual ~Witness() = default;

  // On the OPEN of each connection: the place for Setup::transport.
  virtual void StackLayers(Connection& /*connection*/) {}
  virtual void Note(std::string_view /*text*/) {}
  virtual void Reached(Corner /*corner*/) {}
  // A scripted client that cooperates has tried to connect for minutes. `how` is as in "300 times
  // in a row, the last time without a CONNACK".
  virtual void KeptOut(std::string_view /*how*/) {}
};

class Peer {
 public:
  virtual ~Peer() = default;

  // An action that needs a connection waits for one, and a scripted client makes one for it. An
  // action that is not for this kind of peer does nothing.
  virtual void Take(const Action& action) = 0;
  // The steps are over: from now on it stays connected, behaves, and sends all that it withheld.
  virtual void Cooperate() = 0;
  // What it still waits for, once it cooperates.
  virtual uint64_t Backlog() const = 0;

  // Its backlog while it has no connection. So connecting counts as progress, however much the
  // broker then turns out to hold for the session.
  static constexpr uint64_t kUnconnected = uint64_t{1} << 52;
};

// It connects at once.
std::unique_ptr<Peer> MakeScriptedClient(Loop& loop, std::string host, const ClientSetup& setup,
                                         Witness& witness);

// Serves one client on kFirstPort, and routes nothing. Null if it cannot listen. With
// `follows_filters`, it fits the topic and QoS of what it publishes to the client's subscriptions.
std::unique_ptr<Peer> MakeScriptedBroker(Loop& loop, const Greeting& greeting, const Habits& habits,
                                         Witness& witness, bool follows_filters = false);

}  // namespace dejanet::swarm

#endif  // DEJANET_SCENARIOS_SWARM_PEER_H_

#include "dejanet/scenarios/swarm/actor.h"

#include <utility>
#include <variant>

#include "dejanet/model/monitors/mqtt/rules.h"
#include "dejanet/scenarios/subjects/wrapping.h"
#include "dejanet/scenarios/swarm/reframing.h"

namespace dejanet::swarm {

Actor::Actor(Testbed& testbed, Witness& marks, const std::string& name, const Setup& setup)
    : testbed_(&testbed),
      marks_(&marks),
      client_{.framing = setup.broker_framing},
      transport_(setup.transport) {
  testbed.sim().AddNode(name, [this, &setup](Node& node) {
    node_ = &node;
    Keep(MakeScriptedBroker(node.loop(), *setup.greeting, setup.broker_habits, *this,
                            setup.clients.front().foreign));
  });
}

Actor::Actor(Testbed& testbed, Witness& marks, ClientSetup client, const Node& broker,
             MqttTransport transport, const ClientAdapter& adapter, const ClientMaker& make_client)
    : testbed_(&testbed),
      marks_(&marks),
      client_(std::move(client)),
      host_(broker.name()),
      transport_(transport) {
  if (client_.real && !make_client) {
    driver_ = std::make_unique<Driver>(*this);
    subject_ = &adapter.Add(testbed, client_.name, Settings(), *driver_);
  } else {
    testbed.sim().AddNode(client_.name, [this, &make_client](Node& node) {
      Introduce(node);
      Keep(make_client ? make_client(node, client_)
                       : MakeScriptedClient(node.loop(), host_, client_, *this));
    });
  }
  if (client_.drift_ppm == 0) return;
  testbed.sim().engine().Struck(Fault::kDrift, node_->index(), kNoNode,
                                std::to_string(client_.drift_ppm) + " ppm");
  node_->SetDrift(client_.drift_ppm);
}

void Actor::Driver::OnBoot(Node& node, ClientCommands& commands) {
  ClientDriver::OnBoot(node, commands);
  actor_->Introduce(node);
  actor_->Begin(*this);
}

const ClientSettings& Actor::Settings() const {
  return testbed_->Keep(SettingsOf(client_, host_, transport_));
}

void Actor::Introduce(Node& node) {
  node_ = &node;
  node.Note(Describe(client_));
}

void Actor::Keep(std::unique_ptr<Peer> peer) {
  Begin(*node_->Make<std::unique_ptr<Peer>>(std::move(peer)));
}

void Actor::Begin(Peer& peer) {
  peer_ = &peer;
  if (client_.subscription) peer.Take(*client_.subscription);
  if (cooperating_) peer.Cooperate();
}

void Actor::Take(const Action& action) {
  const auto* connect = std::get_if<Connect>(&action);
  if (connect != nullptr && connect->options && client_.real) {
    client_.options = *connect->options;
    if (subject_ != nullptr) subject_->Update(Settings());
    if (!client_.foreign) {
      node_->Crash();
      return node_->Boot();
    }
  }
  node_->Run([this, action] { peer_->Take(action); });
}

void Actor::Cooperate() {
  cooperating_ = true;
  node_->Run([this] { peer_->Cooperate(); });
}

bool Actor::OutrunsZones() const {
  const ConnectOptions& options = client_.options;
  return client_.real && options.client_id.empty() && options.version == Version::k311 &&
         options.keepalive != 0;
}

void Actor::KeptOut(std::string_view how) {
  testbed_->judge().Blame(shadow::kNeverAccepts, host_,
                          "turned " + client_.name + " away " + std::string(how));
}

void Actor::StackLayers(Connection& connection) {
  const Framing framing = client_.framing;
  const bool whole = framing == Framing::kWhole || (framing == Framing::kText && cooperating_);
  Layer* reframer = whole ? nullptr : &NewReframer(framing);
  if (host_.empty()) {
    return WrapAccepted(connection, *node_, Over(transport_), {.name = std::string(node_->name())},
                        reframer);
  }
  WrapOutgoing(connection, *node_, transport_, host_, client_.options.port, reframer);
}

}  // namespace dejanet::swarm

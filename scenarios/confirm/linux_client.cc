#include "dejanet/scenarios/confirm/linux_client.h"

#include <optional>
#include <string>
#include <utility>

#include "dejanet/core/posix/posix_port.h"
#include "dejanet/scenarios/subjects/application.h"
#include "dejanet/scenarios/swarm/client_driver.h"

namespace dejanet::confirm {
namespace {

// The relay itself never drops a byte.
constexpr ConnectionOptions kLossless{.send_cap = UINT32_MAX,
                                      .drain_timeout = std::chrono::hours(24)};

// Joins each connection that a real loop accepts to a new one from the node. Each of the two has
// the other's id as its tag.
class Splicer final : public Handler {
 public:
  Splicer(Loop& real, Node& node, const Node& broker)
      : real_(&real), node_(&node), broker_(&broker) {}

  void OnEvent(Connection& connection, const Event& event) override {
    ++events_;
    if (Is<event::Accept>(event) && !connection.is_listener()) return Splice(connection);
    Loop& other_loop = &connection.loop() == real_ ? node_->loop() : *real_;
    Connection* other =
        connection.tag() == 0 ? nullptr : other_loop.Find(ConnectionId{connection.tag()});
    if (Is<event::Read>(event)) {
      // A connection that is closing loses them, as the network could have.
      if (other != nullptr) (void)other->Send(connection.received());
      connection.Consume(connection.received().size());
    } else if (Is<event::Close>(event) && other != nullptr) {
      // A client that gives up before the relay has got through has sent nothing.
      if (other->lifecycle().MayWrite()) {
        other->Drain();
      } else {
        other->Close();
      }
    }
  }

  uint64_t events() const { return events_; }

 private:
  void Splice(Connection& accepted) {
    const Result<Connection*> onward =
        node_->loop().Connect(broker_->name(), swarm::kFirstPort, *this, kLossless);
    if (!onward.ok()) return accepted.Close();
    accepted.set_tag(static_cast<uint64_t>((*onward)->id()));
    (*onward)->set_tag(static_cast<uint64_t>(accepted.id()));
  }

  Loop* real_;
  Node* node_;
  const Node* broker_;
  uint64_t events_ = 0;
};

class LinuxClient final : public swarm::Peer, private swarm::Witness, private RealPart {
 public:
  LinuxClient(Stage& stage, Node& node, std::filesystem::path folder)
      : stage_(&stage), node_(&node), folder_(std::move(folder)) {}
  ~LinuxClient() override { stage_->Remove(*this); }

  Error Start(const Node& broker, swarm::ClientSetup setup) {
    Result<std::unique_ptr<PosixPort>> port = PosixPort::Create();
    if (!port.ok()) return port.error();
    port_ = std::move(*port);
    loop_.emplace(*port_);
    splicer_.emplace(*loop_, *node_, broker);
    const Result<Connection*> listener = loop_->Listen(mqtt::kLoopback, 0, *splicer_, kLossless);
    if (!listener.ok()) return listener.error();
    setup.options.port = relay_port_ = (*listener)->local_address().port;
    stage_->Add(*this);
    if (setup.real) return StartApplication(setup);
    peer_ = swarm::MakeScriptedClient(*loop_, mqtt::kLoopback, setup, *this);
    return Error::kNone;
  }

  void Take(const swarm::Action& action) override {
    swarm::Action here = action;
    auto* connect = std::get_if<swarm::Connect>(&here);
    if (connect != nullptr && connect->options) connect->options->port = relay_port_;
    if (peer_) peer_->Take(here);
  }
  void Cooperate() override {
    if (peer_) peer_->Cooperate();
  }
  uint64_t Backlog() const override { return peer_ ? peer_->Backlog() : 0; }

 private:
  Error StartApplication(const swarm::ClientSetup& setup) {
    auto driver = std::make_unique<swarm::ClientDriver>(static_cast<Witness&>(*this));
    application_.emplace(*loop_, SettingsOf(setup, mqtt::kLoopback, MqttTransport::kTcp),
                         setup.name, *driver);
    driver->OnBoot(*node_, *application_);
    peer_ = std::move(driver);
    const std::string journal = folder_ / ("client-" + std::to_string(node_->index()));
    const Error error = setup.durable ? application_->AddJournal().Open(journal) : Error::kNone;
    return error != Error::kNone ? error : application_->Connect();
  }

  // The relay sees nothing of the polls in which the client alone reads, thinks or writes.
  void Pump() override {
    constexpr int kQuietPolls = 4;
    if (node_->stalled()) return;
    for (int quiet = 0; quiet < kQuietPolls;) {
      const uint64_t before = splicer_->events();
      loop_->Poll(Duration::zero());
      quiet = splicer_->events() == before ? quiet + 1 : 0;
    }
  }

  void Note(std::string_view text) override { node_->Note(text); }

  Stage* stage_;
  Node* node_;
  std::filesystem::path folder_;
  uint16_t relay_port_ = 0;
  std::unique_ptr<PosixPort> port_;
  std::optional<Loop> loop_;
  std::optional<Splicer> splicer_;
  std::unique_ptr<swarm::Peer> peer_;  // Null if it could not start.
  std::optional<Application> application_;
};

}  // namespace

std::unique_ptr<swarm::Peer> MakeLinuxClient(Stage& stage, Node& node, const Node& broker,
                                             const swarm::ClientSetup& setup,
                                             const std::filesystem::path& folder) {
  auto client = std::make_unique<LinuxClient>(stage, node, folder);
  if (const Error error = client->Start(broker, setup); error != Error::kNone) {
    stage.GiveUp(
        absl::FailedPreconditionError((setup.name + " cannot start: ").append(Describe(error))));
  }
  return client;
}

}  // namespace dejanet::confirm

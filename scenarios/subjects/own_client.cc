#include "dejanet/scenarios/subjects/own.h"

#include <memory>
#include <string>
#include <vector>

#include "dejanet/scenarios/subjects/application.h"
#include "dejanet/scenarios/subjects/durable_application.h"
#include "dejanet/scenarios/subjects/promises.h"
#include "dejanet/scenarios/subjects/wrapping.h"

namespace dejanet {
namespace {

// The node's memory: the application, under the judge's eye.
class Process final : public Application {
 public:
  Process(Testbed& testbed, Node& node, const ClientSettings& settings, ClientObserver& observer)
      : Application(node.loop(), settings, node.name(), observer),
        judge_(&testbed.judge()),
        node_(&node),
        settings_(&settings) {}
  ~Process() override { observer().OnCrash(); }

  Error Open(DurableApplication& records) {
    const Error error = records.Open(AddJournal(&records));
    if (error == Error::kNone) records_ = &records;
    return error;
  }

  void Apply(const MessageReport& report) {
    Tell(judge_->monitor(), judge_->At(*node_), report);
    observer().OnReport(report);
  }

 private:
  void OnStarting() override { judge_->monitor().Started(judge_->At(*node_)); }
  void OnStopping() override { judge_->monitor().Stopped(judge_->At(*node_)); }

  void OnConnectionReport(bool begun) override {
    if (begun) return judge_->monitor().ReportedConnected(judge_->At(*node_));
    judge_->monitor().ReportedDisconnected(judge_->At(*node_));
  }
  void OnReport(const MessageReport& report) override {
    if (records_ != nullptr && report.message.qos > 0) return records_->Commit(report);
    Apply(report);
  }

  void StackLayers(Connection& connection) override {
    WrapOutgoing(connection, *node_, settings_->transport.value_or(MqttTransport::kTcp),
                 settings_->host, settings_->port);
  }

  MqttJudge* judge_;
  Node* node_;
  const ClientSettings* settings_;
  DurableApplication* records_ = nullptr;  // With persistence.
};

// This object outlives the node's crashes; the client does not.
class ClientNode final : public ClientSubject {
 public:
  explicit ClientNode(const ClientAdapter::Arguments& arguments)
      : testbed_(&arguments.testbed),
        observer_(&arguments.observer),
        settings_(&arguments.settings),
        promise_(arguments.promise),
        wanted_(arguments.settings.start) {
    testbed_->sim().AddNode(arguments.name, [this](Node& node) { Boot(node); });
  }

  Node& node() const override { return *node_; }
  bool started() const override { return wanted_; }
  void Update(const ClientSettings& settings) override { settings_ = &settings; }

  void Start() override {
    wanted_ = true;
    node_->Run([this] { ConnectIfWanted(); });
  }

  void Stop() override {
    wanted_ = false;
    node_->Run([this] { process_->Disconnect(mqtt::Reason::kSuccess); });
  }

 private:
  void Boot(Node& node) {
    node_ = &node;
    testbed_->judge().AddClient(node, WithSettings(promise_, *settings_), settings_->port);
    testbed_->monitor().Stopped(testbed_->judge().At(node));
    process_ = &node.Make<Process>(*testbed_, node, *settings_, *observer_);
    if (settings_->persistence) OpenJournal();
    node.SetGauges([this] {
      const auto queued = static_cast<int64_t>(process_->machine().outbound().queued());
      return std::vector<Gauge>{{kQueuePlot, "", queued}};
    });
    observer_->OnBoot(node, *process_);
    ConnectIfWanted();
  }

  void OpenJournal() {
    if (records_ == nullptr) {
      records_ = std::make_unique<DurableApplication>(
          [this](const MessageReport& report) { process_->Apply(report); });
    }
    if (const Error error = process_->Open(*records_); error != Error::kNone) {
      testbed_->Misuse(*node_, std::string("cannot open its journal: ").append(Describe(error)));
    }
  }

  void ConnectIfWanted() {
    if (!wanted_ || process_->Connect() == Error::kNone) return;
    testbed_->Misuse(*node_, process_->machine().options_problem());
  }

  Testbed* testbed_;
  ClientObserver* observer_;
  const ClientSettings* settings_;
  ClientPromise promise_;
  bool wanted_;
  Node* node_ = nullptr;
  Process* process_ = nullptr;  // Valid while the node is up.
  std::unique_ptr<DurableApplication> records_;
};

}  // namespace

ClientAdapter OwnClient() {
  return {.kind = "dejanet's client",
          .capabilities = {.stops = true, .takes_commands = true},
          .promise = {.conduct = Conduct::kDejanet},
          .make = [](const ClientAdapter::Arguments& arguments) -> ClientSubject& {
            return arguments.testbed.sim().Make<ClientNode>(arguments);
          }};
}

}  // namespace dejanet

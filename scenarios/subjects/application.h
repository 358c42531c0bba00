// The application around dejanet's client: it turns commands into calls, and callbacks into
// reports. It knows only a Loop, so it runs on any Port.

#ifndef DEJANET_SCENARIOS_SUBJECTS_APPLICATION_H_
#define DEJANET_SCENARIOS_SUBJECTS_APPLICATION_H_

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "dejanet/core/client/client.h"
#include "dejanet/core/client/client_journal.h"
#include "dejanet/model/specs/reporter.h"
#include "dejanet/scenarios/subjects/subject.h"

namespace dejanet {

class Application : public ClientCommands, protected Reporter<mqtt::ClientListener> {
 public:
  // `name` is the client's id, unless the settings give one.
  Application(Loop& loop, const ClientSettings& settings, std::string_view name,
              ClientObserver& observer);
  virtual ~Application() = default;

  // For a durable session, before any command. The caller opens it.
  mqtt::ClientJournal& AddJournal(JournalOwner* records = nullptr);
  const mqtt::ClientMachine& machine() const { return client_.machine(); }

  Error Connect() final;
  void Disconnect(mqtt::Reason reason) final;
  Error Subscribe(std::string_view filter, mqtt::SubscriptionOptions options,
                  mqtt::Properties properties) final {
    return client_.Subscribe(filter, options, properties);
  }
  Error Unsubscribe(std::string_view filter) final { return client_.Unsubscribe(filter); }
  Error Publish(std::string_view topic, std::string_view payload,
                const mqtt::PublishOptions& options) final;
  Error Acknowledge(uint16_t packet_id) final { return client_.Acknowledge(packet_id); }
  bool connected() const final { return client_.connected(); }
  uint64_t Backlog() const final;
  std::string DescribeBacklog() const final;
  void CheckInvariants() const final;

 protected:
  ClientObserver& observer() const { return *observer_; }

  // The reconnect loop is about to start, or to stop.
  virtual void OnStarting() {}
  virtual void OnStopping() {}
  // The client has called back to say that a connection has begun, or else has ended.
  virtual void OnConnectionReport(bool /*begun*/) {}
  void OnReport(const MessageReport& report) override { observer_->OnReport(report); }

 private:
  enum class Phase : uint8_t { kStopped, kRunning, kStopping };

  void OnConnectionEvent(Connection& connection, const Event& event) final;
  void OnConnected(const mqtt::Connack& connack) final;
  void OnDisconnected(const mqtt::Ending& ending) final;
  void OnStopped(const mqtt::Ending& ending) final;
  void OnMessage(const mqtt::Publish& message) final;
  void OnSubscribed(std::string_view filter, mqtt::Reason reason) final {
    observer_->OnSubscribed(filter, reason);
  }

  ClientObserver* observer_;
  Phase phase_ = Phase::kStopped;
  bool wanted_ = false;
  bool acknowledges_by_hand_;
  mqtt::Client client_;
  std::unique_ptr<mqtt::ClientJournal> journal_;
};

}  // namespace dejanet

#endif  // DEJANET_SCENARIOS_SUBJECTS_APPLICATION_H_

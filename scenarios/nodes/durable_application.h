// The application of a simulated client with persistence. It commits a record with each publish and
// consume, and takes a thing to have happened only once that record is durable. This object
// outlives the node's crashes, and learns from the journal which of the uncertain things survived.

#ifndef DEJANET_SCENARIOS_NODES_DURABLE_APPLICATION_H_
#define DEJANET_SCENARIOS_NODES_DURABLE_APPLICATION_H_

#include <cstdint>
#include <deque>
#include <functional>
#include <string>
#include <utility>

#include "dejanet/core/client/client_journal.h"
#include "dejanet/model/monitors/mqtt_monitor.h"

namespace dejanet {

class DurableApplication final : public JournalOwner {
 public:
  struct Happening {
    enum Kind : uint8_t { kAccepted, kCompleted, kFailed, kDelivered };

    Kind kind{};
    MessageView message;
    bool retain = false;
    const char* cause = "";
  };

  // The name of its storage on the node's disk.
  static constexpr const char* kStorage = "client";

  explicit DurableApplication(std::function<void(const Happening&)> apply)
      : apply_(std::move(apply)) {}

  // At each boot.
  Error Open(mqtt::ClientJournal& journal);
  // These two only while the node is up.
  void Commit(const Happening& happening);
  bool settled() const { return journal_->settled(); }

  Error Restore(Record record) override;
  void Save(RecordSink& out) override;
  void OnCommitted(Error error) override;

 private:
  struct Pending {
    Happening happening;
    std::string topic;
    std::string payload;
    Journal::Ticket ticket{};
  };

  std::function<void(const Happening&)> apply_;
  mqtt::ClientJournal* journal_ = nullptr;
  std::deque<Pending> pending_;
  uint64_t applied_ = 0;
  uint64_t restored_ = 0;  // How many happenings the journal has.
};

}  // namespace dejanet

#endif  // DEJANET_SCENARIOS_NODES_DURABLE_APPLICATION_H_

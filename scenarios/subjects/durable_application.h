// The application of a simulated client with persistence. It commits a record with each publish and
// consume, and takes a thing to have happened only once that record is durable. This object
// outlives the node's crashes, and learns from the journal which of the uncertain things survived.

#ifndef DEJANET_SCENARIOS_SUBJECTS_DURABLE_APPLICATION_H_
#define DEJANET_SCENARIOS_SUBJECTS_DURABLE_APPLICATION_H_

#include <cstdint>
#include <deque>
#include <functional>
#include <string>
#include <utility>

#include "dejanet/core/client/client_journal.h"
#include "dejanet/model/specs/reporter.h"

namespace dejanet {

class DurableApplication final : public JournalOwner {
 public:
  // The name of its storage on the node's disk.
  static constexpr const char* kStorage = "client";

  explicit DurableApplication(std::function<void(const MessageReport&)> apply)
      : apply_(std::move(apply)) {}

  // At each boot.
  Error Open(mqtt::ClientJournal& journal);
  // Only while the node is up.
  void Commit(const MessageReport& report);

  Error Restore(Record record) override;
  void Save(RecordSink& out) override;
  void OnCommitted(Error error) override;

 private:
  struct Pending {
    MessageReport report;
    std::string topic;
    std::string payload;
    std::string properties;
    Journal::Ticket ticket{};
  };

  std::function<void(const MessageReport&)> apply_;
  mqtt::ClientJournal* journal_ = nullptr;
  std::deque<Pending> pending_;
  uint64_t applied_ = 0;
  uint64_t restored_ = 0;  // How many reports the journal has.
};

}  // namespace dejanet

#endif  // DEJANET_SCENARIOS_SUBJECTS_DURABLE_APPLICATION_H_

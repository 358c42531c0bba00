// A BrokerMachine's journal on an event loop: it loads the machine, and commits in groups.

#ifndef DEJANET_CORE_BROKER_STORE_H_
#define DEJANET_CORE_BROKER_STORE_H_

#include <cstddef>
#include <optional>
#include <string>

#include "absl/status/status.h"
#include "dejanet/core/base/callback.h"
#include "dejanet/core/broker/broker_machine.h"
#include "dejanet/core/broker/loader.h"
#include "dejanet/core/journal/journal.h"
#include "dejanet/core/loop/alarm.h"
#include "dejanet/core/loop/loop.h"
#include "dejanet/core/port/storage.h"

namespace dejanet::mqtt {

class BrokerStore final : JournalOwner {
 public:
  // `settle` is called after each call that the store makes of the machine.
  BrokerStore(Loop& loop, BrokerMachine& machine, BrokerSink& sink, Callback settle)
      : loop_(&loop), machine_(&machine), sink_(&sink), settle_(settle) {}
  ~BrokerStore();

  // Only reads. A journal that is damaged or too new gives kDataLoss.
  absl::Status Open(const std::string& name);

  RecordSink& records() { return *journal_; }
  // Whether the state may grow by so much. It keeps room on the disk to write the whole state anew,
  // so that a full disk stops only growth, and the clients that would shrink the state get in.
  bool HasRoomFor(size_t bytes);
  // To follow each call of the machine. The commit waits for the next poll, so that it covers all
  // that this one reads.
  void CommitSoon() {
    if (machine_->wants_commit() && !failing_) (void)alarm_.Set(loop_->now());
  }
  // Before a clean stop.
  void Seal();
  // Whether all is durable, or the last attempt has failed.
  bool idle() const { return failing_ || (!machine_->holds_output() && !wants_seal_); }

 private:
  size_t RoomNeededFor(size_t growth) const;
  bool Reserve(size_t size);
  void Commit();
  void Advance();
  void Fail();
  absl::Status Refusal(Error error) const;

  Error Restore(Record record) override { return loader_->Restore(record); }
  void Save(RecordSink& out) override;
  void OnCommitted(Error error) override;

  Loop* loop_;
  BrokerMachine* machine_;
  BrokerSink* sink_;
  Callback settle_;
  std::string name_;
  Storage* storage_ = nullptr;
  std::optional<Journal> journal_;
  std::optional<BrokerLoader> loader_;      // During Open().
  std::optional<Journal::Ticket> awaited_;  // By the machine's commit.
  Alarm alarm_{*loop_, [this] { Advance(); }};
  Error failure_ = Error::kNone;  // Not yet passed on to the machine.
  bool failing_ = false;          // Until a commit succeeds.
  bool wants_seal_ = false;
  bool short_of_room_ = false;
  size_t admitted_ = 0;  // By HasRoomFor(), and not yet written.
};

}  // namespace dejanet::mqtt

#endif  // DEJANET_CORE_BROKER_STORE_H_

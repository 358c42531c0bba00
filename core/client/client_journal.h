// Makes a client's session durable: no packet leaves until the state behind it has been synced.
//
//   mqtt::Client client(loop, {.client_id = "meter", .clean_start = false}, listener);
//   mqtt::ClientJournal journal(client, &application);
//   if (journal.Open("session") != Error::kNone) Refuse();
//   client.Start();
//
//   if (client.Publish("reading", text, {.qos = Qos::kExactlyOnce}) == Error::kNone) {
//     journal.Append(kLastReported, {++last_reported});  // Survives if and only if the message
//     does.
//   }
//
// All that happens before control returns to the loop is one transaction. So a record appended in
// OnMessage(), or beside Acknowledge(), is durable together with the consuming of that message.

#ifndef DEJANET_CORE_CLIENT_CLIENT_JOURNAL_H_
#define DEJANET_CORE_CLIENT_CLIENT_JOURNAL_H_

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string_view>

#include "dejanet/core/base/buffer.h"
#include "dejanet/core/base/error.h"
#include "dejanet/core/client/client.h"
#include "dejanet/core/journal/journal.h"
#include "dejanet/core/mqtt/session_records.h"

namespace dejanet::mqtt {

class ClientJournal final : private ClientStore, private JournalOwner {
 public:
  // The client must outlive it. `application` restores and saves the records that it appends, and
  // hears how each commit went; committing and retrying are done for it.
  explicit ClientJournal(Client& client, JournalOwner* application = nullptr);
  ClientJournal(const ClientJournal&) = delete;
  ClientJournal& operator=(const ClientJournal&) = delete;
  // Loses what is not committed, as a crash would. Stop() the client and wait for OnStopped().
  ~ClientJournal();

  // Once, before the client is used. Besides the failures of Port::OpenStorage() and
  // Journal::Open(), it gives kInvalidArgument, which machine().options_problem() explains, and
  // kUnsupported for records that have no application. The client then refuses to start.
  Error Open(std::string_view name, size_t compact_at = JournalOptions().compact_at);

  // The rest is for after a successful Open().

  // `type` is at least kFirstApplicationRecord.
  void Append(uint8_t type, std::initializer_list<uint64_t> numbers,
              std::initializer_list<std::string_view> texts = {});
  // Its ticket() and IsDurable() tell when a Publish() or an Append() is safe.
  const Journal& journal() const { return *journal_; }
  // Nothing waits to be synced or sent.
  bool settled() const { return journal().settled() && held_.empty(); }

 private:
  struct Writer final : SessionWriter {
    using SessionWriter::SessionWriter;
  };

  Duration wall_offset() const;
  Error Load(std::string_view name, size_t compact_at);
  void ReleaseDurable();
  void FinishStopping();

  SessionWriter* Log() override;
  bool HasRoomFor(size_t bytes) override;
  bool Hold(std::string_view packet) override;
  size_t held() const override { return held_.size(); }
  void OnTransportClosing(bool flush) override;
  Time deadline() const override;
  void OnTime(Time now) override;

  Error Restore(Record record) override;
  void Save(RecordSink& out) override;
  void OnCommitted(Error error) override;

  Client* client_;
  JournalOwner* application_;
  Storage* storage_ = nullptr;
  SessionReader* reader_ = nullptr;  // During Open().
  std::optional<Journal> journal_;
  std::optional<Writer> writer_;
  Buffer held_;
  size_t marked_ = 0;  // So many of the held bytes wait for `ticket_`.
  Journal::Ticket ticket_{};
  Time retry_at_ = Time::min();
  bool changed_ = false;   // Since OnTime() last looked.
  bool failing_ = false;   // The latest commit failed.
  bool draining_ = false;  // The connection ends after the held bytes.
  bool sealed_ = false;
};

}  // namespace dejanet::mqtt

#endif  // DEJANET_CORE_CLIENT_CLIENT_JOURNAL_H_

// The broker's journal records, beside those of its sessions' windows. docs/persistence.md has
// their fields. A session's number is its SessionId.

#ifndef DEJANET_CORE_BROKER_RECORDS_H_
#define DEJANET_CORE_BROKER_RECORDS_H_

#include <cstdint>
#include <optional>
#include <string_view>

#include "core/base/time.h"
#include "core/broker/ids.h"
#include "core/broker/retained.h"
#include "core/broker/session.h"
#include "core/broker/subscriptions.h"
#include "core/journal/record.h"
#include "core/mqtt/session_records.h"

namespace dejanet::mqtt {

enum BrokerRecord : uint8_t {
  kSessionRecord = kFirstBrokerRecord,  // Makes or changes one, and takes its will away.
  kWillRecord,
  kEndedRecord,
  kSubscribedRecord,
  kUnsubscribedRecord,
  kRetainedRecord,
};

class BrokerWriter : public SessionWriter {
 public:
  using SessionWriter::SessionWriter;
  virtual ~BrokerWriter() = default;

  // With its will.
  void WriteSession(SessionId id, const Session& session);
  void WriteEnded(SessionId id);
  void WriteSubscribed(std::string_view filter, const Subscriptions::Subscriber& subscriber);
  void WriteUnsubscribed(SessionId id, std::string_view filter);
  void WriteRetained(const RetainedMessage& retained);
};

}  // namespace dejanet::mqtt

#endif  // DEJANET_CORE_BROKER_RECORDS_H_

// The broker's journal records, beside those of its sessions' windows. docs/persistence.md has
// their fields. A session's number is its SessionId.

#ifndef DEJANET_CORE_BROKER_RECORDS_H_
#define DEJANET_CORE_BROKER_RECORDS_H_

#include <cstdint>
#include <optional>
#include <string_view>

#include "dejanet/core/base/time.h"
#include "dejanet/core/broker/ids.h"
#include "dejanet/core/broker/retained.h"
#include "dejanet/core/broker/session.h"
#include "dejanet/core/broker/subscriptions.h"
#include "dejanet/core/journal/record.h"
#include "dejanet/core/mqtt/session_records.h"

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

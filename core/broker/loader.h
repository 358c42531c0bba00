// Rebuilds a new BrokerMachine, whose settings have `persistence`, from the records of an old one.
//
//   BrokerLoader loader(machine, wall_now);
//   for (Record record : records) if (loader.Restore(record) != Error::kNone) Refuse();
//   loader.Finish(now, sink);
//
// Clients that were connected count as having gone away just now, so their wills fall due.

#ifndef DEJANET_CORE_BROKER_LOADER_H_
#define DEJANET_CORE_BROKER_LOADER_H_

#include "dejanet/core/base/error.h"
#include "dejanet/core/base/time.h"
#include "dejanet/core/broker/broker_machine.h"
#include "dejanet/core/journal/record.h"
#include "dejanet/core/mqtt/session_records.h"

namespace dejanet::mqtt {

class BrokerLoader {
 public:
  // `wall_now` is the moment at which the machine was made.
  BrokerLoader(BrokerMachine& machine, WallTime wall_now);

  // After kDamaged, discard the machine.
  Error Restore(Record record);
  // A commit is then due, since what was read may not be durable yet.
  void Finish(Time now, BrokerSink& sink);

 private:
  Error RestoreSession(SessionId id, Record record);
  Error RestoreWill(Session& session, Record record);
  Error RestoreSubscribed(SessionId id, Record record);
  Error RestoreRetained(Record record);

  BrokerMachine* machine_;
  SessionReader reader_;
};

}  // namespace dejanet::mqtt

#endif  // DEJANET_CORE_BROKER_LOADER_H_

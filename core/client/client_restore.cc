// The session as journal records.

#include "dejanet/core/client/client_machine.h"

namespace dejanet::mqtt {

void ClientMachine::Save(SessionWriter& out) const {
  if (had_session_) SaveSession(out);
  outbound_.Save(out);
  inbound_.Save(out);
}

Error ClientMachine::Restore(Record record, SessionReader& reader) {
  if (identity_.error() != Error::kNone) return identity_.error();
  if (record.type() == kMessageRecord) return reader.RestoreMessage(record);
  const uint64_t first = record.Number();
  if (IsWindowRecord(record.type()) && first == 0)
    return reader.RestoreWindows(record, outbound_, inbound_);
  const std::string_view client_id = record.Text();
  if (record.type() != kSessionRecord || !record.complete()) return Error::kDamaged;
  had_session_ = true;
  knows_all_ids_ = (first & 1) != 0;
  held_ids_in_doubt_ = (first & 2) != 0;
  missed_connack_ = true;  // For all that the journal says.
  return identity_.Restore(allocator(), client_id);
}

Error ClientMachine::FinishRestoring() { return outbound_.FinishRestoring(); }

}  // namespace dejanet::mqtt

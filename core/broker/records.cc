#include "dejanet/core/broker/records.h"

namespace dejanet::mqtt {
namespace {

uint64_t Number(auto value) { return static_cast<uint64_t>(value); }

}  // namespace

void BrokerWriter::WriteSession(SessionId id, const Session& session) {
  const User& user = session.user;
  out().Append(kSessionRecord,
               {Number(id), Number(session.lifetime.count()), NumberOf(session.ends),
                Number(user.name.has_value()), Number(user.verified)},
               {session.client_id, user.name.value_or("")});
  if (!session.will) return;
  const StoredWill& will = *session.will;
  const uint32_t message = NumberOf(will.message);
  out().Append(kWillRecord,
               {Number(id), message, Number(will.qos), Number(will.retain),
                Number(will.delay.count()), Number(will.lifetime.count()), NumberOf(will.due)});
}

void BrokerWriter::WriteEnded(SessionId id) { out().Append(kEndedRecord, {Number(id)}); }

void BrokerWriter::WriteSubscribed(std::string_view filter,
                                   const Subscriptions::Subscriber& subscriber) {
  out().Append(kSubscribedRecord,
               {Number(subscriber.session), Number(subscriber.qos), Number(subscriber.no_local),
                Number(subscriber.retain_as_published), subscriber.identifier},
               {filter});
}

void BrokerWriter::WriteUnsubscribed(SessionId id, std::string_view filter) {
  out().Append(kUnsubscribedRecord, {Number(id)}, {filter});
}

void BrokerWriter::WriteRetained(const RetainedMessage& retained) {
  const auto& [outgoing, source] = retained;
  const uint32_t message = NumberOf(outgoing.message);
  const uint64_t qos = Number(outgoing.qos);
  const uint64_t expiry = NumberOf(outgoing.expiry);
  if (!source) return out().Append(kRetainedRecord, {message, qos, expiry});
  out().Append(kRetainedRecord, {message, qos, expiry, Number(source->username.has_value())},
               {source->client_id, source->username.value_or("")});
}

}  // namespace dejanet::mqtt

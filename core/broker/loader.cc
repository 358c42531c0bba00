#include "dejanet/core/broker/loader.h"

#include <algorithm>
#include <memory>
#include <string>
#include <utility>

#include "dejanet/core/base/check.h"
#include "dejanet/core/broker/records.h"
#include "dejanet/core/mqtt/topic.h"

namespace dejanet::mqtt {
namespace {

Error DamagedUnless(bool sound) { return sound ? Error::kNone : Error::kDamaged; }

Duration DurationOf(uint64_t number) { return Duration(std::min<uint64_t>(number, INT64_MAX)); }

bool IsSound(const Message& message) {
  return message && IsValidTopicName(message.topic()) && !IsTooDeep(message.topic());
}

}  // namespace

BrokerLoader::BrokerLoader(BrokerMachine& machine, WallTime wall_now)
    : machine_(&machine), reader_(*machine.allocator_, WallOffset(machine.now_, wall_now)) {}

Error BrokerLoader::Restore(Record record) {
  if (record.type() == kMessageRecord) return reader_.RestoreMessage(record);
  if (record.type() == kRetainedRecord) return RestoreRetained(record);
  const uint64_t number = record.Number();
  if (number >= kMaxSessions) return Error::kDamaged;
  const auto id = static_cast<SessionId>(number);
  if (record.type() == kSessionRecord) return RestoreSession(id, record);
  if (!machine_->sessions_.Contains(id)) return Error::kDamaged;
  Session& session = machine_->sessions_[id];
  if (IsWindowRecord(record.type())) {
    return reader_.RestoreWindows(record, session.outbox.window(), session.inbound);
  }
  switch (record.type()) {
    case kWillRecord:
      return RestoreWill(session, record);
    case kSubscribedRecord:
      return RestoreSubscribed(id, record);
    case kUnsubscribedRecord:
      machine_->subscriptions_.Remove(id, record.Text());
      return DamagedUnless(record.complete());
    case kEndedRecord:
      machine_->subscriptions_.RemoveAll(id);
      machine_->session_ids_.erase(session.client_id);
      machine_->sessions_.Remove(id);
      return DamagedUnless(record.complete());
    default:
      return Error::kDamaged;
  }
}

Error BrokerLoader::RestoreSession(SessionId id, Record record) {
  const Duration lifetime = DurationOf(record.Number());
  const Time ends = reader_.DeadlineOf(record.Number());
  const bool has_name = record.Number() != 0;
  const bool verified = record.Number() != 0;
  const std::string client_id(record.Text());
  const std::string_view name = record.Text();
  if (!machine_->sessions_.Contains(id)) {
    if (!machine_->session_ids_.emplace(client_id, id).second) return Error::kDamaged;
    machine_->sessions_.Put(
        id, {.client_id = client_id, .outbox = Outbox(machine_->window_limits_), .stored = true});
  }
  Session& session = machine_->sessions_[id];
  session.user = {has_name ? std::optional<std::string>(name) : std::nullopt, verified};
  session.lifetime = lifetime;
  session.ends = ends;
  session.will.reset();
  return DamagedUnless(record.complete() && session.client_id == client_id &&
                       (has_name || !verified));
}

Error BrokerLoader::RestoreWill(Session& session, Record record) {
  StoredWill& will = session.will.emplace(StoredWill{reader_.MessageOf(record.Number())});
  const uint64_t qos = record.Number();
  will.qos = static_cast<Qos>(qos);
  will.retain = record.Number() != 0;
  will.delay = DurationOf(record.Number());
  will.lifetime = DurationOf(record.Number());
  will.due = reader_.DeadlineOf(record.Number());
  return DamagedUnless(record.complete() && IsSound(will.message) && qos <= 2);
}

Error BrokerLoader::RestoreSubscribed(SessionId id, Record record) {
  const uint64_t qos = record.Number();
  Subscriptions::Subscriber subscriber{id, static_cast<Qos>(qos)};
  subscriber.no_local = record.Number() != 0;
  subscriber.retain_as_published = record.Number() != 0;
  const uint64_t identifier = record.Number();
  subscriber.identifier = static_cast<uint32_t>(identifier);
  const std::string_view filter = record.Text();
  if (!record.complete() || qos > 2 || identifier > kMaxRemainingLength ||
      !IsValidTopicFilter(filter) || IsTooDeep(Subscriptions::PartsOf(filter).filter)) {
    return Error::kDamaged;
  }
  machine_->subscriptions_.Add(filter, subscriber);
  return Error::kNone;
}

Error BrokerLoader::RestoreRetained(Record record) {
  Outgoing outgoing{.message = reader_.MessageOf(record.Number()), .retain = true};
  const uint64_t qos = record.Number();
  outgoing.qos = static_cast<Qos>(qos);
  outgoing.expiry = reader_.DeadlineOf(record.Number());
  std::shared_ptr<RetainedMessage::Source> source;
  if (!record.complete()) {
    source = std::make_shared<RetainedMessage::Source>();
    const bool has_username = record.Number() != 0;
    source->client_id = record.Text();
    if (const std::string_view name = record.Text(); has_username) source->username = name;
  }
  if (!record.complete() || !IsSound(outgoing.message) || qos > 2) return Error::kDamaged;
  machine_->retained_.Put({outgoing, std::move(source)});
  return Error::kNone;
}

void BrokerLoader::Finish(Time now, BrokerSink& sink) {
  BrokerMachine& machine = *machine_;
  machine.Begin(now, sink);
  machine.gate_.OnRecord();
  machine.sessions_.FindFreeSlots();
  for (const auto& [client_id, id] : machine.session_ids_) {
    Session& session = machine.sessions_[id];
    DEJANET_CHECK(session.outbox.window().FinishRestoring() == Error::kNone);
    session.outbox.Recount();
    if (session.StartCountdowns(machine.now_)) machine.RecordSession(id);
    machine.Schedule(id);
  }
}

}  // namespace dejanet::mqtt

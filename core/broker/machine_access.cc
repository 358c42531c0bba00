// The machine's access control: who may connect, take over a session, publish and receive.

#include <utility>

#include "dejanet/core/base/quote.h"
#include "dejanet/core/broker/broker_machine.h"

namespace dejanet::mqtt {

Fault BrokerMachine::Authenticate(const Connect& connect, std::string_view client_id,
                                  User& user) const {
  Authentication verdict = Authentication::kUnchecked;
  if (connect.username) {
    user.name = *connect.username;
    if (access_) verdict = access_->Authenticate(*connect.username, connect.password);
  }
  user.verified = verdict == Authentication::kVerified;
  // One answer for all, so that it does not reveal which user names exist.
  if (verdict == Authentication::kRefused) {
    return {Reason::kNotAuthorized, "its user name or password is wrong"};
  }
  if (!user.verified && !policy_.allow_anonymous) {
    return {Reason::kNotAuthorized, "allow_anonymous is false"};
  }
  if (!access_) return {};
  if (connect.will && !access_->MayPublish({client_id, connect.username}, connect.will->topic)) {
    return {Reason::kNotAuthorized, "it may not publish to its will's topic"};
  }
  const Session* session = FindSession(client_id);
  if (session != nullptr && session->user.verified && session->user != user &&
      access_->HasUser(*session->user.name)) {
    return {Reason::kNotAuthorized, "its client identifier belongs to another user"};
  }
  return {};
}

// Clients' passwords are not kept, so one whose entry has changed must connect again.
bool BrokerMachine::MayStay(const User& user, const AccessControl* before) const {
  if (!access_ || !user.name) return policy_.allow_anonymous;
  if (user.verified && access_->HasUser(*user.name)) {
    return before != nullptr &&
           before->PasswordVersion(*user.name) == access_->PasswordVersion(*user.name);
  }
  return policy_.allow_anonymous &&
         access_->Authenticate(*user.name, std::nullopt) == Authentication::kUnchecked;
}

void BrokerMachine::ExpelUnauthorized(const AccessControl* before) {
  for (uint32_t i = 0; i < peers_.size(); ++i) {
    if (!peers_[i] || !peers_[i]->session || MayStay(SessionOf(PeerId{i}).user, before)) continue;
    Expel(PeerId{i}, {Reason::kNotAuthorized, "the new settings do not admit it"});
  }
}

bool BrokerMachine::MayStillRetain(const RetainedMessage& retained) const {
  // A journal of format 1 does not say who published it.
  if (!access_ || !policy_.check_retain_source || !retained.source) return true;
  return access_->MayPublish({retained.source->client_id, retained.source->username},
                             retained.outgoing.message.topic());
}

bool BrokerMachine::MayPublish(SessionId id, std::string_view topic) {
  Session& session = sessions_[id];
  const bool reserved = topic.starts_with("$SYS/");  // Tools take these for the broker's own word.
  if (!reserved && (!access_ || access_->MayPublish(session.principal(), topic))) return true;
  if (!std::exchange(session.denied, true)) {
    sink_->OnLog(LogLevel::kWarning, "client " + QuoteBytes(session.client_id) +
                                         " may not publish to " + QuoteBytes(topic));
  }
  return false;
}

}  // namespace dejanet::mqtt

// Blocking connections to a live broker, and the removal of what a run has left on it.

#ifndef DEJANET_SCENARIOS_CONFIRM_REMOTE_H_
#define DEJANET_SCENARIOS_CONFIRM_REMOTE_H_

#include <map>
#include <set>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "dejanet/scenarios/confirm/live_broker.h"
#include "dejanet/scenarios/confirm/relay.h"

namespace dejanet::confirm {

class Remote final : public Counterpart {
 public:
  explicit Remote(LiveAddress address);

  // Letters and digits that no other run has.
  const std::string& prefix() const { return prefix_; }
  const std::string& role() const override { return role_; }
  // There is no looking inside it, so it is taken to be after a few round trips of silence.
  bool AtRest(Duration silence) const override { return silence >= quiet_; }

  absl::StatusOr<Descriptor> Connect();
  // Of each CONNECT and PUBLISH that it is sent. A CONNECT sets `version`.
  void NoteSent(std::string_view packet, mqtt::Version& version);
  // Ends the run's sessions, and then deletes its retained messages. Close its connections first.
  void ClearUp();

 private:
  void Converse(const std::string& client_id, mqtt::Version version, const std::string& packets);

  LiveAddress address_;
  std::string role_ = "broker";
  std::string prefix_;
  Duration quiet_{};
  std::map<std::string, mqtt::Version> client_ids_;
  std::set<std::string> topics_;
  mqtt::Version version_ = mqtt::Version::k5;  // Of the latest CONNECT.
  bool has_retained_ = false;
};

}  // namespace dejanet::confirm

#endif  // DEJANET_SCENARIOS_CONFIRM_REMOTE_H_

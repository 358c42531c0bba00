// A broker's settings as a user keeps them: in mosquitto.conf, with password and ACL files.

#ifndef DEJANET_SCENARIOS_SWARM_CONF_FOLDER_H_
#define DEJANET_SCENARIOS_SWARM_CONF_FOLDER_H_

#include "dejanet/core/broker/settings.h"
#include "dejanet/scenarios/swarm/dice.h"

namespace dejanet::swarm {

class ConfFolder {
 public:
  // If it `keeps_secret`, it denies kSecretTopic to kUser.
  ConfFolder(const Dice& dice, bool keeps_secret);

  // Writes `settings` to the files and reads them back. The access rules allow all else that a
  // swarm's clients do.
  mqtt::BrokerSettings Reread(mqtt::BrokerSettings settings) const;

  // A user's session is closed to a client that comes back without the password.
  void DropPasswords() { passwords_ = nullptr; }

 private:
  const char* passwords_;
  const char* acl_;
  bool included_;
};

}  // namespace dejanet::swarm

#endif  // DEJANET_SCENARIOS_SWARM_CONF_FOLDER_H_

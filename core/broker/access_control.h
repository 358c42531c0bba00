// Who may connect, and to which topics. Give one to a broker in BrokerSettings::access.
//
// It is immutable, so copies of a BrokerMachine share it. To change the rules, update the broker
// with another. The broker itself applies `allow_anonymous`.

#ifndef DEJANET_CORE_BROKER_ACCESS_CONTROL_H_
#define DEJANET_CORE_BROKER_ACCESS_CONTROL_H_

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace dejanet::mqtt {

struct Principal {
  std::string_view client_id;
  std::optional<std::string_view> username;
};

enum class Authentication : uint8_t {
  kVerified,
  kRefused,
  kUnchecked,  // There is no list of users. The client keeps its name but counts as anonymous.
};

class AccessControl {
 public:
  virtual ~AccessControl() = default;

  // Asked only when CONNECT has a user name.
  virtual Authentication Authenticate(std::string_view username,
                                      std::optional<std::string_view> password) const = 0;
  // Whether some password would verify this user. An update disconnects those who have gone.
  virtual bool HasUser(std::string_view username) const = 0;
  // Text that changes whenever the user's password does, such as its hash. An update disconnects
  // those for whom it differs.
  virtual std::string PasswordVersion(std::string_view /*username*/) const { return {}; }

  // For each PUBLISH, for a will both at CONNECT and when it is due, and for a retained message's
  // publisher whenever it is sent.
  virtual bool MayPublish(const Principal& who, std::string_view topic) const = 0;
  // The filter has lost any `$share/name/`. Granting it grants no message: MayReceive() decides.
  virtual bool MaySubscribe(const Principal& who, std::string_view filter) const = 0;
  // For each message, retained or not, when it is queued and again if the rules have changed.
  virtual bool MayReceive(const Principal& who, std::string_view topic) const = 0;
};

}  // namespace dejanet::mqtt

#endif  // DEJANET_CORE_BROKER_ACCESS_CONTROL_H_

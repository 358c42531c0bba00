// Users and their password hashes, as mosquitto_passwd writes them:
//
//   alice:$7$ITERATIONS$SALT$HASH    PBKDF2 with HMAC-SHA512
//   bob:$6$SALT$HASH                 one round of SHA-512, from Mosquitto 1.6 and earlier

#ifndef DEJANET_CORE_ACCESS_PASSWORD_FILE_H_
#define DEJANET_CORE_ACCESS_PASSWORD_FILE_H_

#include <functional>
#include <map>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace dejanet::mqtt {

class PasswordFile {
 public:
  // Errors read "file:line: cause", and never quote what may be a password.
  static absl::StatusOr<PasswordFile> Parse(std::string_view text, std::string_view file_name);

  // An unknown user costs a hash too, so that timing does not tell who exists.
  bool Verify(std::string_view user, std::string_view password) const;
  bool Has(std::string_view user) const { return users_.contains(user); }
  // Empty for an unknown user.
  std::string DigestOf(std::string_view user) const;

 private:
  struct Hash {
    int iterations = 0;  // Zero for plain SHA-512.
    std::string salt;
    std::string digest;
  };

  std::string Add(std::string_view line);

  std::map<std::string, Hash, std::less<>> users_;
};

}  // namespace dejanet::mqtt

#endif  // DEJANET_CORE_ACCESS_PASSWORD_FILE_H_

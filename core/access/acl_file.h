// Who may read and write which topics, in the form of Mosquitto's acl_file:
//
//   topic read public/#          before any `user`: for clients without a user name
//   user alice
//   topic readwrite home/#       read, write, readwrite (the default) or deny
//   topic deny home/safe
//   pattern write status/%c      for everyone; %c is the client id and %u the user name
//
// What no line grants is refused, and a `deny` overrules every grant.

#ifndef DEJANET_CORE_ACCESS_ACL_FILE_H_
#define DEJANET_CORE_ACCESS_ACL_FILE_H_

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "dejanet/core/broker/access_control.h"

namespace dejanet::mqtt {

class AclFile {
 public:
  enum Access : uint8_t { kRead = 1, kWrite = 2, kDeny = 4 };

  // Errors read "file:line: cause".
  static absl::StatusOr<AclFile> Parse(std::string_view text, std::string_view file_name);

  bool Allows(const Principal& who, Access wanted, std::string_view topic) const;

 private:
  struct Rule {
    std::string filter;
    uint8_t access = 0;
  };
  using Rules = std::vector<Rule>;

  static std::string AddRule(std::string_view words, Rules& rules);
  uint8_t AccessByPatterns(const Principal& who, std::string_view topic) const;

  Rules anonymous_;
  Rules patterns_;
  std::map<std::string, Rules, std::less<>> users_;
};

}  // namespace dejanet::mqtt

#endif  // DEJANET_CORE_ACCESS_ACL_FILE_H_

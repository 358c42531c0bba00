#include "dejanet/scenarios/confirm/exposure.h"

#include <fstream>
#include <string>
#include <vector>

#include "absl/strings/str_format.h"
#include "absl/strings/str_split.h"

namespace dejanet::confirm {

bool ListensBeyondLoopback(const char* line, uint16_t port) {
  // Its number, the local address and port, the remote ones, and the state.
  const std::vector<std::string> fields =
      absl::StrSplit(line, absl::ByAnyChar(" :"), absl::SkipEmpty());
  constexpr char kListening[] = "0A";
  if (fields.size() < 6 || fields[2] != absl::StrFormat("%04X", port) || fields[5] != kListening) {
    return false;
  }
  // Each 32 bits are printed in the host's byte order.
  const std::string& address = fields[1];
  const bool is_ipv4 = address.size() == 8 || address.starts_with("0000000000000000FFFF0000");
  return is_ipv4 ? !address.ends_with("7F") : address != "00000000000000000000000001000000";
}

bool ListensBeyondLoopback(uint16_t port) {
  for (const char* name : {"/proc/net/tcp", "/proc/net/tcp6"}) {
    std::ifstream table(name);
    for (std::string line; std::getline(table, line);) {
      if (ListensBeyondLoopback(line.c_str(), port)) return true;
    }
  }
  return false;
}

}  // namespace dejanet::confirm

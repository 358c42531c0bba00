// The small servers of a gateway, which keep no state. Each takes a request's payload and gives the
// answer's, or nothing if the request deserves none.

#ifndef DEJANET_HW_MODELS_NETWORK_SERVICES_H_
#define DEJANET_HW_MODELS_NETWORK_SERVICES_H_

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "dejanet/core/base/time.h"
#include "dejanet/hw_models/network/packet.h"

namespace dejanet::hw {

// The router, and the server of DHCP, names and time.
inline constexpr IpAddress kGatewayAddress = 0x0AFF'FFFE;  // 10.255.255.254
inline constexpr std::string_view kGatewayMac = {"\x02\x00\x0A\xFF\xFF\xFE", 6};

// It speaks for every address but the asker's own, so firmware with a fixed address finds its
// router too.
std::optional<std::string> AnswerArp(std::string_view request);

std::optional<std::string> AnswerPing(std::string_view request);

struct Lookup {
  enum class Outcome : uint8_t { kFound = 0, kServerFailure = 2, kNoSuchName = 3 };

  Outcome outcome = Outcome::kFound;
  IpAddress address = 0;
};

// Names have IPv4 addresses, and no other records.
std::optional<std::string> AnswerDns(std::string_view request,
                                     const std::function<Lookup(const std::string&)>& look_up);

std::optional<std::string> AnswerSntp(std::string_view request, WallTime now);

}  // namespace dejanet::hw

#endif  // DEJANET_HW_MODELS_NETWORK_SERVICES_H_

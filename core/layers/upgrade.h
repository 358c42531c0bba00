// The HTTP exchange that opens a WebSocket (RFC 6455, section 4) for the subprotocol "mqtt".

#ifndef DEJANET_CORE_LAYERS_UPGRADE_H_
#define DEJANET_CORE_LAYERS_UPGRADE_H_

#include <cstddef>
#include <span>
#include <string>
#include <string_view>

#include "dejanet/core/layers/http_head.h"

namespace dejanet {

inline constexpr size_t kUpgradeNonceSize = 16;

std::string UpgradeKey(std::span<const char, kUpgradeNonceSize> nonce);
std::string UpgradeRequest(std::string_view authority, std::string_view path, std::string_view key);

struct UpgradeAnswer {
  std::string response;
  std::string problem;  // Empty if the upgrade is granted.
};

// Both are for a head that is no longer incomplete.
UpgradeAnswer AnswerUpgrade(const HttpHead& request);
// Empty if the server has granted the upgrade.
std::string ProblemWithUpgrade(const HttpHead& response, std::string_view key);

}  // namespace dejanet

#endif  // DEJANET_CORE_LAYERS_UPGRADE_H_

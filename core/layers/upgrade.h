// The HTTP exchange that opens a WebSocket (RFC 6455, section 4) for the subprotocol "mqtt".

#ifndef DEJANET_CORE_LAYERS_UPGRADE_H_
#define DEJANET_CORE_LAYERS_UPGRADE_H_

#include <http_parser.h>

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace dejanet {

// Reads the head of one request or response, in any fragments.
class HttpHead {
 public:
  static constexpr size_t kLargest = 32 << 10;  // Browsers send their cookies.

  enum class Kind : uint8_t { kRequest, kResponse };
  enum class Stage : uint8_t { kIncomplete, kComplete, kMalformed, kTooLarge };

  explicit HttpHead(Kind kind);

  // Returns how many of `bytes` belong to the head.
  size_t Feed(std::string_view bytes);

  Stage stage() const { return stage_; }
  const http_parser& parser() const { return parser_; }
  // All values of a field, joined by commas. Its name's case does not matter.
  std::string Field(std::string_view name) const;

 private:
  static int OnName(http_parser* parser, const char* bytes, size_t size);
  static int OnValue(http_parser* parser, const char* bytes, size_t size);
  static int OnComplete(http_parser* parser);

  http_parser parser_{};
  std::vector<std::pair<std::string, std::string>> fields_;
  size_t size_ = 0;
  bool in_name_ = false;
  Stage stage_ = Stage::kIncomplete;
};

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

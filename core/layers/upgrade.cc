#include "dejanet/core/layers/upgrade.h"

#include <openssl/sha.h>

#include <algorithm>
#include <array>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"

namespace dejanet {
namespace {

using Stage = HttpHead::Stage;

constexpr char kUpgradeFields[] =
    "Upgrade: websocket\r\nConnection: Upgrade\r\nSec-WebSocket-Protocol: mqtt\r\n";
constexpr char kVersionField[] = "Sec-WebSocket-Version: 13\r\n";
constexpr int kSwitchingProtocols = 101;

bool Lists(const std::string& list, const char* token) {
  for (const absl::string_view element : absl::StrSplit(list, ',')) {
    if (absl::StripAsciiWhitespace(element) == token) return true;
  }
  return false;
}

bool UpgradesToWebSocket(const HttpHead& head) {
  return Lists(absl::AsciiStrToLower(head.Field("Upgrade")), "websocket") &&
         Lists(absl::AsciiStrToLower(head.Field("Connection")), "upgrade");
}

std::string ProofOf(std::string_view key) {
  const std::string text = std::string(key) + "258EAFA5-E914-47DA-95CA-C5AB0DC85B11";
  std::array<unsigned char, SHA_DIGEST_LENGTH> digest{};
  SHA1(reinterpret_cast<const unsigned char*>(text.data()), text.size(), digest.data());
  return absl::Base64Escape({reinterpret_cast<const char*>(digest.data()), digest.size()});
}

UpgradeAnswer Refuse(const char* status, const std::string& problem) {
  return {absl::StrCat("HTTP/1.1 ", status, "\r\n", kVersionField,
                       "Connection: close\r\nContent-Type: text/plain\r\nContent-Length: ",
                       problem.size() + 1, "\r\n\r\n", problem, "\n"),
          problem};
}

}  // namespace

std::string UpgradeKey(std::span<const char, kUpgradeNonceSize> nonce) {
  return absl::Base64Escape({nonce.data(), nonce.size()});
}

std::string UpgradeRequest(std::string_view authority, std::string_view path,
                           std::string_view key) {
  return absl::StrCat("GET ", std::string(path), " HTTP/1.1\r\nHost: ", std::string(authority),
                      "\r\n", kUpgradeFields, kVersionField,
                      "Sec-WebSocket-Key: ", std::string(key), "\r\n\r\n");
}

UpgradeAnswer AnswerUpgrade(const HttpHead& request) {
  constexpr char kBad[] = "400 Bad Request";
  if (request.stage() == Stage::kTooLarge) {
    return Refuse("431 Request Header Fields Too Large", "the request's head is over 32 KiB");
  }
  if (request.stage() != Stage::kComplete) return Refuse(kBad, "the request is not HTTP");
  if (!request.IsHttp11Get()) {
    return Refuse(kBad, "the request is not an HTTP/1.1 GET");
  }
  if (!UpgradesToWebSocket(request)) return Refuse(kBad, "this port serves MQTT over WebSocket");
  if (request.Field("Host").empty()) return Refuse(kBad, "the request has no Host");
  if (request.Field("Sec-WebSocket-Version") != "13") {
    return Refuse("426 Upgrade Required", "Sec-WebSocket-Version is not 13");
  }
  const std::string key = request.Field("Sec-WebSocket-Key");
  if (std::string nonce; !absl::Base64Unescape(key, &nonce) || nonce.size() != kUpgradeNonceSize) {
    return Refuse(kBad, "Sec-WebSocket-Key is not 16 bytes in base64");
  }
  if (!Lists(request.Field("Sec-WebSocket-Protocol"), "mqtt")) {  // MQTT-6.0.0-3
    return Refuse(kBad, "Sec-WebSocket-Protocol does not offer mqtt");
  }
  return {absl::StrCat("HTTP/1.1 101 Switching Protocols\r\n", kUpgradeFields,
                       "Sec-WebSocket-Accept: ", ProofOf(key), "\r\n\r\n")};
}

std::string ProblemWithUpgrade(const HttpHead& response, std::string_view key) {
  if (response.stage() == Stage::kTooLarge) return "the response's head is over 32 KiB";
  if (response.stage() != Stage::kComplete) return "the response is not HTTP";
  if (const int status = response.status(); status != kSwitchingProtocols) {
    return absl::StrCat("the server answered with HTTP status ", status);
  }
  if (!UpgradesToWebSocket(response)) return "the server switched to another protocol";
  if (response.Field("Sec-WebSocket-Accept") != ProofOf(key)) return "wrong Sec-WebSocket-Accept";
  if (response.Field("Sec-WebSocket-Protocol") != "mqtt") return "the server did not choose mqtt";
  if (!response.Field("Sec-WebSocket-Extensions").empty()) return "the server chose an extension";
  return {};
}

}  // namespace dejanet

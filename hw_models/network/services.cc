#include "dejanet/hw_models/network/services.h"

#include <chrono>
#include <cstdint>

namespace dejanet::hw {
namespace {

std::string NtpTimestamp(WallTime time) {
  constexpr uint64_t kSecondsFrom1900To1970 = 2'208'988'800;
  constexpr uint64_t kBillion = 1'000'000'000;
  const uint64_t nanos = Duration(time.time_since_epoch()).count();
  return Put32(nanos / kBillion + kSecondsFrom1900To1970) +
         Put32((nanos % kBillion << 32) / kBillion);
}

}  // namespace

std::optional<std::string> AnswerArp(std::string_view request) {
  constexpr std::string_view kIpv4OverEthernet = {"\x00\x01\x08\x00\x06\x04", 6};
  constexpr uint16_t kRequest = 1;
  constexpr uint16_t kReply = 2;
  if (request.size() < 28 || !request.starts_with(kIpv4OverEthernet)) return std::nullopt;
  const IpAddress asker = Get32(request, 14);
  const IpAddress wanted = Get32(request, 24);
  // With these two a host checks that its address is free, and announces it.
  if (Get16(request, 6) != kRequest || asker == 0 || asker == wanted) return std::nullopt;
  return std::string(kIpv4OverEthernet) + Put16(kReply) + std::string(kGatewayMac) + Put32(wanted) +
         std::string(request.substr(8, 10));
}

std::optional<std::string> AnswerPing(std::string_view request) {
  constexpr uint8_t kEchoRequest = 8;
  if (request.size() < 8 || Get8(request, 0) != kEchoRequest) return std::nullopt;
  return Put32(0) + std::string(request.substr(4));
}

std::optional<std::string> AnswerDns(std::string_view request,
                                     const std::function<Lookup(const std::string&)>& look_up) {
  constexpr size_t kHeaderSize = 12;
  constexpr size_t kLongestLabel = 63;
  constexpr uint16_t kIsResponseAndOpcode = 0xF800;
  constexpr uint16_t kRecursiveResponse = 0x8180;
  constexpr uint32_t kInternetAddress = 0x0001'0001;  // The record's type and class.
  constexpr uint16_t kPointerToQuestion = 0xC000 | kHeaderSize;
  constexpr uint32_t kSecondsToLive = 60;
  if (request.size() < kHeaderSize || (Get16(request, 2) & kIsResponseAndOpcode) != 0 ||
      Get16(request, 4) == 0) {
    return std::nullopt;
  }
  std::string name;
  size_t at = kHeaderSize;
  for (; at < request.size() && Get8(request, at) != 0; at += 1 + Get8(request, at)) {
    if (Get8(request, at) > kLongestLabel) return std::nullopt;
    name.append(name.empty() ? "" : ".").append(request.substr(at + 1, Get8(request, at)));
  }
  const size_t end = at + 5;
  if (end > request.size()) return std::nullopt;
  const Lookup found = look_up(name);
  const bool has_record =
      found.outcome == Lookup::Outcome::kFound && Get32(request, at + 1) == kInternetAddress;
  std::string answer = Put16(Get16(request, 0)) +
                       Put16(kRecursiveResponse | static_cast<uint8_t>(found.outcome)) + Put16(1) +
                       Put16(has_record ? 1 : 0) + Put32(0) +
                       std::string(request.substr(kHeaderSize, end - kHeaderSize));
  if (!has_record) return answer;
  return answer + Put16(kPointerToQuestion) + Put32(kInternetAddress) + Put32(kSecondsToLive) +
         Put16(4) + Put32(found.address);
}

std::optional<std::string> AnswerSntp(std::string_view request, WallTime now) {
  constexpr size_t kSize = 48;
  constexpr uint8_t kVersionBits = 0x38;
  constexpr uint8_t kClient = 3;
  constexpr uint8_t kServer = 4;
  constexpr uint8_t kStratum = 1;
  constexpr int8_t kPrecision = -20;  // About a microsecond.
  if (request.size() < kSize || (Get8(request, 0) & 7) != kClient) return std::nullopt;
  const std::string timestamp = NtpTimestamp(now);
  const std::string asked_at(request.substr(40, 8));
  return Put8((Get8(request, 0) & kVersionBits) | kServer) + Put8(kStratum) +
         Put8(Get8(request, 2)) + Put8(kPrecision) + Put32(0) + Put32(0) + "LOCL" + timestamp +
         asked_at + timestamp + timestamp;
}

}  // namespace dejanet::hw

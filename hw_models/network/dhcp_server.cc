#include "dejanet/hw_models/network/dhcp_server.h"

#include <chrono>

#include "dejanet/hw_models/network/services.h"
#include "dejanet/hw_models/node/board_faults.h"
#include "dejanet/os/text.h"
#include "dejanet/sim/sim.h"

namespace dejanet::hw {
namespace {

using std::chrono::seconds;

constexpr Duration kUsualLease = std::chrono::hours(1);
constexpr Duration kBriefestLease = seconds(30);
constexpr uint64_t kMostExtraSeconds = 60;
constexpr IpAddress kNetmask = 0xFF00'0000;
constexpr IpAddress kOtherPool = 0x0080'0000;  // 10.128.0.0/9, which no node is in.

// The layout of a message.
constexpr uint8_t kBootRequest = 1;
constexpr uint8_t kBootReply = 2;
constexpr size_t kClientAddressOffset = 12;
constexpr size_t kHardwareAddressOffset = 28;
constexpr size_t kCookieOffset = 236;
constexpr uint32_t kCookie = 0x6382'5363;
constexpr size_t kSmallestMessage = 300;

enum Option : uint8_t {
  kPadding = 0,
  kSubnetMask = 1,
  kRouter = 3,
  kNameServer = 6,
  kHostName = 12,
  kTimeServer = 42,
  kRequestedAddress = 50,
  kLeaseTime = 51,
  kMessageType = 53,
  kServerId = 54,
  kEnd = 255,
};

std::string_view FindOption(std::string_view message, Option option) {
  size_t at = kCookieOffset + 4;
  while (at + 2 <= message.size() && Get8(message, at) != kEnd) {
    if (Get8(message, at) == option) return message.substr(at + 2, Get8(message, at + 1));
    at += Get8(message, at) == kPadding ? 1 : 2 + Get8(message, at + 1);
  }
  return {};
}

std::string PutOption(Option option, std::string_view value) {
  value = value.substr(0, UINT8_MAX);
  return Put8(option) + Put8(value.size()) + std::string(value);
}

}  // namespace

IpAddress Ipv4Of(const Address& address) {
  return Get32({reinterpret_cast<const char*>(address.ip.data()), address.ip.size()}, 12);
}

IpAddress Ipv4Of(NodeIndex node) { return Ipv4Of(Network::AddressOf(node, 0)); }

std::optional<DhcpServer::Reply> DhcpServer::Answer(std::string_view request) {
  const std::string_view type = FindOption(request, kMessageType);
  if (type.size() != 1 || Get8(request, 0) != kBootRequest ||
      Get32(request, kCookieOffset) != kCookie) {
    return std::nullopt;
  }
  if (static_cast<Type>(type[0]) == Type::kDiscover) return Compose(Type::kOffer, request);
  if (static_cast<Type>(type[0]) != Type::kRequest) return std::nullopt;
  const IpAddress held = Get32(request, kClientAddressOffset);
  const std::string_view wanted = FindOption(request, kRequestedAddress);
  if ((wanted.size() == 4 ? Get32(wanted, 0) : held) != address_) {
    return Compose(Type::kNak, request);
  }
  const bool is_brief = LeaseLength() != kUsualLease;
  const bool is_new = lease_end_ == kNever;
  if (is_brief && !is_new && held != 0) return std::nullopt;  // It is not renewed.
  const std::string terms = AddressText(address_) + " for " + DurationText(LeaseLength());
  if (is_new && is_brief) {
    node_->sim().engine().Struck(kLeaseExpiry, node_->index(), kNoNode, "of " + terms);
  } else if (is_new) {
    node_->Note("is leased " + terms);
  }
  lease_end_ = node_->sim().now() + LeaseLength();
  return Compose(Type::kAck, request);
}

Duration DhcpServer::LeaseLength() {
  if (!lease_length_) {
    const uint64_t draw = node_->sim().engine().Roll(kLeaseExpiry, node_->id(), kMostExtraSeconds);
    lease_length_ = draw == 0 ? kUsualLease : kBriefestLease + seconds(draw - 1);
  }
  return *lease_length_;
}

DhcpServer::Reply DhcpServer::Compose(Type type, std::string_view request) {
  const bool grants = type != Type::kNak;
  const IpAddress held = type == Type::kAck ? Get32(request, kClientAddressOffset) : 0;
  // The kind of hardware, the transaction's id and the flags are the request's.
  std::string message = Put8(kBootReply) + std::string(request.substr(1, 11)) + Put32(held) +
                        Put32(grants ? address_ : 0) + Put32(kGatewayAddress) + Put32(0) +
                        std::string(request.substr(kHardwareAddressOffset, 16));
  message.resize(kCookieOffset);
  const std::string gateway = Put32(kGatewayAddress);
  message += Put32(kCookie) + PutOption(kMessageType, Put8(static_cast<uint8_t>(type))) +
             PutOption(kServerId, gateway);
  if (grants) {
    message += PutOption(kLeaseTime, Put32(LeaseLength() / seconds(1)));
    message += PutOption(kSubnetMask, Put32(kNetmask)) + PutOption(kRouter, gateway) +
               PutOption(kNameServer, gateway) + PutOption(kTimeServer, gateway) +
               PutOption(kHostName, node_->name());
  }
  message += Put8(kEnd);
  if (message.size() < kSmallestMessage) message.resize(kSmallestMessage);
  return {held != 0 ? held : kBroadcastAddress, message};
}

void DhcpServer::Expire() {
  node_->Note("its lease of " + AddressText(address_) + " runs out");
  expired_ = address_;
  address_ ^= kOtherPool;
  lease_length_.reset();
  lease_end_ = kNever;
}

void DhcpServer::Heal() {
  expired_.reset();
  if (lease_length_.value_or(kUsualLease) == kUsualLease) return;
  lease_length_ = kUsualLease;
  if (lease_end_ != kNever) lease_end_ = node_->sim().now() + kUsualLease;
}

}  // namespace dejanet::hw

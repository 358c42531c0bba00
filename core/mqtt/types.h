// The small vocabulary of MQTT 3.1.1 and 5.

#ifndef DEJANET_CORE_MQTT_TYPES_H_
#define DEJANET_CORE_MQTT_TYPES_H_

#include <cstdint>
#include <string_view>

namespace dejanet::mqtt {

enum class Qos : uint8_t { kAtMostOnce, kAtLeastOnce, kExactlyOnce };

// The values are the protocol levels in CONNECT.
enum class Version : uint8_t { k311 = 4, k5 = 5 };

enum class Sender : uint8_t { kClient, kServer };

enum class PacketType : uint8_t {
  kConnect = 1,
  kConnack,
  kPublish,
  kPuback,
  kPubrec,
  kPubrel,
  kPubcomp,
  kSubscribe,
  kSuback,
  kUnsubscribe,
  kUnsuback,
  kPingreq,
  kPingresp,
  kDisconnect,
  kAuth,
};

// The reason codes of MQTT 5. The codec translates 3.1.1's return codes to and from these.
enum class Reason : uint8_t {
  kSuccess = 0x00,  // Also a normal disconnection, and QoS 0 granted.
  kGrantedQos1 = 0x01,
  kGrantedQos2 = 0x02,
  kDisconnectWithWill = 0x04,
  kNoMatchingSubscribers = 0x10,
  kNoSubscriptionExisted = 0x11,
  kContinueAuthentication = 0x18,
  kReauthenticate = 0x19,
  kUnspecifiedError = 0x80,
  kMalformedPacket = 0x81,
  kProtocolError = 0x82,
  kImplementationSpecificError = 0x83,
  kUnsupportedProtocolVersion = 0x84,
  kClientIdentifierNotValid = 0x85,
  kBadUserNameOrPassword = 0x86,
  kNotAuthorized = 0x87,
  kServerUnavailable = 0x88,
  kServerBusy = 0x89,
  kBanned = 0x8A,
  kServerShuttingDown = 0x8B,
  kBadAuthenticationMethod = 0x8C,
  kKeepAliveTimeout = 0x8D,
  kSessionTakenOver = 0x8E,
  kTopicFilterInvalid = 0x8F,
  kTopicNameInvalid = 0x90,
  kPacketIdentifierInUse = 0x91,
  kPacketIdentifierNotFound = 0x92,
  kReceiveMaximumExceeded = 0x93,
  kTopicAliasInvalid = 0x94,
  kPacketTooLarge = 0x95,
  kMessageRateTooHigh = 0x96,
  kQuotaExceeded = 0x97,
  kAdministrativeAction = 0x98,
  kPayloadFormatInvalid = 0x99,
  kRetainNotSupported = 0x9A,
  kQosNotSupported = 0x9B,
  kUseAnotherServer = 0x9C,
  kServerMoved = 0x9D,
  kSharedSubscriptionsNotSupported = 0x9E,
  kConnectionRateExceeded = 0x9F,
  kMaximumConnectTime = 0xA0,
  kSubscriptionIdentifiersNotSupported = 0xA1,
  kWildcardSubscriptionsNotSupported = 0xA2,
};

inline constexpr uint32_t kMaxRemainingLength = 268'435'455;
inline constexpr uint32_t kMaxPacketSize = kMaxRemainingLength + 5;
inline constexpr uint32_t kMaxStringSize = 65'535;

// What is wrong with a peer's bytes: the code to answer with, and the cause in words.
struct Fault {
  Reason reason = Reason::kSuccess;
  const char* cause = "";

  explicit operator bool() const { return reason != Reason::kSuccess; }
};

constexpr bool IsFailure(Reason reason) { return reason >= Reason::kUnspecifiedError; }

// A set of packet types, as bits.
template <class... Types>
constexpr uint16_t SetOf(Types... types) {
  return static_cast<uint16_t>(((1U << static_cast<int>(types)) | ...));
}

// Whether MQTT 5 lets a packet of `type` carry `reason`.
bool IsAllowedIn(PacketType type, Reason reason);

// "PUBLISH".
std::string_view NameOf(PacketType type);
// "session taken over".
std::string_view NameOf(Reason reason);

}  // namespace dejanet::mqtt

#endif  // DEJANET_CORE_MQTT_TYPES_H_

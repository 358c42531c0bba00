#include "dejanet/core/mqtt/types.h"

#include <array>
#include <cstddef>
#include <iterator>
#include <utility>

namespace dejanet::mqtt {
namespace {

constexpr uint16_t kInConnack = SetOf(PacketType::kConnack);
constexpr uint16_t kInPublishAck = SetOf(PacketType::kPuback, PacketType::kPubrec);
constexpr uint16_t kInRelease = SetOf(PacketType::kPubrel, PacketType::kPubcomp);
constexpr uint16_t kInSuback = SetOf(PacketType::kSuback);
constexpr uint16_t kInUnsuback = SetOf(PacketType::kUnsuback);
constexpr uint16_t kInDisconnect = SetOf(PacketType::kDisconnect);
constexpr uint16_t kInAuth = SetOf(PacketType::kAuth);

struct ReasonRow {
  Reason reason;
  uint16_t packets;
  const char* name;
};

constexpr ReasonRow kReasons[] = {
    {Reason::kSuccess,
     kInConnack | kInPublishAck | kInRelease | kInSuback | kInUnsuback | kInDisconnect | kInAuth,
     "success"},
    {Reason::kGrantedQos1, kInSuback, "granted QoS 1"},
    {Reason::kGrantedQos2, kInSuback, "granted QoS 2"},
    {Reason::kDisconnectWithWill, kInDisconnect, "disconnect with will"},
    {Reason::kNoMatchingSubscribers, kInPublishAck, "no matching subscribers"},
    {Reason::kNoSubscriptionExisted, kInUnsuback, "no subscription existed"},
    {Reason::kContinueAuthentication, kInAuth, "continue authentication"},
    {Reason::kReauthenticate, kInAuth, "reauthenticate"},
    {Reason::kUnspecifiedError,
     kInConnack | kInPublishAck | kInSuback | kInUnsuback | kInDisconnect, "unspecified error"},
    {Reason::kMalformedPacket, kInConnack | kInDisconnect, "malformed packet"},
    {Reason::kProtocolError, kInConnack | kInDisconnect, "protocol error"},
    {Reason::kImplementationSpecificError,
     kInConnack | kInPublishAck | kInSuback | kInUnsuback | kInDisconnect,
     "implementation specific error"},
    {Reason::kUnsupportedProtocolVersion, kInConnack, "unsupported protocol version"},
    {Reason::kClientIdentifierNotValid, kInConnack, "client identifier not valid"},
    {Reason::kBadUserNameOrPassword, kInConnack, "bad user name or password"},
    {Reason::kNotAuthorized, kInConnack | kInPublishAck | kInSuback | kInUnsuback | kInDisconnect,
     "not authorized"},
    {Reason::kServerUnavailable, kInConnack, "server unavailable"},
    {Reason::kServerBusy, kInConnack | kInDisconnect, "server busy"},
    {Reason::kBanned, kInConnack, "banned"},
    {Reason::kServerShuttingDown, kInDisconnect, "server shutting down"},
    {Reason::kBadAuthenticationMethod, kInConnack | kInDisconnect, "bad authentication method"},
    {Reason::kKeepAliveTimeout, kInDisconnect, "keep alive timeout"},
    {Reason::kSessionTakenOver, kInDisconnect, "session taken over"},
    {Reason::kTopicFilterInvalid, kInSuback | kInUnsuback | kInDisconnect, "topic filter invalid"},
    {Reason::kTopicNameInvalid, kInConnack | kInPublishAck | kInDisconnect, "topic name invalid"},
    {Reason::kPacketIdentifierInUse, kInPublishAck | kInSuback | kInUnsuback,
     "packet identifier in use"},
    {Reason::kPacketIdentifierNotFound, kInRelease, "packet identifier not found"},
    {Reason::kReceiveMaximumExceeded, kInDisconnect, "receive maximum exceeded"},
    {Reason::kTopicAliasInvalid, kInDisconnect, "topic alias invalid"},
    {Reason::kPacketTooLarge, kInConnack | kInDisconnect, "packet too large"},
    {Reason::kMessageRateTooHigh, kInDisconnect, "message rate too high"},
    {Reason::kQuotaExceeded, kInConnack | kInPublishAck | kInSuback | kInDisconnect,
     "quota exceeded"},
    {Reason::kAdministrativeAction, kInDisconnect, "administrative action"},
    {Reason::kPayloadFormatInvalid, kInConnack | kInPublishAck | kInDisconnect,
     "payload format invalid"},
    {Reason::kRetainNotSupported, kInConnack | kInDisconnect, "retain not supported"},
    {Reason::kQosNotSupported, kInConnack | kInDisconnect, "QoS not supported"},
    {Reason::kUseAnotherServer, kInConnack | kInDisconnect, "use another server"},
    {Reason::kServerMoved, kInConnack | kInDisconnect, "server moved"},
    {Reason::kSharedSubscriptionsNotSupported, kInSuback | kInDisconnect,
     "shared subscriptions not supported"},
    {Reason::kConnectionRateExceeded, kInConnack | kInDisconnect, "connection rate exceeded"},
    {Reason::kMaximumConnectTime, kInDisconnect, "maximum connect time"},
    {Reason::kSubscriptionIdentifiersNotSupported, kInSuback | kInDisconnect,
     "subscription identifiers not supported"},
    {Reason::kWildcardSubscriptionsNotSupported, kInSuback | kInDisconnect,
     "wildcard subscriptions not supported"},
};

// The same without the names, so that a program which prints none links none.
constexpr auto kPlaces = [] {
  std::array<std::pair<Reason, uint16_t>, std::size(kReasons)> places{};
  for (size_t i = 0; i < places.size(); ++i) places[i] = {kReasons[i].reason, kReasons[i].packets};
  return places;
}();

}  // namespace

bool IsAllowedIn(PacketType type, Reason reason) {
  for (const auto& [known, packets] : kPlaces) {
    if (known == reason) return (packets & SetOf(type)) != 0;
  }
  return false;
}

std::string_view NameOf(PacketType type) {
  static constexpr const char* kNames[] = {"reserved",  "CONNECT",  "CONNACK",     "PUBLISH",
                                           "PUBACK",    "PUBREC",   "PUBREL",      "PUBCOMP",
                                           "SUBSCRIBE", "SUBACK",   "UNSUBSCRIBE", "UNSUBACK",
                                           "PINGREQ",   "PINGRESP", "DISCONNECT",  "AUTH"};
  return kNames[static_cast<int>(type) & 15];
}

// Weak, so that small firmware can do without a kilobyte of names.
[[gnu::weak]] std::string_view NameOf(Reason reason) {
  for (const ReasonRow& row : kReasons) {
    if (row.reason == reason) return row.name;
  }
  return "unknown reason";
}

}  // namespace dejanet::mqtt

// Every MQTT 3.1.1 and 5 packet, as views of bytes that somebody else owns. What 3.1.1 lacks
// (properties, most reasons, subscription options) decodes as the default and is not encoded.

#ifndef DEJANET_CORE_MQTT_PACKET_H_
#define DEJANET_CORE_MQTT_PACKET_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <variant>

#include "dejanet/core/mqtt/list_view.h"
#include "dejanet/core/mqtt/properties.h"
#include "dejanet/core/mqtt/types.h"

namespace dejanet::mqtt {

struct Will {
  std::string_view topic;
  std::string_view payload;
  Qos qos = Qos::kAtMostOnce;
  bool retain = false;
  Properties properties;

  bool operator==(const Will&) const = default;
};

struct Connect {
  Version version = Version::k5;
  bool clean_start = true;
  uint16_t keepalive = 0;  // Seconds.
  std::string_view client_id;
  std::optional<Will> will;
  std::optional<std::string_view> username;
  std::optional<std::string_view> password;
  Properties properties;

  bool operator==(const Connect&) const = default;
};

struct Connack {
  bool session_present = false;
  Reason reason = Reason::kSuccess;  // One that 3.1.1 lacks is sent as the nearest that it has.
  Properties properties;

  bool operator==(const Connack&) const = default;
};

struct Publish {
  std::string_view topic;  // Empty only beside a Topic Alias.
  std::string_view payload;
  Qos qos = Qos::kAtMostOnce;
  bool retain = false;
  bool dup = false;
  uint16_t packet_id = 0;
  Properties properties;
  // For encoding only: written after `properties`, so that those can be shared among receivers.
  Properties hop_properties;

  bool operator==(const Publish&) const = default;
};

template <PacketType kType>
struct Ack {
  uint16_t packet_id = 0;
  Reason reason = Reason::kSuccess;
  Properties properties;

  bool operator==(const Ack&) const = default;
};

using Puback = Ack<PacketType::kPuback>;
using Pubrec = Ack<PacketType::kPubrec>;
using Pubrel = Ack<PacketType::kPubrel>;
using Pubcomp = Ack<PacketType::kPubcomp>;

enum class RetainHandling : uint8_t { kSend, kSendIfNew, kDoNotSend };

struct SubscriptionOptions {
  Qos qos = Qos::kAtMostOnce;
  bool no_local = false;
  bool retain_as_published = false;
  RetainHandling retain_handling = RetainHandling::kSend;

  bool operator==(const SubscriptionOptions&) const = default;
};

struct Subscription {
  std::string_view filter;
  SubscriptionOptions options;

  static Subscription Take(std::string_view& bytes);
  bool operator==(const Subscription&) const = default;
};

struct Subscribe {
  uint16_t packet_id = 0;
  ListView<Subscription> subscriptions;  // See AppendToList().
  Properties properties;

  bool operator==(const Subscribe&) const = default;
};

struct Unsubscription {
  std::string_view filter;

  static Unsubscription Take(std::string_view& bytes);
};

struct Unsubscribe {
  uint16_t packet_id = 0;
  ListView<Unsubscription> filters;  // See AppendToList().
  Properties properties;

  bool operator==(const Unsubscribe&) const = default;
};

template <PacketType kType>
struct ListAck {
  uint16_t packet_id = 0;
  std::string_view reasons;  // A byte for each filter; none in a 3.1.1 UNSUBACK.
  Properties properties;

  Reason reason(size_t index) const { return Reason{static_cast<uint8_t>(reasons[index])}; }
  bool operator==(const ListAck&) const = default;
};

using Suback = ListAck<PacketType::kSuback>;
using Unsuback = ListAck<PacketType::kUnsuback>;

struct Pingreq {
  bool operator==(const Pingreq&) const = default;
};

struct Pingresp {
  bool operator==(const Pingresp&) const = default;
};

template <PacketType kType>
struct Notice {
  Reason reason = Reason::kSuccess;
  Properties properties;

  bool operator==(const Notice&) const = default;
};

using Disconnect = Notice<PacketType::kDisconnect>;
using Auth = Notice<PacketType::kAuth>;

// In the order of PacketType.
using Packet = std::variant<Connect, Connack, Publish, Puback, Pubrec, Pubrel, Pubcomp, Subscribe,
                            Suback, Unsubscribe, Unsuback, Pingreq, Pingresp, Disconnect, Auth>;

constexpr PacketType TypeOf(const Packet& packet) {
  return static_cast<PacketType>(packet.index() + 1);
}

}  // namespace dejanet::mqtt

#endif  // DEJANET_CORE_MQTT_PACKET_H_

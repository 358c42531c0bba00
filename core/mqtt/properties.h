// MQTT 5 properties, kept as the bytes that travel.
//
//   uint32_t window = connack.properties.Number(PropertyId::kReceiveMaximum).value_or(65535);
//
//   PropertyWriter writer(buffer);
//   writer.Add(PropertyId::kContentType, "text/plain").AddUser("unit", "celsius");
//   if (writer.error() == Error::kNone) publish.properties = writer.properties();

#ifndef DEJANET_CORE_MQTT_PROPERTIES_H_
#define DEJANET_CORE_MQTT_PROPERTIES_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include "dejanet/core/base/buffer.h"
#include "dejanet/core/base/error.h"
#include "dejanet/core/mqtt/list_view.h"
#include "dejanet/core/mqtt/types.h"

namespace dejanet::mqtt {

enum class PropertyId : uint8_t {
  kPayloadFormatIndicator = 0x01,
  kMessageExpiryInterval = 0x02,
  kContentType = 0x03,
  kResponseTopic = 0x08,
  kCorrelationData = 0x09,
  kSubscriptionIdentifier = 0x0B,
  kSessionExpiryInterval = 0x11,
  kAssignedClientIdentifier = 0x12,
  kServerKeepAlive = 0x13,
  kAuthenticationMethod = 0x15,
  kAuthenticationData = 0x16,
  kRequestProblemInformation = 0x17,
  kWillDelayInterval = 0x18,
  kRequestResponseInformation = 0x19,
  kResponseInformation = 0x1A,
  kServerReference = 0x1C,
  kReasonString = 0x1F,
  kReceiveMaximum = 0x21,
  kTopicAliasMaximum = 0x22,
  kTopicAlias = 0x23,
  kMaximumQos = 0x24,
  kRetainAvailable = 0x25,
  kUserProperty = 0x26,
  kMaximumPacketSize = 0x27,
  kWildcardSubscriptionAvailable = 0x28,
  kSubscriptionIdentifierAvailable = 0x29,
  kSharedSubscriptionAvailable = 0x2A,
};

// Stands for a will's properties where a packet type is asked for.
inline constexpr PacketType kWillProperties{0};

struct Property {
  PropertyId id{};
  uint32_t number = 0;
  std::string_view text;     // A string, binary data, or a user property's value.
  std::string_view name;     // Of a user property.
  std::string_view encoded;  // The whole property, as it travels.

  static Property Take(std::string_view& bytes);
};

// Without the length that precedes them in a packet.
class Properties : public ListView<Property> {
 public:
  using ListView::ListView;

  // The first with this id.
  std::optional<uint32_t> Number(PropertyId id) const;
  std::optional<std::string_view> Text(PropertyId id) const;
  bool Has(PropertyId id) const { return Number(id).has_value(); }

  // Checks the encoding, the values, and which may appear in this packet and how often. Decode()
  // has done so for the packets that it returns.
  Fault Validate(PacketType type, Sender sender) const;
};

// Appends to a buffer that holds nothing but properties. The first error sticks.
class PropertyWriter {
 public:
  explicit PropertyWriter(Buffer& out) : out_(&out) {}

  PropertyWriter& Add(PropertyId id, uint32_t number);
  PropertyWriter& Add(PropertyId id, std::string_view text);
  PropertyWriter& AddUser(std::string_view name, std::string_view value);
  PropertyWriter& AddAll(Properties properties);

  Error error() const { return error_; }
  Properties properties() const { return Properties(out_->view()); }

 private:
  Buffer* out_;
  Error error_ = Error::kNone;
};

// Up to eight numeric properties, with no allocation.
class NumberProperties {
 public:
  NumberProperties& Add(PropertyId id, uint32_t number);
  Properties properties() const { return Properties({bytes_, size_}); }

 private:
  static constexpr size_t kLongest = 5;

  char bytes_[8 * kLongest];
  uint8_t size_ = 0;
};

}  // namespace dejanet::mqtt

#endif  // DEJANET_CORE_MQTT_PROPERTIES_H_

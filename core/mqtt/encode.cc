#include <iterator>

#include "dejanet/core/base/build_mode.h"
#include "dejanet/core/mqtt/codec.h"
#include "dejanet/core/mqtt/wire.h"

namespace dejanet::mqtt {
namespace {

constexpr uint32_t Flag(bool set, uint32_t bit) { return set ? bit : 0; }
constexpr uint32_t Bits(Qos qos) { return static_cast<uint32_t>(qos); }

uint32_t ToReturnCode(Reason reason) {
  constexpr uint32_t kServerUnavailable = 3;
  if (reason == Reason::kBanned) reason = Reason::kNotAuthorized;
  for (uint32_t code = 0; code < std::size(wire::kConnectReturnCodes); ++code) {
    if (wire::kConnectReturnCodes[code] == reason) return code;
  }
  return kServerUnavailable;
}

void WriteSubscription(wire::Writer& out, const Subscription& subscription, bool v5) {
  const SubscriptionOptions& options = subscription.options;
  const uint32_t v5_bits = Flag(options.no_local, 4) | Flag(options.retain_as_published, 8) |
                           static_cast<uint32_t>(options.retain_handling) << 4;
  out.Binary(subscription.filter);
  out.Byte(Bits(options.qos) | (v5 ? v5_bits : 0));
}

// Writes what follows the fixed header.
class BodyWriter : public wire::Writer {
 public:
  BodyWriter(char* out, Version version) : Writer(out), v5_(version == Version::k5) {}

  void Write(const Connect& connect) {
    v5_ = connect.version == Version::k5;
    const std::optional<Will>& will = connect.will;
    Binary("MQTT");
    Byte(static_cast<uint8_t>(connect.version));
    Byte(Flag(connect.clean_start, 2) |
         (will ? 4 | Bits(will->qos) << 3 | Flag(will->retain, 0x20) : 0) |
         Flag(connect.password.has_value(), 0x40) | Flag(connect.username.has_value(), 0x80));
    TwoBytes(connect.keepalive);
    WriteProperties(connect.properties);
    Binary(connect.client_id);
    if (will) {
      WriteProperties(will->properties);
      Binary(will->topic);
      Binary(will->payload);
    }
    if (connect.username) Binary(*connect.username);
    if (connect.password) Binary(*connect.password);
  }

  void Write(const Connack& connack) {
    Byte(Flag(connack.session_present, 1));
    Byte(v5_ ? static_cast<uint8_t>(connack.reason) : ToReturnCode(connack.reason));
    WriteProperties(connack.properties);
  }

  void Write(const Publish& publish) {
    Binary(publish.topic);
    if (publish.qos != Qos::kAtMostOnce) TwoBytes(publish.packet_id);
    WriteProperties(publish.properties, publish.hop_properties);
    Raw(publish.payload);
  }

  template <PacketType kType>
  void Write(const Ack<kType>& ack) {
    TwoBytes(ack.packet_id);
    WriteOutcome(ack.reason, ack.properties);
  }

  void Write(const Subscribe& subscribe) {
    TwoBytes(subscribe.packet_id);
    WriteProperties(subscribe.properties);
    for (const Subscription& each : subscribe.subscriptions) WriteSubscription(*this, each, v5_);
  }

  void Write(const Unsubscribe& unsubscribe) {
    TwoBytes(unsubscribe.packet_id);
    WriteProperties(unsubscribe.properties);
    Raw(unsubscribe.filters.bytes());
  }

  template <PacketType kType>
  void Write(const ListAck<kType>& ack) {
    TwoBytes(ack.packet_id);
    if (kType == PacketType::kUnsuback && !v5_) return;
    WriteProperties(ack.properties);
    for (size_t i = 0; i < ack.reasons.size(); ++i) {
      const Reason reason = ack.reason(i);
      Byte(static_cast<uint8_t>(!v5_ && IsFailure(reason) ? Reason::kUnspecifiedError : reason));
    }
  }

  void Write(const Pingreq& /*ping*/) {}
  void Write(const Pingresp& /*ping*/) {}

  template <PacketType kType>
  void Write(const Notice<kType>& notice) {
    WriteOutcome(notice.reason, notice.properties);
  }

 private:
  void WriteProperties(Properties properties, Properties more = {}) {
    if (!v5_) return;
    Varint(properties.bytes().size() + more.bytes().size());
    Raw(properties.bytes());
    Raw(more.bytes());
  }

  // In its shortest form.
  void WriteOutcome(Reason reason, Properties properties) {
    if (!v5_ || (reason == Reason::kSuccess && properties.empty())) return;
    Byte(static_cast<uint8_t>(reason));
    if (!properties.empty()) WriteProperties(properties);
  }

  bool v5_;
};

// Returns the body's size, or SIZE_MAX. With a null `out` it only measures.
template <class Typed>
size_t WriteBody(const Typed& packet, Version version, char* out) {
  BodyWriter body(out, version);
  body.Write(packet);
  return body.fits() && body.size() <= kMaxRemainingLength ? body.size() : SIZE_MAX;
}

size_t WriteBody(const Packet& packet, Version version, char* out) {
  return std::visit([=](const auto& typed) { return WriteBody(typed, version, out); }, packet);
}

uint32_t FirstByte(const Packet& packet) {
  const uint32_t type = static_cast<uint32_t>(TypeOf(packet)) << 4;
  const auto* publish = std::get_if<Publish>(&packet);
  if (publish == nullptr) return type | wire::ReservedFlags(TypeOf(packet));
  return type | Flag(publish->dup, 8) | Bits(publish->qos) << 1 | Flag(publish->retain, 1);
}

size_t WithHeader(size_t body) { return 1 + wire::VarintSize(body) + body; }

Error AppendPacket(uint32_t first_byte, const auto& packet, Version version, Buffer& out) {
  const size_t body = WriteBody(packet, version, nullptr);
  if (body == SIZE_MAX) return Error::kTooLarge;
  char* room = out.Reserve(WithHeader(body));
  if (room == nullptr) return Error::kOutOfMemory;
  wire::Writer header(room);
  header.Byte(first_byte);
  header.Varint(body);
  WriteBody(packet, version, room + header.size());
  out.Commit(WithHeader(body));
  return Error::kNone;
}

// A copy of the above, which the compiler cuts down to what one type of packet needs.
template <class Typed>
[[gnu::flatten]] Error AppendOnly(const Packet& packet, Version version, Buffer& out) {
  return AppendPacket(FirstByte(packet), *std::get_if<Typed>(&packet), version, out);
}

}  // namespace

size_t EncodedSize(const Packet& packet, Version version) {
  const size_t body = WriteBody(packet, version, nullptr);
  return body == SIZE_MAX ? SIZE_MAX : WithHeader(body);
}

Error Encode(const Packet& packet, Version version, Buffer& out) {
  if constexpr (kFavourSpeed) {
    if (std::holds_alternative<Publish>(packet)) return AppendOnly<Publish>(packet, version, out);
    if (std::holds_alternative<Puback>(packet)) return AppendOnly<Puback>(packet, version, out);
  }
  return AppendPacket(FirstByte(packet), packet, version, out);
}

Error AppendToList(const Subscription& subscription, Buffer& list) {
  return wire::Append(
      list, [&](wire::Writer& out) { WriteSubscription(out, subscription, /*v5=*/true); });
}

Error AppendToList(const Unsubscription& unsubscription, Buffer& list) {
  return wire::Append(list, [&](wire::Writer& out) { out.Binary(unsubscription.filter); });
}

}  // namespace dejanet::mqtt

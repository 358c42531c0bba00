#include "dejanet/core/mqtt/properties.h"

#include "dejanet/core/base/check.h"
#include "dejanet/core/mqtt/topic.h"
#include "dejanet/core/mqtt/wire.h"

namespace dejanet::mqtt {
namespace {

using enum PacketType;
using enum PropertyId;

enum class Format : uint8_t {
  kUnknown,
  kFlag,
  kTwoBytes,
  kFourBytes,
  kVarint,
  kText,
  kBinary,
  kPair
};

struct Row {
  PropertyId id;
  Format format;
  uint16_t packets;
};

constexpr uint16_t kInMessage = SetOf(kPublish, kWillProperties);
constexpr uint16_t kInHandshake = SetOf(kConnect, kConnack);
constexpr uint16_t kInReplies =
    SetOf(kConnack, kPuback, kPubrec, kPubrel, kPubcomp, kSuback, kUnsuback, kDisconnect, kAuth);

constexpr Row kRows[] = {
    {kUserProperty, Format::kPair, UINT16_MAX},
    {kPayloadFormatIndicator, Format::kFlag, kInMessage},
    {kMessageExpiryInterval, Format::kFourBytes, kInMessage},
    {kContentType, Format::kText, kInMessage},
    {kResponseTopic, Format::kText, kInMessage},
    {kCorrelationData, Format::kBinary, kInMessage},
    {kSubscriptionIdentifier, Format::kVarint, SetOf(kPublish, kSubscribe)},
    {kTopicAlias, Format::kTwoBytes, SetOf(kPublish)},
    {kSessionExpiryInterval, Format::kFourBytes, kInHandshake | SetOf(kDisconnect)},
    {kAssignedClientIdentifier, Format::kText, SetOf(kConnack)},
    {kServerKeepAlive, Format::kTwoBytes, SetOf(kConnack)},
    {kAuthenticationMethod, Format::kText, kInHandshake | SetOf(kAuth)},
    {kAuthenticationData, Format::kBinary, kInHandshake | SetOf(kAuth)},
    {kRequestProblemInformation, Format::kFlag, SetOf(kConnect)},
    {kWillDelayInterval, Format::kFourBytes, SetOf(kWillProperties)},
    {kRequestResponseInformation, Format::kFlag, SetOf(kConnect)},
    {kResponseInformation, Format::kText, SetOf(kConnack)},
    {kServerReference, Format::kText, SetOf(kConnack, kDisconnect)},
    {kReasonString, Format::kText, kInReplies},
    {kReceiveMaximum, Format::kTwoBytes, kInHandshake},
    {kTopicAliasMaximum, Format::kTwoBytes, kInHandshake},
    {kMaximumQos, Format::kFlag, SetOf(kConnack)},
    {kRetainAvailable, Format::kFlag, SetOf(kConnack)},
    {kMaximumPacketSize, Format::kFourBytes, kInHandshake},
    {kWildcardSubscriptionAvailable, Format::kFlag, SetOf(kConnack)},
    {kSubscriptionIdentifierAvailable, Format::kFlag, SetOf(kConnack)},
    {kSharedSubscriptionAvailable, Format::kFlag, SetOf(kConnack)},
};

Row RowOf(PropertyId id) {
  for (const Row& row : kRows) {
    if (row.id == id) return row;
  }
  return {id, Format::kUnknown, 0};
}

bool IsNumber(Format format) { return format >= Format::kFlag && format <= Format::kVarint; }

size_t WidthOf(Format format) {
  return format == Format::kFlag ? 1 : format == Format::kTwoBytes ? 2 : 4;
}

Property Read(wire::Reader& in) {
  const std::string_view start = in.rest();
  Property property{.id = PropertyId{in.Byte()}};
  const Format format = RowOf(property.id).format;
  in.Require(format != Format::kUnknown, "a property's identifier is unknown");
  if (IsNumber(format)) {
    property.number = format == Format::kVarint ? in.Varint() : in.Integer(WidthOf(format));
  } else {
    if (format == Format::kPair) property.name = in.Text();
    property.text = format == Format::kBinary ? in.Binary() : in.Text();
  }
  property.encoded = {start.data(), start.size() - in.rest().size()};
  return property;
}

void WriteNumber(wire::Writer& out, PropertyId id, uint32_t number) {
  const Format format = RowOf(id).format;
  out.Byte(static_cast<uint8_t>(id));
  if (format == Format::kVarint) {
    out.Varint(number);
  } else {
    out.Integer(number, WidthOf(format));
  }
}

void CheckValue(wire::Reader& in, const Property& property, PacketType type, Sender sender) {
  constexpr Reason kError = Reason::kProtocolError;
  switch (property.id) {
    case kReceiveMaximum:
      return in.Require(property.number != 0, "Receive Maximum is zero", kError);
    case kMaximumPacketSize:
      return in.Require(property.number != 0, "Maximum Packet Size is zero", kError);
    case kTopicAlias:
      return in.Require(property.number != 0, "Topic Alias is zero", Reason::kTopicAliasInvalid);
    case kSubscriptionIdentifier:
      in.Require(type != kPublish || sender == Sender::kServer,
                 "a client's PUBLISH has a Subscription Identifier (MQTT-3.3.4-6)", kError);
      return in.Require(property.number != 0, "Subscription Identifier is zero", kError);
    case kResponseTopic:
      return in.Require(IsValidTopicName(property.text), "Response Topic is no topic name", kError);
    case kSessionExpiryInterval:
      return in.Require(type != kDisconnect || sender == Sender::kClient,
                        "a server's DISCONNECT has a Session Expiry Interval (MQTT-3.14.2-2)",
                        kError);
    default:
      return in.Require(RowOf(property.id).format != Format::kFlag || property.number <= 1,
                        "a property that must be 0 or 1 is neither", kError);
  }
}

constexpr uint64_t Bit(PropertyId id) { return uint64_t{1} << static_cast<int>(id); }

}  // namespace

Property Property::Take(std::string_view& bytes) {
  wire::Reader in(bytes);
  const Property property = Read(in);
  bytes = in.rest();
  return property;
}

std::optional<uint32_t> Properties::Number(PropertyId id) const {
  for (const Property& property : *this) {
    if (property.id == id) return property.number;
  }
  return std::nullopt;
}

std::optional<std::string_view> Properties::Text(PropertyId id) const {
  for (const Property& property : *this) {
    if (property.id == id) return property.text;
  }
  return std::nullopt;
}

Fault Properties::Validate(PacketType type, Sender sender) const {
  const uint64_t repeatable =
      Bit(kUserProperty) | (type == kPublish ? Bit(kSubscriptionIdentifier) : 0);
  uint64_t seen = 0;
  wire::Reader in(bytes());
  while (!in.done()) {
    const Property property = Read(in);
    if (in.fault()) break;
    in.Require((RowOf(property.id).packets & SetOf(type)) != 0,
               "a property does not belong in this packet");
    in.Require((seen & ~repeatable & Bit(property.id)) == 0, "a property appears twice",
               Reason::kProtocolError);
    seen |= Bit(property.id);
    CheckValue(in, property, type, sender);
  }
  in.Require((seen & Bit(kAuthenticationData)) == 0 || (seen & Bit(kAuthenticationMethod)) != 0,
             "Authentication Data has no Authentication Method", Reason::kProtocolError);
  return in.fault();
}

PropertyWriter& PropertyWriter::Add(PropertyId id, uint32_t number) {
  if (error_ != Error::kNone) return *this;
  error_ = IsNumber(RowOf(id).format)
               ? wire::Append(*out_, [&](wire::Writer& out) { WriteNumber(out, id, number); })
               : Error::kInvalidArgument;
  return *this;
}

PropertyWriter& PropertyWriter::Add(PropertyId id, std::string_view text) {
  if (error_ != Error::kNone) return *this;
  const Format format = RowOf(id).format;
  const bool valid = format == Format::kBinary || (format == Format::kText && IsValidText(text));
  const auto write = [&](wire::Writer& out) {
    out.Byte(static_cast<uint8_t>(id));
    out.Binary(text);
  };
  error_ = valid ? wire::Append(*out_, write) : Error::kInvalidArgument;
  return *this;
}

PropertyWriter& PropertyWriter::AddUser(std::string_view name, std::string_view value) {
  if (error_ != Error::kNone) return *this;
  const auto write = [&](wire::Writer& out) {
    out.Byte(static_cast<uint8_t>(kUserProperty));
    out.Binary(name);
    out.Binary(value);
  };
  error_ = IsValidText(name) && IsValidText(value) ? wire::Append(*out_, write)
                                                   : Error::kInvalidArgument;
  return *this;
}

PropertyWriter& PropertyWriter::AddAll(Properties properties) {
  if (error_ == Error::kNone && !out_->Append(properties.bytes())) error_ = Error::kOutOfMemory;
  return *this;
}

NumberProperties& NumberProperties::Add(PropertyId id, uint32_t number) {
  DEJANET_CHECK(size_ + kLongest <= sizeof(bytes_) && IsNumber(RowOf(id).format));
  wire::Writer out(bytes_ + size_);
  WriteNumber(out, id, number);
  DEJANET_CHECK(out.fits());
  size_ = static_cast<uint8_t>(size_ + out.size());
  return *this;
}

}  // namespace dejanet::mqtt

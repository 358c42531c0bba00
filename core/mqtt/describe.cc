#include "dejanet/core/mqtt/describe.h"

#include <algorithm>
#include <cstddef>
#include <utility>

#include "absl/strings/str_cat.h"
#include "dejanet/core/base/quote.h"
#include "dejanet/core/mqtt/wire.h"

namespace dejanet::mqtt {
namespace {

constexpr size_t kLongestList = 4;

// The properties that decide how an exchange goes.
constexpr std::pair<PropertyId, const char*> kShownProperties[] = {
    {PropertyId::kSessionExpiryInterval, "session-expiry"},
    {PropertyId::kReceiveMaximum, "receive-max"},
    {PropertyId::kMaximumPacketSize, "max-packet"},
    {PropertyId::kMaximumQos, "max-qos"},
    {PropertyId::kServerKeepAlive, "keepalive"},
    {PropertyId::kMessageExpiryInterval, "expiry"},
    {PropertyId::kTopicAlias, "alias"},
    {PropertyId::kSubscriptionIdentifier, "subscription"},
};

std::string Words(Properties properties) {
  std::string words;
  for (const auto& [id, name] : kShownProperties) {
    if (const auto number = properties.Number(id)) absl::StrAppend(&words, " ", name, "=", *number);
  }
  if (const auto text = properties.Text(PropertyId::kReasonString))
    absl::StrAppend(&words, " ", QuoteBytes(*text));
  return words;
}

std::string Words(Reason reason) {
  if (reason == Reason::kSuccess) return "";
  return absl::StrCat(" 0x", absl::Hex(static_cast<int>(reason), absl::kZeroPad2), " (",
                      std::string(NameOf(reason)), ")");
}

std::string Words(Qos qos) { return absl::StrCat(" qos=", static_cast<int>(qos)); }

std::string Words(const Subscription& subscription) {
  const SubscriptionOptions& options = subscription.options;
  const auto handling = static_cast<int>(options.retain_handling);
  return absl::StrCat(" ", QuoteBytes(subscription.filter), Words(options.qos),
                      options.no_local ? " no-local" : "",
                      options.retain_as_published ? " retain-as-published" : "",
                      handling != 0 ? absl::StrCat(" retain-handling=", handling) : "");
}

std::string Words(const Will& will) {
  const uint32_t delay = will.properties.Number(PropertyId::kWillDelayInterval).value_or(0);
  return absl::StrCat(" will=", QuoteBytes(will.topic),
                      delay != 0 ? absl::StrCat(" will-delay=", delay) : "");
}

std::string Words(const Unsubscription& unsubscription) {
  return " " + QuoteBytes(unsubscription.filter);
}

std::string More(size_t count) {
  return count > kLongestList ? absl::StrCat(" and ", count - kLongestList, " more") : "";
}

template <class Item>
std::string ListWords(ListView<Item> list) {
  std::string words;
  size_t count = 0;
  for (const Item& item : list) {
    if (++count <= kLongestList) words += Words(item);
  }
  return words + More(count);
}

std::string Words(const Connect& connect) {
  return absl::StrCat(" ", QuoteBytes(connect.client_id),
                      connect.version == Version::k5 ? " v5" : " v3.1.1",
                      connect.clean_start ? " clean" : "", " keepalive=", connect.keepalive,
                      connect.username ? " user=" + QuoteBytes(*connect.username) : "",
                      connect.will ? Words(*connect.will) : "", Words(connect.properties));
}

std::string Words(const Connack& connack) {
  return absl::StrCat(Words(connack.reason), connack.session_present ? " session-present" : "",
                      Words(connack.properties));
}

std::string Words(const Publish& publish) {
  const size_t size = publish.payload.size();
  return absl::StrCat(
      Words(publish.qos),
      publish.qos != Qos::kAtMostOnce ? absl::StrCat(" id=", publish.packet_id) : "",
      publish.dup ? " dup" : "", publish.retain ? " retain" : "", Words(publish.properties),
      Words(publish.hop_properties), " ", QuoteBytes(publish.topic), " ", size,
      size == 1 ? " byte" : " bytes");
}

template <PacketType kType>
std::string Words(const Ack<kType>& ack) {
  return absl::StrCat(" id=", ack.packet_id, Words(ack.reason), Words(ack.properties));
}

std::string Words(const Subscribe& subscribe) {
  return absl::StrCat(" id=", subscribe.packet_id, ListWords(subscribe.subscriptions),
                      Words(subscribe.properties));
}

std::string Words(const Unsubscribe& unsubscribe) {
  return absl::StrCat(" id=", unsubscribe.packet_id, ListWords(unsubscribe.filters));
}

template <PacketType kType>
std::string Words(const ListAck<kType>& ack) {
  std::string words = absl::StrCat(" id=", ack.packet_id);
  for (size_t i = 0; i < ack.reasons.size() && i < kLongestList; ++i) {
    const Reason reason = ack.reason(i);
    const bool granted = kType == PacketType::kSuback && !IsFailure(reason);
    words += granted ? Words(static_cast<Qos>(reason)) : Words(reason);
  }
  words += More(ack.reasons.size());
  for (size_t i = kLongestList; i < ack.reasons.size(); ++i) {
    if (!IsFailure(ack.reason(i))) continue;
    words += ", among them" + Words(ack.reason(i));
    break;
  }
  return words + Words(ack.properties);
}

std::string Words(const Pingreq& /*ping*/) { return ""; }
std::string Words(const Pingresp& /*ping*/) { return ""; }

template <PacketType kType>
std::string Words(const Notice<kType>& notice) {
  return Words(notice.reason) + Words(notice.properties);
}

}  // namespace

std::string Describe(const Packet& packet, Version version) {
  const auto* connack = std::get_if<Connack>(&packet);
  if (connack != nullptr && IsFailure(connack->reason) && version == Version::k311) {
    const auto* code = std::ranges::find(wire::kConnectReturnCodes, connack->reason);
    return absl::StrCat("CONNACK return code ", code - wire::kConnectReturnCodes, " (",
                        std::string(NameOf(connack->reason)), ")");
  }
  return std::string(NameOf(TypeOf(packet))) +
         std::visit([](const auto& typed) { return Words(typed); }, packet);
}

}  // namespace dejanet::mqtt

#include "dejanet/scenarios/reproducer/python_text.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <map>
#include <utility>
#include <variant>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"

namespace dejanet::reproducer {
namespace {

constexpr char kGap[] = "\x1f";        // A space, or else a line break.
constexpr char kBreak[] = "\x1f\x1e";  // Always a line break.
constexpr char kComma[] = ",\x1f";
constexpr size_t kColumns = 100;
constexpr size_t kLongestPiece = 64;

constexpr std::array kPacketNames = {"CONNECT",  "CONNACK",     "PUBLISH",  "PUBACK",
                                     "PUBREC",   "PUBREL",      "PUBCOMP",  "SUBSCRIBE",
                                     "SUBACK",   "UNSUBSCRIBE", "UNSUBACK", "PINGREQ",
                                     "PINGRESP", "DISCONNECT",  "AUTH"};

enum class Form : uint8_t { kNumber, kText, kBytes, kNumbers, kPairs };

std::pair<const char*, Form> NameAndFormOf(mqtt::PropertyId id) {
  using enum mqtt::PropertyId;
  using enum Form;
  static const std::map<mqtt::PropertyId, std::pair<const char*, Form>> kAll = {
      {kPayloadFormatIndicator, {"payload_format_indicator", kNumber}},
      {kMessageExpiryInterval, {"message_expiry_interval", kNumber}},
      {kContentType, {"content_type", kText}},
      {kResponseTopic, {"response_topic", kText}},
      {kCorrelationData, {"correlation_data", kBytes}},
      {kSubscriptionIdentifier, {"subscription_identifiers", kNumbers}},
      {kSessionExpiryInterval, {"session_expiry_interval", kNumber}},
      {kAssignedClientIdentifier, {"assigned_client_identifier", kText}},
      {kServerKeepAlive, {"server_keep_alive", kNumber}},
      {kAuthenticationMethod, {"authentication_method", kText}},
      {kAuthenticationData, {"authentication_data", kBytes}},
      {kRequestProblemInformation, {"request_problem_information", kNumber}},
      {kWillDelayInterval, {"will_delay_interval", kNumber}},
      {kRequestResponseInformation, {"request_response_information", kNumber}},
      {kResponseInformation, {"response_information", kText}},
      {kServerReference, {"server_reference", kText}},
      {kReasonString, {"reason_string", kText}},
      {kReceiveMaximum, {"receive_maximum", kNumber}},
      {kTopicAliasMaximum, {"topic_alias_maximum", kNumber}},
      {kTopicAlias, {"topic_alias", kNumber}},
      {kMaximumQos, {"maximum_qos", kNumber}},
      {kRetainAvailable, {"retain_available", kNumber}},
      {kUserProperty, {"user_properties", kPairs}},
      {kMaximumPacketSize, {"maximum_packet_size", kNumber}},
      {kWildcardSubscriptionAvailable, {"wildcard_subscription_available", kNumber}},
      {kSubscriptionIdentifierAvailable, {"subscription_identifier_available", kNumber}},
      {kSharedSubscriptionAvailable, {"shared_subscription_available", kNumber}}};
  return kAll.at(id);
}

// Takes one character of UTF-8. A stray byte becomes the surrogate that Python has for it.
uint32_t TakeCharacter(std::string_view& text) {
  const auto first = static_cast<uint8_t>(text.front());
  const size_t size = first < 0xC2 || first > 0xF4 ? 1 : first < 0xE0 ? 2 : first < 0xF0 ? 3 : 4;
  uint32_t code = first & 0x7F >> size;
  size_t taken = 1;
  for (; taken < std::min(size, text.size()) && (text[taken] & 0xC0) == 0x80; ++taken)
    code = code << 6 | (text[taken] & 0x3F);
  const bool whole = size > 1 && taken == size && code <= 0x10FFFF;
  text.remove_prefix(whole ? size : 1);
  if (whole) return code;
  return first < 0x80 ? first : 0xDC00 + first;
}

std::string Escaped(uint32_t code) {
  if (code == '\n') return "\\n";
  if (code >= ' ' && code <= '~') return {static_cast<char>(code)};
  if (code <= 0xFF) return absl::StrFormat("\\x%02x", code);
  return code <= 0xFFFF ? absl::StrFormat("\\u%04x", code) : absl::StrFormat("\\U%08x", code);
}

// Literals side by side, which Python joins: one for each line, and more for a long one.
std::string Literal(std::string_view text, bool bytes) {
  const std::string opening = bytes ? "b\"" : "\"";
  std::string literal = opening;
  for (size_t piece = 0; !text.empty();) {
    const uint32_t code = bytes ? static_cast<uint8_t>(text.front()) : TakeCharacter(text);
    if (bytes) text.remove_prefix(1);
    if (code == '"' || code == '\\') literal += '\\';
    literal += Escaped(code);
    if (!text.empty() && (code == '\n' || literal.size() - piece > kLongestPiece)) {
      absl::StrAppend(&literal, "\"", code == '\n' ? kBreak : kGap, opening);
      piece = literal.size();
    }
  }
  return literal + "\"";
}

std::string Filled(const std::vector<std::string>& words, const std::string& first,
                   const std::string& rest) {
  std::string text;
  std::string line = first;
  bool is_empty = true;
  for (std::string word : words) {
    const bool breaks = word.starts_with(kBreak[1]);
    if (breaks) word.erase(0, 1);
    if (!is_empty && (breaks || line.size() + 1 + word.size() > kColumns)) {
      text += std::exchange(line, rest) + "\n";
      is_empty = true;
    }
    line += std::exchange(is_empty, false) ? word : " " + word;
  }
  return text + line + "\n";
}

// The keyword arguments of a packet. As in packets.py, one that is zero or empty is left out.
class Fields {
 public:
  Fields& Add(const char* name, const std::string& code) {
    all_.push_back(absl::StrCat(name, "=", code));
    return *this;
  }
  Fields& Flag(const char* name, bool set) { return set ? Add(name, "True") : *this; }
  template <class T>
  Fields& Number(const char* name, T number) {
    return number == T{} ? *this : Add(name, std::to_string(static_cast<uint32_t>(number)));
  }
  Fields& Text(const char* name, std::string_view text) {
    return text.empty() ? *this : Add(name, StringLiteral(text));
  }
  Fields& Payload(std::string_view bytes) {
    return bytes.empty() ? *this : Add("payload", BytesLiteral(bytes));
  }
  Fields& Reason(uint8_t code) { return code == 0 ? *this : Add("reason", Code(code)); }

  Fields& Reasons(std::string_view codes) {
    std::vector<std::string> items;
    for (const char code : codes) items.push_back(Code(code));
    return items.empty() ? *this : Add("reasons", List(items));
  }

  Fields& Properties(const mqtt::Properties& properties) {
    std::map<mqtt::PropertyId, std::vector<std::string>> lists;
    for (const mqtt::Property& property : properties) {
      const auto [name, form] = NameAndFormOf(property.id);
      if (form == Form::kNumber) Add(name, std::to_string(property.number));
      if (form == Form::kText) Add(name, StringLiteral(property.text));
      if (form == Form::kBytes) Add(name, BytesLiteral(property.text));
      if (form == Form::kNumbers) lists[property.id].push_back(std::to_string(property.number));
      if (form == Form::kPairs) {
        lists[property.id].push_back(
            Call("", {StringLiteral(property.name), StringLiteral(property.text)}));
      }
    }
    for (const auto& [id, items] : lists) Add(NameAndFormOf(id).first, List(items));
    return *this;
  }

  std::string Of(const char* kind) const { return all_.empty() ? kind : Call(kind, all_); }

 private:
  static std::string Code(uint8_t code) { return absl::StrFormat("0x%02X", code); }

  std::vector<std::string> all_;
};

// Adds the fields of any packet.
struct FieldWriter {
  void operator()(const mqtt::Connect& connect) const {
    out.Number("version", connect.version).Text("client_id", connect.client_id);
    out.Flag("clean_start", connect.clean_start).Number("keepalive", connect.keepalive);
    out.Properties(connect.properties);
    if (const auto& will = connect.will) {
      Fields inner;
      inner.Text("topic", will->topic).Payload(will->payload).Number("qos", will->qos);
      out.Add("will", inner.Flag("retain", will->retain).Properties(will->properties).Of("WILL"));
    }
    if (connect.username) out.Add("username", StringLiteral(*connect.username));
    if (connect.password) out.Add("password", BytesLiteral(*connect.password));
  }

  void operator()(const mqtt::Connack& connack) const {
    // The codec has MQTT 5's codes alone, so take the one that travelled.
    size_t flags = 2;
    while ((bytes[flags - 1] & 0x80) != 0) ++flags;
    out.Flag("session_present", connack.session_present).Reason(bytes[flags + 1]);
    out.Properties(connack.properties);
  }

  void operator()(const mqtt::Publish& publish) const {
    out.Text("topic", publish.topic).Payload(publish.payload).Number("qos", publish.qos);
    out.Number("id", publish.packet_id).Flag("retain", publish.retain).Flag("dup", publish.dup);
    out.Properties(publish.properties);
  }

  void operator()(const mqtt::Subscribe& subscribe) const {
    std::vector<std::string> filters;
    for (const auto& [filter, options] : subscribe.subscriptions) {
      Fields inner;
      inner.Text("topic", filter).Number("qos", options.qos).Flag("no_local", options.no_local);
      inner.Flag("retain_as_published", options.retain_as_published);
      filters.push_back(inner.Number("retain_handling", options.retain_handling).Of("FILTER"));
    }
    out.Number("id", subscribe.packet_id).Add("filters", List(filters));
    out.Properties(subscribe.properties);
  }

  void operator()(const mqtt::Unsubscribe& unsubscribe) const {
    std::vector<std::string> filters;
    for (const auto& each : unsubscribe.filters) filters.push_back(StringLiteral(each.filter));
    out.Number("id", unsubscribe.packet_id).Add("filters", List(filters));
    out.Properties(unsubscribe.properties);
  }

  template <mqtt::PacketType kType>
  void operator()(const mqtt::Ack<kType>& ack) const {
    out.Number("id", ack.packet_id).Reason(static_cast<uint8_t>(ack.reason));
    out.Properties(ack.properties);
  }

  template <mqtt::PacketType kType>
  void operator()(const mqtt::ListAck<kType>& ack) const {
    out.Number("id", ack.packet_id).Reasons(ack.reasons).Properties(ack.properties);
  }

  template <mqtt::PacketType kType>
  void operator()(const mqtt::Notice<kType>& notice) const {
    out.Reason(static_cast<uint8_t>(notice.reason)).Properties(notice.properties);
  }

  void operator()(mqtt::Pingreq /*ping*/) const {}
  void operator()(mqtt::Pingresp /*ping*/) const {}

  Fields& out;
  std::string_view bytes;
};

}  // namespace

std::string StringLiteral(std::string_view text) { return Literal(text, /*bytes=*/false); }

std::string BytesLiteral(std::string_view bytes) {
  constexpr size_t kLongestSpeltOut = 12;
  const size_t start = bytes.empty() ? 0 : bytes.find_last_not_of(bytes.back()) + 1;
  if (bytes.size() - start <= kLongestSpeltOut) return Literal(bytes, /*bytes=*/true);
  return absl::StrCat(Literal(bytes.substr(0, start), /*bytes=*/true), " +", kGap,
                      Literal(bytes.substr(start, 1), /*bytes=*/true), " * ", bytes.size() - start);
}

std::string Call(std::string_view name, const std::vector<std::string>& arguments) {
  return std::string(name) + "(" + absl::StrJoin(arguments, kComma) + ")";
}

std::string List(const std::vector<std::string>& items) {
  return "[" + absl::StrJoin(items, kComma) + "]";
}

std::string PacketCall(const mqtt::Packet& packet, std::string_view bytes) {
  Fields fields;
  std::visit(FieldWriter{fields, bytes}, packet);
  return fields.Of(kPacketNames[packet.index()]);
}

std::string Wrapped(std::string_view code, std::string_view indent) {
  const std::string first(indent);
  return Filled(absl::StrSplit(std::string(code), kGap), first, first + "        ");
}

std::string Paragraph(std::string_view text, std::string_view prefix) {
  std::string escaped;
  while (!text.empty()) escaped += Escaped(TakeCharacter(text));
  return Filled(absl::StrSplit(escaped, ' '), std::string(prefix), std::string(prefix));
}

}  // namespace dejanet::reproducer

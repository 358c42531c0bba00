#include "dejanet/core/broker/settings.h"

#include <algorithm>
#include <limits>
#include <span>
#include <utility>

#include "absl/status/statusor.h"
#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "dejanet/core/base/quote.h"
#include "dejanet/core/broker/unenforced_options.h"
#include "dejanet/core/limiter/rate_text.h"

namespace dejanet::mqtt {
namespace {

using Text = absl::string_view;

template <class Owner, class Value>
struct Field {
  Text name;
  Value Owner::* member;
};

constexpr int kLargestWindow = 65535;

constexpr Field<BrokerSettings, int> kNumbers[] = {
    {"max_inflight_messages", &BrokerSettings::max_inflight_messages},
    {"max_inflight_bytes", &BrokerSettings::max_inflight_bytes},
    {"max_queued_messages", &BrokerSettings::max_queued_messages},
    {"max_queued_bytes", &BrokerSettings::max_queued_bytes},
    {"max_packet_size", &BrokerSettings::max_packet_size},
    {"message_size_limit", &BrokerSettings::message_size_limit},
    {"connect_timeout", &BrokerSettings::connect_timeout},
    {"max_keepalive", &BrokerSettings::max_keepalive},
    {"max_topic_alias", &BrokerSettings::max_topic_alias},
    {"max_sessions", &BrokerSettings::max_sessions},
    {"max_subscriptions", &BrokerSettings::max_subscriptions},
    {"max_retained_messages", &BrokerSettings::max_retained_messages},
    {"max_retained_bytes", &BrokerSettings::max_retained_bytes},
    {"max_client_bytes", &BrokerSettings::max_client_bytes},
};
constexpr Field<BrokerSettings, std::string> kPaths[] = {
    {"persistence_location", &BrokerSettings::persistence_location},
    {"persistence_file", &BrokerSettings::persistence_file},
    {"password_file", &BrokerSettings::password_file},
    {"acl_file", &BrokerSettings::acl_file},
};
constexpr Field<ListenerSettings, std::string> kListenerPaths[] = {
    {"certfile", &ListenerSettings::certfile},
    {"keyfile", &ListenerSettings::keyfile},
    {"cafile", &ListenerSettings::cafile},
};
constexpr Text kOtherListenerOptions[] = {"zone",    "bind_address", "max_connections",
                                          "max_qos", "protocol",     "require_certificate"};
constexpr Field<BrokerSettings, bool> kSwitches[] = {
    {"queue_qos0_messages", &BrokerSettings::queue_qos0_messages},
    {"retain_available", &BrokerSettings::retain_available},
    {"persistence", &BrokerSettings::persistence},
    {"check_retain_source", &BrokerSettings::check_retain_source},
};
constexpr Field<ListenerSettings, LimiterOptions> kListenerLimiters[] = {
    {"max_conn", &ListenerSettings::max_conn},
    {"messages", &ListenerSettings::messages},
    {"bytes", &ListenerSettings::bytes},
    {"subscribes", &ListenerSettings::subscribes},
    {"delivery_messages", &ListenerSettings::delivery_messages},
    {"delivery_bytes", &ListenerSettings::delivery_bytes},
};
constexpr Field<ZoneSettings, LimiterOptions> kZoneLimiters[] = {
    {"max_conn", &ZoneSettings::max_conn},
    {"messages", &ZoneSettings::messages},
    {"bytes", &ZoneSettings::bytes},
};

template <class... Parts>
absl::Status Invalid(const Parts&... parts) {
  return absl::InvalidArgumentError(absl::StrCat(parts...));
}

absl::Status Unknown() { return absl::NotFoundError("unknown option"); }

std::string Quoted(Text text) { return QuoteBytes({text.data(), text.size()}); }

bool IsZoneName(Text name) {
  return !name.empty() && std::ranges::all_of(name, [](char c) {
    return absl::ascii_isalnum(c) || c == '_' || c == '-';
  });
}

absl::Status ParsePort(Text text, uint16_t& port) {
  int number = 0;
  if (!absl::SimpleAtoi(text, &number) || number < 0 || number > UINT16_MAX) {
    return Invalid(Quoted(text), " is not a port from 0 to 65535");
  }
  port = static_cast<uint16_t>(number);
  return absl::OkStatus();
}

template <class Number>
absl::Status ApplyNumber(Number& field, Text value) {
  Number number = 0;
  if (!absl::SimpleAtoi(value, &number)) {
    return Invalid(Quoted(value), " is not a whole number up to ",
                   std::numeric_limits<Number>::max());
  }
  field = std::max<Number>(number, 0);
  return absl::OkStatus();
}

absl::Status ApplyPath(std::string& field, Text value) {
  if (value.empty() || std::ranges::any_of(value, absl::ascii_iscntrl)) {
    return Invalid(Quoted(value), " is not a path");
  }
  field = std::string(value);
  return absl::OkStatus();
}

absl::Status ApplyProtocol(ListenerProtocol& field, Text value) {
  if (value != "mqtt" && value != "websockets") {
    return Invalid(Quoted(value), " is neither mqtt nor websockets");
  }
  field = value == "mqtt" ? ListenerProtocol::kMqtt : ListenerProtocol::kWebSockets;
  return absl::OkStatus();
}

absl::Status ApplySwitch(bool& field, Text value) {
  if (value != "true" && value != "false" && value != "1" && value != "0") {
    return Invalid(Quoted(value), " is neither true nor false");
  }
  field = value == "true" || value == "1";
  return absl::OkStatus();
}

template <class Owner, class Fields>
absl::Status ApplyLimiter(Owner& owner, const Fields& fields, Text name, Text value) {
  const bool is_rate = absl::ConsumeSuffix(&name, "_rate");
  if (!is_rate && !absl::ConsumeSuffix(&name, "_burst")) return Unknown();
  for (const auto& field : fields) {
    if (field.name != name) continue;
    const absl::StatusOr<Rate> rate = (is_rate ? ParseRate : ParseBurst)(std::string(value));
    if (rate.ok()) (is_rate ? (owner.*field.member).rate : (owner.*field.member).burst) = *rate;
    return rate.status();
  }
  return Unknown();
}

absl::Status ApplyToListener(ListenerSettings& listener, Text name, Text value) {
  for (const auto& field : kListenerPaths) {
    if (field.name == name) return ApplyPath(listener.*field.member, value);
  }
  if (name == "protocol") return ApplyProtocol(listener.protocol, value);
  if (name == "require_certificate") return ApplySwitch(listener.require_certificate, value);
  if (name == "max_connections") return ApplyNumber(listener.max_connections, value);
  if (name == "max_qos") return ApplyNumber(listener.max_qos, value);
  if (name != "zone" && name != "bind_address") {
    return ApplyLimiter(listener, kListenerLimiters, name, value);
  }
  (name == "zone" ? listener.zone : listener.host) = std::string(value);
  return absl::OkStatus();
}

ListenerSettings& LatestListener(BrokerSettings& settings) {
  if (settings.listeners.empty()) settings.listeners.push_back({.host = "", .provisional = true});
  return settings.listeners.back();
}

absl::Status AddListener(BrokerSettings& settings, Text value) {
  const std::vector<Text> words = absl::StrSplit(value, absl::ByAnyChar(" \t"), absl::SkipEmpty());
  if (words.empty() || words.size() > 2) return Invalid("expected a port and an optional address");
  if (!LatestListener(settings).provisional) settings.listeners.push_back({.host = ""});
  ListenerSettings& listener = settings.listeners.back();
  listener.provisional = false;
  if (words.size() == 2) listener.host = std::string(words[1]);
  return ParsePort(words[0], listener.port);
}

absl::Status ApplyToPort(BrokerSettings& settings, Text port_text, Text name, Text value) {
  uint16_t port = 0;
  if (absl::Status status = ParsePort(port_text, port); !status.ok()) return status;
  LatestListener(settings);
  absl::Status status = Invalid("there is no listener on port ", port);
  for (ListenerSettings& listener : settings.listeners) {
    if (listener.port == port) status = ApplyToListener(listener, name, value);
  }
  return status;
}

absl::Status ApplyToZone(BrokerSettings& settings, const std::string& zone_name, Text name,
                         Text value) {
  auto zone = std::ranges::find(settings.zones, zone_name, &ZoneSettings::name);
  if (zone == settings.zones.end()) zone = settings.zones.insert(zone, {.name = zone_name});
  return ApplyLimiter(*zone, kZoneLimiters, name, value);
}

absl::Status Apply(BrokerSettings& settings, Text name, Text value) {
  for (const auto& field : kNumbers) {
    if (field.name == name) return ApplyNumber(settings.*field.member, value);
  }
  for (const auto& field : kPaths) {
    if (field.name == name) return ApplyPath(settings.*field.member, value);
  }
  if (name == "allow_anonymous") return ApplySwitch(settings.allow_anonymous.emplace(), value);
  if (name == "memory_limit") return ApplyNumber(settings.memory_limit.emplace(), value);
  if (absl::Status status = CheckUnenforced(name, value); !absl::IsNotFound(status)) return status;
  for (const auto& field : kSwitches) {
    if (field.name == name) return ApplySwitch(settings.*field.member, value);
  }
  if (name == "listener" || name == "port") return AddListener(settings, value);
  const std::vector<Text> path = absl::StrSplit(name, '.');
  if (path.size() == 3 && path[0] == "listener") {
    return ApplyToPort(settings, path[1], path[2], value);
  }
  if (path.size() == 3 && path[0] == "zone") {
    return ApplyToZone(settings, std::string(path[1]), path[2], value);
  }
  return ApplyToListener(LatestListener(settings), name, value);
}

template <class Fields>
void AddLimiterNames(Text prefix, const Fields& fields, std::vector<std::string>& names) {
  for (const auto& field : fields) {
    names.push_back(absl::StrCat(prefix, field.name, "_rate"));
    names.push_back(absl::StrCat(prefix, field.name, "_burst"));
  }
}

void AddListenerNames(Text prefix, std::vector<std::string>& names) {
  for (const Text name : kOtherListenerOptions) names.push_back(absl::StrCat(prefix, name));
  for (const auto& field : kListenerPaths) names.push_back(absl::StrCat(prefix, field.name));
  AddLimiterNames(prefix, kListenerLimiters, names);
}

template <class Owner, class Fields>
void AddPathOptions(const Owner& owner, const Fields& fields, std::vector<Option>& options) {
  for (const auto& field : fields) {
    const std::string& path = owner.*field.member;
    if (!path.empty()) options.push_back({std::string(field.name), path});
  }
}

template <class Owner, class Fields>
void AddLimiterOptions(Text prefix, const Owner& owner, const Fields& fields,
                       std::vector<Option>& options) {
  for (const auto& field : fields) {
    const auto& [rate, burst] = owner.*field.member;
    const std::string name = absl::StrCat(prefix, field.name);
    if (rate.is_set()) options.push_back({name + "_rate", FormatRate(rate)});
    if (burst.is_set()) options.push_back({name + "_burst", FormatRate(burst)});
  }
}

void AddListenerOptions(const ListenerSettings& listener, std::vector<Option>& options) {
  const Text gap = listener.host.empty() ? "" : " ";
  options.push_back({"listener", absl::StrCat(listener.port, gap, listener.host)});
  options.push_back({"zone", listener.zone});
  AddLimiterOptions("", listener, kListenerLimiters, options);
  AddPathOptions(listener, kListenerPaths, options);
  if (listener.max_connections > 0) {
    options.push_back({"max_connections", absl::StrCat(listener.max_connections)});
  }
  if (listener.max_qos < 2) options.push_back({"max_qos", absl::StrCat(listener.max_qos)});
  if (listener.protocol != ListenerProtocol::kMqtt) options.push_back({"protocol", "websockets"});
  if (listener.require_certificate) options.push_back({"require_certificate", "true"});
}

template <class Owner, class Fields>
absl::Status ValidateScope(Text zone, const Owner& owner, const Fields& fields) {
  if (!IsZoneName(zone)) {
    return Invalid(Quoted(zone), " is not a zone name of letters, digits, _ and -");
  }
  for (const auto& field : fields) {
    absl::Status status = ValidateRate((owner.*field.member).rate);
    status.Update(ValidateRate((owner.*field.member).burst));
    if (!status.ok()) return Invalid("the ", field.name, " limiter: ", status.message());
  }
  return absl::OkStatus();
}

absl::Status ValidateListener(const ListenerSettings& listener,
                              std::span<const ListenerSettings> earlier) {
  if (!std::ranges::all_of(listener.host, absl::ascii_isgraph)) {
    return Invalid(Quoted(listener.host), " is not an address");
  }
  if (listener.max_qos < 0 || listener.max_qos > 2) return Invalid("a QoS is 0, 1 or 2");
  for (const ListenerSettings& other : earlier) {
    if (other.port == listener.port && other.host == listener.host) {
      return Invalid("there is already a listener on port ", listener.port);
    }
  }
  return ValidateScope(listener.zone, listener, kListenerLimiters);
}

absl::Status ValidateTls(const ListenerSettings& listener) {
  const auto needs = [&](Text what) {
    return Invalid("the listener on port ", listener.port, " needs ", what);
  };
  const bool wants_tls = listener.uses_tls() || !listener.keyfile.empty() ||
                         !listener.cafile.empty() || listener.require_certificate;
  if (wants_tls && (listener.certfile.empty() || listener.keyfile.empty())) {
    return needs("both certfile and keyfile for TLS");
  }
  if (listener.require_certificate && listener.cafile.empty()) {
    return needs("a cafile for require_certificate");
  }
  return absl::OkStatus();
}

// What must hold even while options are still being applied.
absl::Status ValidateValues(const BrokerSettings& settings) {
  for (const auto& field : kNumbers) {
    if (settings.*field.member < 0) return Invalid(field.name, " is negative");
  }
  if (settings.memory_limit.value_or(0) < 0) return Invalid("memory_limit is negative");
  if (settings.max_inflight_messages > kLargestWindow) {
    return Invalid("the inflight window holds at most ", kLargestWindow, " messages, not ",
                   settings.max_inflight_messages);
  }
  if (std::max(settings.max_keepalive, settings.max_topic_alias) > UINT16_MAX) {
    return Invalid("max_keepalive and max_topic_alias are at most ", UINT16_MAX);
  }
  absl::Status status;
  const std::span listeners(settings.listeners);
  for (size_t i = 0; i < listeners.size(); ++i) {
    status.Update(ValidateListener(listeners[i], listeners.first(i)));
  }
  for (const ZoneSettings& zone : settings.zones) {
    status.Update(ValidateScope(zone.name, zone, kZoneLimiters));
    if (std::ranges::count(settings.zones, zone.name, &ZoneSettings::name) > 1) {
      status.Update(Invalid("there are two zones named ", zone.name));
    }
  }
  return status;
}

bool IsOnLoopback(const ListenerSettings& listener) {
  return listener.host == kLoopback || listener.host == "::1" || listener.host == "localhost";
}

}  // namespace

absl::Status ApplyOption(BrokerSettings& settings, std::string_view name, std::string_view value) {
  const Text option(name.data(), name.size());
  BrokerSettings changed = settings;
  absl::Status status =
      Apply(changed, option, absl::StripAsciiWhitespace({value.data(), value.size()}));
  if (option == "max_inflight_messages" && changed.max_inflight_messages == kLargestWindow) {
    changed.max_inflight_messages = 0;
  }
  if (status.ok()) status = ValidateValues(changed);
  if (!status.ok()) {
    return {status.code(), absl::StrCat(absl::CHexEscape(option), ": ", status.message())};
  }
  settings = std::move(changed);
  return status;
}

std::vector<std::string> OptionNames(const BrokerSettings& settings) {
  std::vector<std::string> names = {"listener", "port", "allow_anonymous", "memory_limit"};
  for (const auto& field : kNumbers) names.emplace_back(field.name);
  for (const auto& field : kSwitches) names.emplace_back(field.name);
  for (const auto& field : kPaths) names.emplace_back(field.name);
  AddListenerNames("", names);
  for (const ListenerSettings& listener : ListenersOf(settings)) {
    AddListenerNames(absl::StrCat("listener.", listener.port, "."), names);
    AddLimiterNames("zone." + listener.zone + ".", kZoneLimiters, names);
  }
  for (const ZoneSettings& zone : settings.zones) {
    AddLimiterNames("zone." + zone.name + ".", kZoneLimiters, names);
  }
  std::ranges::sort(names);
  names.erase(std::unique(names.begin(), names.end()), names.end());
  return names;
}

std::vector<Option> ToOptions(const BrokerSettings& settings) {
  std::vector<Option> options;
  for (const auto& field : kNumbers) {
    options.push_back({std::string(field.name), absl::StrCat(settings.*field.member)});
  }
  for (const auto& field : kSwitches) {
    options.push_back({std::string(field.name), settings.*field.member ? "true" : "false"});
  }
  for (const ZoneSettings& zone : settings.zones) {
    AddLimiterOptions("zone." + zone.name + ".", zone, kZoneLimiters, options);
  }
  if (settings.memory_limit) {
    options.push_back({"memory_limit", absl::StrCat(*settings.memory_limit)});
  }
  AddPathOptions(settings, kPaths, options);
  options.push_back({"allow_anonymous", AllowsAnonymous(settings) ? "true" : "false"});
  if (settings.listeners.empty()) return options;
  for (const ListenerSettings& each : ListenersOf(settings)) AddListenerOptions(each, options);
  return options;
}

absl::Status Validate(const BrokerSettings& settings) {
  absl::Status status = ValidateValues(settings);
  for (const ListenerSettings& listener : settings.listeners) status.Update(ValidateTls(listener));
  return status;
}

bool AllowsAnonymous(const BrokerSettings& settings) {
  return settings.allow_anonymous.value_or(
      settings.password_file.empty() && std::ranges::all_of(ListenersOf(settings), IsOnLoopback));
}

std::string JournalNameOf(const BrokerSettings& settings) {
  const std::string& folder = settings.persistence_location;
  return folder + (folder.empty() || folder.ends_with('/') ? "" : "/") + settings.persistence_file;
}

std::vector<ListenerSettings> ListenersOf(const BrokerSettings& settings) {
  std::vector<ListenerSettings> listeners = settings.listeners;
  if (listeners.empty()) listeners.emplace_back();
  if (listeners[0].provisional && listeners[0].host.empty()) listeners[0].host = kLoopback;
  return listeners;
}

}  // namespace dejanet::mqtt

#include "core/broker/settings.h"

#include <algorithm>
#include <climits>
#include <span>
#include <utility>

#include "absl/status/statusor.h"
#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "core/limiter/rate_text.h"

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
    {"connect_timeout", &BrokerSettings::connect_timeout},
};
constexpr Field<BrokerSettings, bool> kSwitches[] = {
    {"queue_qos0_messages", &BrokerSettings::queue_qos0_messages},
    {"retain_available", &BrokerSettings::retain_available},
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

std::string Quoted(Text text) { return absl::StrCat("\"", absl::CHexEscape(text), "\""); }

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

absl::Status ApplyNumber(BrokerSettings& settings, int BrokerSettings::* member, Text value) {
  int number = 0;
  if (!absl::SimpleAtoi(value, &number)) {
    return Invalid(Quoted(value), " is not a whole number up to ", INT_MAX);
  }
  const bool is_window = member == &BrokerSettings::max_inflight_messages;
  settings.*member = is_window && number == kLargestWindow ? 0 : std::max(number, 0);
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
  if (name != "zone" && name != "bind_address") {
    return ApplyLimiter(listener, kListenerLimiters, name, value);
  }
  (name == "zone" ? listener.zone : listener.host) = std::string(value);
  return absl::OkStatus();
}

ListenerSettings& LatestListener(BrokerSettings& settings) {
  if (settings.listeners.empty()) settings.listeners.push_back({.provisional = true});
  return settings.listeners.back();
}

absl::Status AddListener(BrokerSettings& settings, Text value) {
  const std::vector<Text> words = absl::StrSplit(value, absl::ByAnyChar(" \t"), absl::SkipEmpty());
  if (words.empty() || words.size() > 2) return Invalid("expected a port and an optional address");
  if (!LatestListener(settings).provisional) settings.listeners.emplace_back();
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
    if (field.name == name) return ApplyNumber(settings, field.member, value);
  }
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
  for (const ListenerSettings& other : earlier) {
    if (other.port == listener.port && other.host == listener.host) {
      return Invalid("there is already a listener on port ", listener.port);
    }
  }
  return ValidateScope(listener.zone, listener, kListenerLimiters);
}

}  // namespace

absl::Status ApplyOption(BrokerSettings& settings, std::string_view name, std::string_view value) {
  const Text option(name.data(), name.size());
  BrokerSettings changed = settings;
  absl::Status status =
      Apply(changed, option, absl::StripAsciiWhitespace({value.data(), value.size()}));
  if (status.ok()) status = Validate(changed);
  if (!status.ok()) {
    return {status.code(), absl::StrCat(absl::CHexEscape(option), ": ", status.message())};
  }
  settings = std::move(changed);
  return status;
}

std::vector<std::string> OptionNames(const BrokerSettings& settings) {
  std::vector<std::string> names = {"listener", "port", "bind_address", "zone"};
  for (const auto& field : kNumbers) names.emplace_back(field.name);
  for (const auto& field : kSwitches) names.emplace_back(field.name);
  AddLimiterNames("", kListenerLimiters, names);
  for (const ListenerSettings& listener : ListenersOf(settings)) {
    const std::string prefix = absl::StrCat("listener.", listener.port, ".");
    names.push_back(prefix + "zone");
    names.push_back(prefix + "bind_address");
    AddLimiterNames(prefix, kListenerLimiters, names);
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
  for (const ListenerSettings& listener : settings.listeners) {
    const Text gap = listener.host.empty() ? "" : " ";
    options.push_back({"listener", absl::StrCat(listener.port, gap, listener.host)});
    options.push_back({"zone", listener.zone});
    AddLimiterOptions("", listener, kListenerLimiters, options);
  }
  return options;
}

absl::Status Validate(const BrokerSettings& settings) {
  for (const auto& field : kNumbers) {
    if (settings.*field.member < 0) return Invalid(field.name, " is negative");
  }
  if (settings.max_inflight_messages > kLargestWindow) {
    return Invalid("the inflight window holds at most ", kLargestWindow, " messages, not ",
                   settings.max_inflight_messages);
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

std::vector<ListenerSettings> ListenersOf(const BrokerSettings& settings) {
  return settings.listeners.empty() ? std::vector<ListenerSettings>(1) : settings.listeners;
}

}  // namespace dejanet::mqtt

#include "dejanet/scenarios/file/read_parts.h"

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/strip.h"
#include "dejanet/core/mqtt/topic.h"
#include "dejanet/os/text.h"

namespace dejanet::scenario {
namespace {

using std::chrono::hours;
using std::chrono::microseconds;
using std::chrono::milliseconds;
using std::chrono::seconds;

constexpr uint64_t kLargestPayload = 128 << 20;
constexpr uint64_t kLargestBuffer = 512 << 20;
constexpr uint64_t kMostBandwidth = uint64_t{1} << 40;
constexpr Duration kShortestInterval = microseconds(100);

using NamedValue = std::pair<std::string, const Value*>;

// TOML reads `zone.devices.bytes_rate` as nested tables, and an option's name is all of it.
void Flatten(const std::string& name, const Value& value, std::vector<NamedValue>& options) {
  if (value.type() == Value::Type::kTable) {
    for (const Value* entry : value.AsEntries())
      Flatten(name + "." + entry->key(), *entry, options);
  } else if (name == "listener") {
    for (const Value* element : value.AsList()) options.emplace_back(name, element);
  } else {
    options.emplace_back(name, &value);
  }
}

seconds ReadSeconds(const Value& value, Duration least, Duration most) {
  const Duration duration = value.AsDuration(least, most);
  if (duration % seconds(1) != Duration::zero()) value.Fail("expected whole seconds");
  return std::chrono::duration_cast<seconds>(duration);
}

// Links are rated in bits as often as in bytes, and a small b means bits to most readers.
uint64_t ReadBandwidth(const Value& value) {
  const uint64_t bandwidth = value.AsSize(0, kMostBandwidth, "/s");
  if (absl::StrContains(value.AsText(), 'b')) {
    value.Fail(Quote(value.AsText()) +
               " is ambiguous: write B for bytes, and divide by 8 if you mean bits");
  }
  return bandwidth;
}

Qos ReadQos(const Value& value) { return static_cast<Qos>(value.AsNumber(0, 2)); }

void ReadJitter(const Value& value, mqtt::BackoffOptions& backoff) {
  const std::string form = value.AsText();
  backoff.jitter = form != "false";
  uint32_t percent = 0;
  if (form == "full") {
    backoff.jitter_below_percent = 100;
  } else if (form.ends_with('%') && absl::SimpleAtoi(form.substr(0, form.size() - 1), &percent) &&
             percent <= 100) {
    backoff.jitter_below_percent = backoff.jitter_above_percent = percent;
  } else if (form != "true" && form != "false" && form != "equal") {
    value.Fail(R"(expected true, false, "equal", "full", or how far either way, such as "20%")");
  }
}

template <class T>
std::vector<T> ReadMix(const Value& value, T (*read)(const Value&)) {
  std::vector<T> mix;
  for (const Value* element : value.AsList()) mix.push_back(read(*element));
  if (mix.empty()) value.Fail("the list is empty");
  return mix;
}

enum class TopicUse : uint8_t { kName, kFilter };

std::string ReadTopic(const Value& value, const GroupSpec& group, TopicUse use) {
  std::string topic = value.AsString();
  const std::string longest = Expand(topic, group, group.nodes.count);
  const size_t open = longest.find('{');
  if (const size_t close = longest.find('}', open); close != std::string::npos) {
    const std::string field = longest.substr(open, close - open + 1);
    value.Fail("unknown field " + Quote(field) + Suggest(field, {"{name}", "{number}"}));
  } else if (use == TopicUse::kName && !mqtt::IsValidTopicName(longest)) {
    value.Fail(Quote(topic) + " is not a topic name: 1 to 65535 bytes, with no + or #");
  } else if (use == TopicUse::kFilter && !mqtt::IsValidTopicFilter(longest)) {
    value.Fail(Quote(topic) + " is not a topic filter: + fills a level, and # fills the last");
  } else if (use == TopicUse::kFilter && mqtt::IsSharedFilter(longest) &&
             !mqtt::SplitSharedFilter(longest)) {
    value.Fail(Quote(topic) + " is not a shared filter: $share/GROUP/FILTER");
  }
  return topic;
}

void ReadWill(const Value& value, GroupSpec& group) {
  Table table(value);
  AppMessage& will = group.settings.will.emplace();
  if (const Value* v = table.Require("topic")) will.topic = ReadTopic(*v, group, TopicUse::kName);
  if (const Value* v = table.Get("payload")) {
    will.payload = v->AsString();
    if (Expand(will.payload, group, group.nodes.count).size() > mqtt::kMaxStringSize) {
      v->Fail("a will's payload is limited to 65535 bytes");
    }
  }
  if (const Value* v = table.Get("qos")) will.qos = ReadQos(*v);
  if (const Value* v = table.Get("retain")) will.retain = v->AsBool();
  if (const Value* v = table.Get("delay"))
    group.settings.will_delay = ReadSeconds(*v, {}, seconds(UINT32_MAX));
  table.Finish();
}

void ReadCount(Table& table, const std::string& key, std::optional<uint64_t>& count) {
  if (const Value* v = table.Get(key)) count = v->AsNumber(0, INT64_MAX);
}

}  // namespace

Version ReadVersion(const Value& value) {
  return value.AsOneOf({"5", "5.0", "3.1.1"}) == 2 ? Version::k311 : Version::k5;
}

std::optional<Version> ReadOnlyVersion(const Value& value) {
  const std::vector<Version> versions = ReadMix(value, ReadVersion);
  const bool alike =
      !versions.empty() && std::ranges::count(versions, versions[0]) == std::ssize(versions);
  return alike ? std::optional(versions[0]) : std::nullopt;
}

MqttTransport ReadTransport(const Value& value) {
  return static_cast<MqttTransport>(
      value.AsOneOf(Words(kTransportNames.begin(), kTransportNames.end())));
}

mqtt::BackoffOptions ReadBackoff(const Value& value) {
  if (value.type() != Value::Type::kTable) {
    if (value.AsText() != "none") value.Fail(R"(expected "none" or { base = "1s", max = "1m" })");
    return {.retry_at_once = true};
  }
  Table table(value);
  mqtt::BackoffOptions backoff{.max_seconds = 0};
  if (const Value* v = table.Get("base"))
    backoff.base_seconds = ReadSeconds(*v, seconds(1), kDay).count();
  if (const Value* v = table.Get("max"))
    backoff.max_seconds = ReadSeconds(*v, seconds(1), kDay).count();
  if (const Value* v = table.Get("curve")) {
    const size_t curve = v->AsOneOf({"linear", "quadratic", "doubling"});
    backoff.quadratic = curve == 1;
    backoff.doubling = curve == 2;
  }
  if (const Value* v = table.Get("jitter")) ReadJitter(*v, backoff);
  table.Finish();
  return backoff;
}

LinkOptions ReadLink(const Value& value, LinkOptions link) {
  Table table(value);
  if (const Value* v = table.Get("latency"))
    link.latency = v->AsDuration(microseconds(1), hours(1));
  if (const Value* v = table.Get("jitter")) link.jitter = v->AsDuration({}, hours(1));
  if (const Value* v = table.Get("bandwidth")) link.bandwidth = ReadBandwidth(*v);
  if (const Value* v = table.Get("buffer")) link.buffer = v->AsSize(1, kLargestBuffer);
  if (const Value* v = table.Get("loss")) link.loss = {v->AsPercentage(), 1'000'000};
  if (const Value* v = table.Get("idle_timeout")) link.idle_timeout = v->AsDuration(seconds(1));
  table.Finish();
  return link;
}

void ReadBrokerOptions(const Table& table, mqtt::BrokerSettings& settings) {
  std::vector<NamedValue> options;
  for (const Value* value : table.unread()) Flatten(value->key(), *value, options);
  std::ranges::sort(options, {}, [](const NamedValue& option) {
    return std::pair(option.second->position(), option.first);
  });
  for (const auto& [name, value] : options) {
    const absl::Status status = mqtt::ApplyOption(settings, name, value->AsText());
    if (absl::IsNotFound(status)) {
      Words valid = mqtt::OptionNames(settings);
      valid.insert(valid.end(), table.known().begin(), table.known().end());
      return Table::FailUnknown(*value, name, valid);
    }
    if (!status.ok()) {
      return value->Fail(std::string(absl::StripPrefix(status.message(), value->key() + ": ")));
    }
  }
  // So that a later `listener` adds to these, and replaces none that clients rely on.
  settings.listeners = mqtt::ListenersOf(settings);
  for (mqtt::ListenerSettings& listener : settings.listeners) listener.provisional = false;
}

BrokerExpectations ReadBrokerExpectations(const Value& value) {
  Table table(value);
  BrokerExpectations expect;
  ReadCount(table, "max_refusals", expect.max_refusals);
  ReadCount(table, "max_dropped", expect.max_dropped);
  table.Finish();
  return expect;
}

void ReadClientSettings(Table& table, GroupSpec& group) {
  ClientSettings& settings = group.settings;
  if (const Value* v = table.Get("version")) group.versions = ReadMix(*v, ReadVersion);
  if (const Value* v = table.Get("clean_start")) settings.clean_start = v->AsBool();
  if (const Value* v = table.Get("persistence")) settings.persistence = v->AsBool();
  if (const Value* v = table.Get("session_expiry")) {
    settings.session_expiry = ReadSeconds(*v, {}, seconds(UINT32_MAX));
  }
  if (const Value* v = table.Get("keepalive")) {
    settings.keepalive = ReadSeconds(*v, {}, seconds(UINT16_MAX));
  }
  if (const Value* v = table.Get("max_inflight_messages")) {
    settings.max_inflight_messages = v->AsNumber(0, UINT16_MAX);
  }
  if (const Value* v = table.Get("max_queued_messages")) {
    settings.max_queued_messages = v->AsNumber(0, INT32_MAX);
  }
  if (const Value* v = table.Get("max_inflight_bytes")) {
    settings.max_inflight_bytes = v->AsSize(0, kLargestBuffer);
  }
  if (const Value* v = table.Get("max_queued_bytes")) {
    settings.max_queued_bytes = v->AsSize(0, kLargestBuffer);
  }
  if (const Value* v = table.Get("connect_timeout")) {
    settings.connect_timeout = v->AsDuration(milliseconds(1), hours(1));
  }
  if (const Value* v = table.Get("backoff")) settings.backoff = ReadBackoff(*v);
  if (const Value* v = table.Get("will")) ReadWill(*v, group);
  if (const Value* v = table.Get("ping_timeout"))
    settings.ping_timeout = v->AsDuration(milliseconds(1), kDay);
  if (const Value* v = table.Get("client_id")) {
    settings.client_id = v->AsText();
    settings.empty_client_id = settings.client_id.empty();
    if (Expand(settings.client_id, group, group.nodes.count).size() > mqtt::kMaxStringSize) {
      v->Fail("MQTT limits it to 65535 bytes");
    }
  }
}

SubscriptionSpec ReadSubscription(const Value& value, const GroupSpec& group) {
  Table table(value);
  SubscriptionSpec subscription;
  if (const Value* v = table.Require("topic")) {
    subscription.filter = ReadTopic(*v, group, TopicUse::kFilter);
  }
  if (const Value* v = table.Get("qos")) subscription.qos = ReadQos(*v);
  table.Finish();
  return subscription;
}

Publishing ReadMessage(Table& table, const GroupSpec& group) {
  Publishing series;
  if (const Value* v = table.Require("topic")) series.topic = ReadTopic(*v, group, TopicUse::kName);
  if (const Value* v = table.Get("qos")) series.qos = ReadMix(*v, ReadQos);
  if (const Value* v = table.Get("size")) series.size = v->AsSize(0, kLargestPayload);
  if (const Value* v = table.Get("retain")) series.retain = v->AsBool();
  if (const Value* v = table.Get("expiry"))
    series.expiry = ReadSeconds(*v, seconds(1), seconds(UINT32_MAX));
  if (const Value* v = table.Get("count")) series.count = v->AsNumber(1, kMostActions);
  return series;
}

Publishing ReadSeries(const Value& value, const GroupSpec& group) {
  Table table(value);
  const bool has_count = Table(value).Get("count") != nullptr;
  Publishing series = ReadMessage(table, group);
  if (const Value* v = table.Get("every")) {
    series.delay = series.every = v->AsDuration(kShortestInterval);
    if (!has_count) series.count = UINT64_MAX;
  }
  if (const Value* v = table.Get("delay")) series.delay = v->AsDuration();
  table.Finish();
  return series;
}

void ReadClientExpectations(Table& table, Duration duration, ClientExpectations& expect) {
  if (const Value* v = table.Get("connected_by")) expect.connected_by = ReadMoment(*v, duration);
  if (const Value* v = table.Get("reconnected_within")) expect.reconnected_within = v->AsDuration();
  ReadCount(table, "max_attempts", expect.max_attempts);
  ReadCount(table, "min_received", expect.min_received);
}

Duration ReadMoment(const Value& value, Duration duration) {
  const Duration moment = value.AsDuration();
  if (moment > duration) value.Fail("that is after the run's duration, " + DurationText(duration));
  return moment;
}

FaultOptions ReadFaultOptions(Table& table) {
  using Switch = std::pair<const char*, bool FaultOptions::*>;
  static const std::vector<std::pair<const char*, std::vector<Switch>>> kFamilies = {
      {"network",
       {{"delays", &FaultOptions::delays},
        {"splits", &FaultOptions::splits},
        {"loss", &FaultOptions::loss},
        {"refusals", &FaultOptions::refusals},
        {"lookup_failures", &FaultOptions::lookup_failures},
        {"resets", &FaultOptions::resets},
        {"half_open", &FaultOptions::half_open},
        {"partitions", &FaultOptions::partitions}}},
      {"clocks",
       {{"drift", &FaultOptions::drift},
        {"tick_wrap", &FaultOptions::tick_wrap},
        {"clock_steps", &FaultOptions::clock_steps},
        {"stalls", &FaultOptions::stalls}}},
      {"disk",
       {{"slow_disk", &FaultOptions::slow_disk},
        {"disk_errors", &FaultOptions::disk_errors},
        {"disk_full", &FaultOptions::disk_full},
        {"torn_writes", &FaultOptions::torn_writes}}},
      {"hardware",
       {{"torn_flash", &FaultOptions::torn_flash},
        {"watchdog_resets", &FaultOptions::watchdog_resets},
        {"uart_overruns", &FaultOptions::uart_overruns},
        {"interrupt_latency", &FaultOptions::interrupt_latency},
        {"modem_outages", &FaultOptions::modem_outages}}},
      {"packets",
       {{"frame_loss", &FaultOptions::frame_loss},
        {"frame_repeats", &FaultOptions::frame_repeats},
        {"frame_reordering", &FaultOptions::frame_reordering},
        {"frame_delays", &FaultOptions::frame_delays},
        {"link_drops", &FaultOptions::link_drops},
        {"lease_expiry", &FaultOptions::lease_expiry}}},
  };
  FaultOptions options;
  for (const auto& [family, switches] : kFamilies) {
    const Value* all = table.Get(family);
    const bool by_default = all != nullptr && all->AsBool();
    for (const auto& [key, member] : switches) {
      const Value* v = table.Get(key);
      options.*member = v == nullptr ? by_default : v->AsBool();
    }
  }
  if (const Value* v = table.Get("every")) options.every = v->AsDuration(milliseconds(10));
  if (const Value* v = table.Get("longest")) options.longest = v->AsDuration(milliseconds(1));
  return options;
}

}  // namespace dejanet::scenario

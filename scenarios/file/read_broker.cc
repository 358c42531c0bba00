#include "dejanet/scenarios/file/read_broker.h"

#include <algorithm>
#include <cstdlib>
#include <map>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "dejanet/scenarios/file/read_guest.h"

namespace dejanet::scenario {
namespace {

using swarm::BrokerAbilities;

constexpr std::pair<const char*, bool BrokerAbilities::*> kSwitches[] = {
    {"retain", &BrokerAbilities::retain},
    {"wildcards", &BrokerAbilities::wildcards},
    {"shared_subscriptions", &BrokerAbilities::shared_subscriptions},
    {"subscription_ids", &BrokerAbilities::subscription_ids},
    {"any_topic", &BrokerAbilities::any_topic},
    {"dollar_topics", &BrokerAbilities::dollar_topics},
    {"any_client_id", &BrokerAbilities::any_client_id},
    {"empty_client_id", &BrokerAbilities::empty_client_id},
    {"any_user", &BrokerAbilities::any_user}};

std::string ReadCredential(const Value& value) {
  std::string text = value.AsText();
  if (text.size() > mqtt::kMaxStringSize) value.Fail("MQTT limits it to 65535 bytes");
  return text;
}

// Text, or { env = "NAME" }.
std::string ReadSecret(const Value& value, LiveSpec& live) {
  if (value.type() != Value::Type::kTable) return ReadCredential(value);
  Table table(value);
  const Value* name = table.Require("env");
  table.Finish();
  if (name == nullptr) return "";
  const char* text = std::getenv(live.variables.emplace_back(name->AsString()).c_str());
  if (text != nullptr) return text;
  name->Fail("the environment has no variable " + Quote(name->AsString()));
  return "";
}

LiveAddress ReadAddress(const Value& value) {
  const std::string text = value.AsString();
  absl::string_view host = text;
  if (!absl::ConsumePrefix(&host, "mqtt://")) absl::ConsumePrefix(&host, "tcp://");
  if (absl::StrContains(host, "://")) value.Fail("a live broker is reached over plain TCP");
  absl::ConsumeSuffix(&host, "/");
  uint32_t port = kMqttPort;
  bool sound = true;
  const size_t colon = host.rfind(':');
  const bool is_bare_ipv6 = !absl::StartsWith(host, "[") && std::ranges::count(host, ':') > 1;
  if (colon != absl::string_view::npos && !is_bare_ipv6 && !absl::EndsWith(host, "]")) {
    sound = absl::SimpleAtoi(host.substr(colon + 1), &port) && port >= 1 && port <= UINT16_MAX;
    host = host.substr(0, colon);
  }
  if (absl::ConsumePrefix(&host, "[")) sound &= absl::ConsumeSuffix(&host, "]");
  if (!sound || host.empty() || absl::StrContains(host, '@')) {
    value.Fail(R"(expected a host and a port, such as "127.0.0.1:1883")");
  }
  return {std::string(host), static_cast<uint16_t>(port)};
}

}  // namespace

void ReadAbilities(Table& table, BrokerAbilities& abilities) {
  if (const Value* v = table.Get("version")) abilities.only_version = ReadOnlyVersion(*v);
  if (const Value* v = table.Get("max_qos"))
    abilities.max_qos = static_cast<Qos>(v->AsNumber(0, 2));
  for (const auto& [key, member] : kSwitches) {
    if (const Value* v = table.Get(key)) abilities.*member = v->AsBool();
  }
  if (const Value* v = table.Get("max_packet_size"))
    abilities.max_packet_size = v->AsSize(0, UINT32_MAX);
  if (const Value* v = table.Get("starts_in")) abilities.starts_in = v->AsDuration({}, kDay);
  if (const Value* v = table.Get("receive_maximum"))
    abilities.receive_maximum = v->AsNumber(0, UINT16_MAX);
  if (const Value* v = table.Get("topic_aliases"))
    abilities.topic_aliases = v->AsNumber(0, UINT16_MAX);
}

std::string WriteAbilities(const BrokerAbilities& abilities) {
  std::string text;
  if (abilities.only_version) {
    text = *abilities.only_version == Version::k5 ? "version = \"5\"\n" : "version = \"3.1.1\"\n";
  }
  for (const auto& [key, member] : kSwitches) {
    absl::StrAppend(&text, key, " = ", abilities.*member ? "true" : "false", "\n");
  }
  text += "own_topics = [";
  for (const std::string& filter : abilities.own_topics)
    absl::StrAppend(&text, "\"", filter, "\", ");
  return absl::StrCat(text, "]\nmax_qos = ", static_cast<int>(abilities.max_qos),
                      "\nmax_packet_size = ", abilities.max_packet_size, "\nstarts_in = \"",
                      abilities.starts_in / std::chrono::milliseconds(1),
                      "ms\"\nreceive_maximum = ", abilities.receive_maximum,
                      "\ntopic_aliases = ", abilities.topic_aliases, "\n");
}

swarm::Login ReadLogin(Table& table) {
  swarm::Login login;
  if (const Value* v = table.Get("username")) login.username = ReadCredential(*v);
  if (const Value* v = table.Get("password")) {
    login.password = ReadCredential(*v);
    if (!login.username) v->Fail(R"(it needs a "username" too)");
  }
  return login;
}

void ReadLiveBroker(const Value& address, Table& table, bool allow_remote, BrokerSpec& broker) {
  LiveSpec& live = broker.live.emplace(LiveSpec{ReadAddress(address)});
  if (!live.address.is_loopback() && !allow_remote) {
    address.Fail(Quote(live.address.host) +
                 " may be another machine; if the broker there is yours to test, add --remote");
  }
  swarm::Login& login = live.address.login;
  if (const Value* v = table.Get("username")) login.username = ReadSecret(*v, live);
  if (const Value* v = table.Get("password")) {
    login.password = ReadSecret(*v, live);
    live.has_written_password = v->type() != Value::Type::kTable;
    if (!login.username) v->Fail(R"(it needs a "username" too)");
  }
  broker.abilities.login = login;
  if (const Value* v = table.Get("promise")) live.promise = ReadWirePromise(*v);
}

std::vector<std::vector<std::string>> JoinedBrokers(
    const std::vector<BrokerSpec>& brokers,
    const std::vector<std::pair<std::string, std::string>>& pairs) {
  std::map<std::string, size_t> sets;
  for (size_t i = 0; i < brokers.size(); ++i) sets[brokers[i].name] = i;
  for (const auto& [one, other] : pairs) {
    const auto [kept, merged] = std::minmax({sets[one], sets[other]});
    for (auto& [name, set] : sets) set = set == merged ? kept : set;
  }
  std::vector<std::vector<std::string>> joined(brokers.size());
  for (const BrokerSpec& broker : brokers) joined[sets[broker.name]].push_back(broker.name);
  std::erase_if(joined, [](const auto& names) { return names.size() < 2; });
  return joined;
}

}  // namespace dejanet::scenario

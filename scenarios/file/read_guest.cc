#include "dejanet/scenarios/file/read_guest.h"

#include <chrono>
#include <filesystem>
#include <span>
#include <string_view>
#include <vector>

#include "dejanet/core/mqtt/topic.h"
#include "dejanet/model/specs/promises.h"
#include "dejanet/scenarios/file/read_parts.h"
#include "dejanet/sim/guest/executable.h"

namespace dejanet::scenario {
namespace {

std::string ReadWord(const Value& value) {
  std::string word = value.AsText();
  if (word.find('\0') != std::string::npos) value.Fail("a program cannot be given a NUL character");
  return word;
}

std::vector<std::string> ReadCommand(const Value& value, const GuestLoader& load) {
  std::vector<std::string> words;
  for (const Value* word : value.AsList()) words.push_back(ReadWord(*word));
  if (value.type() != Value::Type::kList || words.empty()) {
    value.Fail(R"(expected a list of words, such as ["mosquitto", "-p", "{port}"])");
    return words;
  }
  const std::optional<std::string> substitute = load.substitute(words.front());
  absl::StatusOr<std::string> path = substitute.value_or(words.front());
  const bool on_path = path->find('/') == std::string::npos;
  if (!on_path && !substitute) path = load.locate(*path);
  if (path.ok()) path = guest::FindExecutable(*path);
  if (!path.ok()) value.Fail(std::string(path.status().message()));
  if (path.ok() && !on_path) words.front() = *path;
  return words;
}

// A list of files to copy, or a table of names and their texts.
void ReadFiles(const Value& value, const GuestLoader& load, guest::Program& program) {
  const bool inline_texts = value.type() == Value::Type::kTable;
  for (const Value* file : inline_texts ? value.AsEntries() : value.AsList()) {
    const absl::StatusOr<std::string> text =
        inline_texts ? file->AsString() : load.read(file->AsString());
    if (!text.ok()) return file->Fail(std::string(text.status().message()));
    const std::string name =
        inline_texts ? file->key() : std::filesystem::path(file->AsString()).filename().string();
    if (!guest::IsWithinFolder(name)) file->Fail("expected a path within the guest's folder");
    if (!program.files.emplace(name, *text).second)
      file->Fail("two files are named " + Quote(name));
  }
}

guest::Program ReadProgram(const Value& command, Table& table, const GuestLoader& load) {
  guest::Program program{ReadCommand(command, load)};
  if (const Value* v = table.Get("files")) ReadFiles(*v, load, program);
  if (const Value* v = table.Get("environment")) {
    for (const Value* each : v->AsEntries()) program.environment[each->key()] = ReadWord(*each);
  }
  return program;
}

struct NamedPromise {
  std::string_view name;
  Promise promise;
};

// Those that the wire alone can show to be kept, with no more said about the party.
constexpr NamedPromise kOfAnyParty[] = {
    {"precise-timers", Promise::kPreciseTimers},
    {"strict-parsing", Promise::kStrictParsing},
    {"orderly-resends", Promise::kOrderlyResends},
    {"no-hidden-store", Promise::kNoHiddenStore},
};
constexpr NamedPromise kOfABroker[] = {
    {"keeps-healthy-connections", Promise::kKeepsHealthyConnections},
    {"orderly-takeover", Promise::kOrderlyTakeover},
    {"acts-on-receipt", Promise::kActsOnReceipt},
};
constexpr NamedPromise kOfAClient[] = {
    {"pings-every-interval", Promise::kPingsEveryInterval},
    {"obeys-connack-at-once", Promise::kObeysConnackAtOnce},
    {"verifies-certificates", Promise::kVerifiesCertificates},
};

void ReadNamedPromises(Table& table, std::span<const NamedPromise> of_its_role,
                       Promises& promises) {
  std::vector<NamedPromise> known(std::begin(kOfAnyParty), std::end(kOfAnyParty));
  known.insert(known.end(), of_its_role.begin(), of_its_role.end());
  config::Words names;
  for (const NamedPromise& each : known) names.emplace_back(each.name);
  for (const Value* v : table.GetList("named")) promises.Add(known[v->AsOneOf(names)].promise);
}

void ReadMemoryLimit(Table& table, std::optional<int64_t>& limit) {
  if (const Value* v = table.Get("max_memory")) limit = v->AsSize(1, INT64_MAX);
}

template <class PartyPromise>
void ReadSharedPromises(Table& table, PartyPromise& promise) {
  if (const Value* v = table.Get("durability")) {
    promise.durability =
        static_cast<Durability>(v->AsOneOf({"none", "clean-stop", "before-acknowledging"}));
  }
  if (const Value* v = table.Get("slack")) promise.slack = v->AsDuration({}, kDay);
}

std::string ReadFilter(const Value& value) {
  std::string filter = value.AsString();
  if (!mqtt::IsValidTopicFilter(filter)) value.Fail("expected a topic or a topic filter");
  return filter;
}

Denial ReadDenial(const Value& value) {
  Table table(value);
  Denial denial;
  if (const Value* v = table.Require("topic")) denial.filter = ReadFilter(*v);
  if (const Value* v = table.Get("user")) denial.user = v->AsString();
  table.Finish();
  return denial;
}

void ReadBrokerPromises(Table& promises, BrokerPromise& promise) {
  ReadSharedPromises(promises, promise);
  ReadNamedPromises(promises, kOfABroker, promise.promises);
  if (const Value* v = promises.Get("max_queued_messages"))
    promise.window.max_queued_messages = v->AsNumber(0, UINT32_MAX);
  if (const Value* v = promises.Get("max_queued_bytes"))
    promise.window.max_queued_bytes = v->AsSize(0, INT64_MAX);
  if (const Value* v = promises.Get("max_payload_size"))
    promise.max_payload_size = v->AsSize(0, UINT32_MAX);
  if (const Value* v = promises.Get("max_session_expiry"))
    promise.max_session_expiry = v->AsDuration();
  if (const Value* v = promises.Get("max_keepalive")) promise.max_keepalive = v->AsDuration();
  for (const Value* v : promises.GetList("denied")) promise.denied.push_back(ReadDenial(*v));
  for (const Value* v : promises.GetList("own_topics"))
    promise.own_topics.push_back(ReadFilter(*v));
  if (const Value* v = promises.Get("drops_beyond_receive_maximum"))
    promise.window.drops_beyond_receive_maximum = v->AsBool();
}

// The keys and their values are those of a listener in dejanet's own broker.
LimitsPromise ReadRateLimits(const Value& value) {
  Table table(value);
  mqtt::BrokerSettings settings{.listeners = {{}}};
  for (const std::string key : {"max_conn_rate", "max_conn_burst", "messages_rate",
                                "messages_burst", "bytes_rate", "bytes_burst"}) {
    const Value* v = table.Get(key);
    if (v == nullptr) continue;
    const absl::Status status = ApplyOption(settings, "listener.1883." + key, v->AsString());
    if (!status.ok()) v->Fail(std::string(status.message()));
  }
  table.Finish();
  return specs::LimitsOf(settings, settings.listeners.front());
}

}  // namespace

guests::BrokerSpec ReadGuestBroker(const Value& command, Table& table, const GuestLoader& load) {
  guests::BrokerSpec broker{ReadProgram(command, table, load)};
  const Value* value = table.Get("promise");
  if (value == nullptr) return broker;
  Table promises(*value);
  ReadBrokerPromises(promises, broker.promise);
  ReadMemoryLimit(promises, broker.memory_limit);
  if (const Value* v = promises.Get("rate_limits")) {
    broker.limits = ReadRateLimits(*v);
    broker.promise.promises.Add(Promise::kRateLimits);
  }
  promises.Finish();
  return broker;
}

BrokerPromise ReadWirePromise(const Value& value) {
  Table promises(value);
  BrokerPromise promise;
  ReadBrokerPromises(promises, promise);
  promises.Finish();
  return promise;
}

guests::ClientSpec ReadGuestClient(const Value& command, Table& table, const GuestLoader& load) {
  guests::ClientSpec client{ReadProgram(command, table, load)};
  if (const Value* v = table.Get("restart_after"))
    client.restart_after = v->AsDuration(std::chrono::milliseconds(1), kDay);
  if (const Value* v = table.Get("settle"))
    client.settle = v->AsDuration(std::chrono::seconds(1), kDay);
  if (const Value* value = table.Get("promise")) {
    Table promises(*value);
    ReadSharedPromises(promises, client.promise);
    ReadMemoryLimit(promises, client.memory_limit);
    ReadNamedPromises(promises, kOfAClient, client.promise.promises);
    if (const Value* v = promises.Get("ping_timeout")) {
      client.promise.ping_timeout = v->AsDuration({}, kDay);
    }
    if (const Value* v = promises.Get("resends")) client.promise.resends = v->AsBool();
    if (const Value* v = promises.Get("backoff")) {
      client.promise.backoff = specs::CurveOf(ReadBackoff(*v));
      client.promise.backoff.blur = client.promise.slack;
      client.promise.promises.Add(Promise::kBackoff);
    }
    promises.Finish();
  }
  return client;
}

void ReadGuestExpectations(Table& expect, guests::ClientSpec& client) {
  if (const Value* v = expect.Get("prints_after_healing"))
    client.prints_after_healing = v->AsString();
}

}  // namespace dejanet::scenario

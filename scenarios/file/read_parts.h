// The parts of a scenario file that make sense alone, without the names of other nodes.

#ifndef DEJANET_SCENARIOS_FILE_READ_PARTS_H_
#define DEJANET_SCENARIOS_FILE_READ_PARTS_H_

#include <chrono>
#include <cstdint>

#include "dejanet/os/toml_reader.h"
#include "dejanet/scenarios/file/spec.h"

namespace dejanet::scenario {

using config::Document;
using config::Suggest;
using config::Table;
using config::Value;
using config::Words;

inline constexpr uint64_t kMostNodes = 1'000'000;
inline constexpr uint64_t kMostActions = 1'000'000'000;  // Messages and faults in one run.
inline constexpr Duration kDay = std::chrono::hours(24);

// A time within a run of this duration.
Duration ReadMoment(const Value& value, Duration duration);
// What it leaves out comes from `link`.
LinkOptions ReadLink(const Value& value, LinkOptions link);
// Applies every key of `table` that has not been read, in the file's order.
void ReadBrokerOptions(const Table& table, mqtt::BrokerSettings& settings);
BrokerExpectations ReadBrokerExpectations(const Value& value);

MqttTransport ReadTransport(const Value& value);
Version ReadVersion(const Value& value);
// Of a list of versions. Empty if it has both.
std::optional<Version> ReadOnlyVersion(const Value& value);
mqtt::BackoffOptions ReadBackoff(const Value& value);
void ReadClientSettings(Table& table, GroupSpec& group);
SubscriptionSpec ReadSubscription(const Value& value, const GroupSpec& group);
// The keys of a series that do not space it out in time.
Publishing ReadMessage(Table& table, const GroupSpec& group);
Publishing ReadSeries(const Value& value, const GroupSpec& group);
// Those that hold for any kind of client, but for the ones that name another.
void ReadClientExpectations(Table& table, Duration duration, ClientExpectations& expect);

// All but `crash`.
FaultOptions ReadFaultOptions(Table& table);

}  // namespace dejanet::scenario

#endif  // DEJANET_SCENARIOS_FILE_READ_PARTS_H_

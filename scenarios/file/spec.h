// A scenario file once it has been read and checked. Running one cannot fail for bad input.

#ifndef DEJANET_SCENARIOS_FILE_SPEC_H_
#define DEJANET_SCENARIOS_FILE_SPEC_H_

#include <array>
#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "dejanet/core/broker/settings.h"
#include "dejanet/harness/registry.h"
#include "dejanet/scenarios/client_settings.h"
#include "dejanet/scenarios/confirm/live_broker.h"
#include "dejanet/scenarios/event_loop/event_loop.h"
#include "dejanet/scenarios/firmware.h"
#include "dejanet/scenarios/guests/broker.h"
#include "dejanet/scenarios/guests/client.h"
#include "dejanet/scenarios/swarm/swarm.h"
#include "dejanet/sim/faults.h"
#include "dejanet/sim/link.h"

namespace dejanet::scenario {

// Nodes are numbered with the brokers first, and then each group's clients.
struct NodeRange {
  uint32_t first = 0;
  uint32_t count = 0;
};

struct BrokerExpectations {
  std::optional<uint64_t> max_refusals;
  std::optional<uint64_t> max_dropped;
};

struct LiveSpec {
  LiveAddress address;
  BrokerPromise promise;
  std::vector<std::string> variables;  // Of the environment, from which its login comes.
  bool has_written_password = false;
};

struct BrokerSpec {
  std::string name;
  mqtt::BrokerSettings settings;
  std::optional<LinkOptions> link;
  BrokerExpectations expect;
  std::optional<guests::BrokerSpec> guest;  // If set, it is somebody else's program.
  std::optional<LiveSpec> live;             // If set, it is running already.
  swarm::BrokerAbilities abilities;         // Outside a search, only the login counts.
};

// For each client of a group.
struct ClientExpectations {
  std::optional<Duration> connected_by;
  std::optional<Duration> reconnected_within;
  std::optional<uint64_t> max_attempts;
  std::optional<uint64_t> max_dropped;
  std::optional<uint64_t> min_received;
  // The numbers among the nodes of clients that must get what it publishes.
  std::optional<uint32_t> in_order_at;
  std::optional<uint32_t> exactly_once_at;

  bool operator==(const ClientExpectations&) const = default;
};

struct SubscriptionSpec {
  std::string filter;
  Qos qos = Qos::kAtMostOnce;
};

struct FirmwareSpec {
  std::shared_ptr<const hw::Image> image;
  FirmwareSettings settings;
  std::string prints;
  std::optional<Duration> prints_every;
  std::optional<uint32_t> exactly_once_at;  // A client's number among the nodes.
};

// Its topics, filters and will are templates: see Expand().
struct GroupSpec {
  std::string name;
  NodeRange nodes;
  bool numbered = false;  // Its nodes are name-1, name-2 and so on.
  ClientSettings settings;
  std::vector<Version> versions = {Version::k5};  // Dealt to its clients in turn.
  Duration start{};
  Duration spread{};
  std::optional<LinkOptions> link;
  std::vector<SubscriptionSpec> subscriptions;
  std::vector<Publishing> publishing;  // Delays count from the client's start.
  ClientExpectations expect;
  std::optional<FirmwareSpec> firmware;     // If set, its nodes are boards.
  std::optional<guests::ClientSpec> guest;  // If set, they are Linux programs.
  NodeKind::Factory registered;  // If set, they are of a registered kind, and not clients.
};

enum class Action : uint8_t {
  kUpdate,
  kStop,
  kStart,
  kPublish,
  kCrash,
  kPowerLoss,
  kPartition,
  kStall,
  kClockStep,
  kWallClockStep,
  kReset,
  kHalfOpen,
  kWatchdogReset,
  kModemOutage,
  kSignal,
  kLinkDrop,
};

// In the order of Action. They are the kinds of their steps too.
inline constexpr std::array<Name, 16> kActionNames = {
    "update",         "stop",         "start",      "publish",         "crash", "power-loss",
    "partition",      "stall",        "clock-step", "wall-clock-step", "reset", "half-open",
    "watchdog-reset", "modem-outage", "signal",     "link-drop",
};

struct StepSpec {
  Duration at{};
  Action action{};
  NodeRange on;
  Duration length{};             // Of a fault, or of a clock's step.
  std::optional<uint32_t> from;  // The other side of a partition; by default every node.
  Faults::Direction direction = Faults::Direction::kBoth;
  mqtt::BrokerSettings settings;  // All of them, as they are after an update.
  Publishing publishing;
  int signal = 0;
};

struct Spec {
  std::vector<std::string> waived;
  std::vector<BrokerSpec> brokers;
  std::vector<std::vector<std::string>> joined_brokers;  // See MqttJudge::JoinBrokers().
  // A general search takes the place of all below. The two above are already a part of it.
  std::optional<swarm::Options> swarm;
  std::optional<guests::ClientSpec> swarm_client;  // The same, if that is a guest.
  std::optional<event_loop::Options> event_loop;

  Duration duration = std::chrono::minutes(1);
  std::optional<WallTime> date;
  LinkOptions link;
  std::vector<GroupSpec> groups;
  FaultOptions faults;  // Without `crash`, whose nodes do not exist yet.
  Duration faults_start{};
  std::vector<NodeRange> crash;
  std::vector<NodeRange> bystanders;
  std::vector<StepSpec> steps;  // In order of time.
};

// Null if it has none.
const LiveSpec* LiveBrokerOf(const Spec& spec);

BrokerAdapter AdapterOf(const BrokerSpec& broker);
// For a group of MQTT clients. `number` counts from 1 within it.
ClientAdapter AdapterOf(const GroupSpec& group, uint32_t number);
bool Allows(const Capabilities& capabilities, Action action);

// The group that a client belongs to.
const GroupSpec& GroupOf(const Spec& spec, uint32_t node);
// `number` counts from 1 within the group.
std::string NodeName(const GroupSpec& group, uint32_t number);
// Fills in {name} and {number}.
std::string Expand(const std::string& text, const GroupSpec& group, uint32_t number);
// How many messages of the series are due within `time` of its start.
uint64_t CountWithin(const Publishing& series, Duration time);

}  // namespace dejanet::scenario

#endif  // DEJANET_SCENARIOS_FILE_SPEC_H_

#include "dejanet/scenarios/reproducer/real_program.h"

#include <algorithm>
#include <map>
#include <utility>

#include "dejanet/core/base/check.h"
#include "dejanet/scenarios/guests/fields.h"

namespace dejanet::reproducer {
namespace {

constexpr char kPortField[] = "@PORT@";

absl::Status Wrapping() { return absl::FailedPreconditionError("its run uses TLS or WebSocket"); }

// The script's user has an environment of their own, so only the scenario's part of it is kept.
guest::Program InAnyFolder(const guest::Program& program) {
  guest::Program moved = guest::MovedTo(program, "@FOLDER@");
  std::erase_if(moved.environment,
                [&](const auto& entry) { return !program.environment.contains(entry.first); });
  return moved;
}

swarm::Setup SetupOf(swarm::Options search, const Recording& record) {
  swarm::Script script;
  search.script = &script;
  ReplaySource source(record);
  RunOnce([&](Sim& sim) { swarm::Run(sim, search); }, source);
  return std::move(script.setup);
}

absl::StatusOr<RealProgram> BrokerOf(const guests::BrokerSpec& guest, const std::string& name,
                                     mqtt::BrokerSettings settings) {
  const mqtt::ListenerSettings listener = mqtt::ListenersOf(settings).front();
  if (TransportOf(listener) != MqttTransport::kTcp) return Wrapping();
  // Settings take a number for the port, so use one that occurs nowhere else, and then replace it.
  const auto on = [&](uint16_t port) {
    settings.listeners = {listener};
    settings.listeners.front().port = port;
    settings.listeners.front().host = mqtt::kLoopback;
    return guests::Fill(guests::ProgramFor(guest, settings, name),
                        {{"{address}", mqtt::kLoopback}});
  };
  uint16_t port = UINT16_MAX;
  while (guests::Mentions(on(1), std::to_string(port))) --port;
  return RealProgram{true,
                     InAnyFolder(guests::Fill(on(port), {{std::to_string(port), kPortField}})),
                     listener.port, guest.promise.slack};
}

absl::StatusOr<RealProgram> ClientOf(const guests::ClientSpec& guest,
                                     std::map<std::string, std::string> fields,
                                     const Dialogue& dialogue) {
  for (const Connection& connection : dialogue.connections) {
    if (connection.written.starts_with("\x16\x03") || connection.written.starts_with("GET "))
      return Wrapping();
  }
  const auto mentions = [&](const char* field) { return guests::Mentions(guest.program, field); };
  // It would connect to whichever real host it has in mind.
  if (std::ranges::count(dialogue.turns, Turn::Kind::kIsTold, &Turn::kind) == 0 &&
      !((mentions("{host}") || mentions("{address}")) && mentions("{port}"))) {
    return absl::FailedPreconditionError(
        "the client takes no commands, and cannot be told where to connect; put {host} and {port} "
        "in its command");
  }
  fields["{host}"] = fields["{address}"] = mqtt::kLoopback;
  fields["{port}"] = kPortField;
  return RealProgram{false, InAnyFolder(guests::Fill(guest.program, fields)), kMqttPort,
                     guest.promise.slack};
}

}  // namespace

absl::StatusOr<RealProgram> RealProgramOf(const scenario::Spec& spec, const Recording& record,
                                          const Dialogue& dialogue) {
  const std::string& name = dialogue.finding.subject;
  if (spec.swarm && spec.swarm_client && name == spec.swarm->client_name)
    return ClientOf(*spec.swarm_client, {{"{name}", name}}, dialogue);
  for (const scenario::BrokerSpec& broker : spec.brokers) {
    if (broker.name != name || !broker.guest) continue;
    if (!spec.swarm) return BrokerOf(*broker.guest, name, broker.settings);
    const swarm::Setup setup = SetupOf(*spec.swarm, record);
    if (setup.transport != MqttTransport::kTcp) return Wrapping();
    mqtt::BrokerSettings settings;
    DEJANET_CHECK(Apply(setup.broker_settings, settings).ok());  // The run has done the same.
    return BrokerOf(*broker.guest, name, settings);
  }
  for (const scenario::GroupSpec& group : spec.groups) {
    for (uint32_t number = 1; group.guest && number <= group.nodes.count; ++number) {
      if (NodeName(group, number) != name) continue;
      return ClientOf(*group.guest,
                      {{"{name}", name},
                       {"{number}", std::to_string(number)},
                       {"{username}", Expand(group.settings.username.value_or(""), group, number)},
                       {"{password}", Expand(group.settings.password.value_or(""), group, number)}},
                      dialogue);
    }
  }
  return absl::FailedPreconditionError("it blames " + name + ", which has no `command` to start");
}

}  // namespace dejanet::reproducer

#include "dejanet/cli/guest_commands.h"

#include <algorithm>

#include "dejanet/scenarios/file/spec.h"
#include "dejanet/scenarios/guests/fields.h"
#include "dejanet/sim/guest/executable.h"

namespace dejanet::cli {
namespace {

GuestCommand CommandOf(const guest::Program& program, const std::string& name,
                       const std::string& host = "") {
  GuestCommand command{program};
  std::string& path = command.program.command.front();
  path = guest::FindExecutable(path).value_or(path);
  if (guests::Mentions(program, "{name}")) command.fields.push_back("{name} is " + name);
  if (guests::Mentions(program, "{host}")) command.fields.push_back("{host} is " + host);
  return command;
}

// Settings count, since some of them are paths that the broker writes to.
GuestCommand CommandOf(const scenario::BrokerSpec& broker) {
  GuestCommand command = CommandOf(broker.guest->program, broker.name);
  if (!guests::TakesSettings(*broker.guest)) return command;
  const std::vector<mqtt::Option> defaults = mqtt::ToOptions({.listeners = {{}}});
  for (const mqtt::Option& option : mqtt::ToOptions(broker.settings)) {
    const auto usual = std::ranges::find(defaults, option.name, &mqtt::Option::name);
    if (usual != defaults.end() && usual->value == option.value) continue;
    command.fields.push_back("{mosquitto.conf} has " + option.name + " " + option.value);
  }
  return command;
}

}  // namespace

std::vector<GuestCommand> GuestCommandsOf(const LoadedScenario& scenario) {
  const scenario::Spec& spec = *scenario.spec;
  std::vector<GuestCommand> commands;
  // The swarm draws the settings itself. Only the scenario's text still has the broker's name.
  if (spec.swarm_broker) {
    commands.push_back(
        CommandOf(spec.swarm_broker->program, "as in " + scenario.files.at(scenario.name)));
  }
  if (spec.swarm_client) {
    commands.push_back(
        CommandOf(spec.swarm_client->program, spec.swarm->client_name, spec.swarm->broker_name));
  }
  for (const scenario::BrokerSpec& broker : spec.brokers) {
    if (broker.guest) commands.push_back(CommandOf(broker));
  }
  for (const scenario::GroupSpec& group : spec.groups) {
    if (group.guest)
      commands.push_back(CommandOf(group.guest->program, group.name, group.settings.host));
  }
  return commands;
}

}  // namespace dejanet::cli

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

// It starts nothing, but a file must not choose whom this machine talks to, or with what secrets.
GuestCommand CommandOf(const scenario::LiveSpec& live) {
  GuestCommand command{{{"connect-to", live.address.host, std::to_string(live.address.port)}}};
  for (const std::string& name : live.variables) {
    if (name != "DEJANET_PASSWORD") command.fields.push_back("the login has $" + name);
  }
  return command;
}

}  // namespace

std::vector<GuestCommand> GuestCommandsOf(const LoadedScenario& scenario) {
  const scenario::Spec& spec = *scenario.spec;
  std::vector<GuestCommand> commands;
  if (spec.swarm_client) {
    commands.push_back(
        CommandOf(spec.swarm_client->program, spec.swarm->client_name, spec.swarm->broker_name));
  }
  for (const scenario::BrokerSpec& broker : spec.brokers) {
    if (broker.live) commands.push_back(CommandOf(*broker.live));
    if (!broker.guest) continue;
    // The swarm draws the settings itself.
    commands.push_back(
        spec.swarm ? CommandOf(broker.guest->program, "as in " + scenario.files.at(scenario.name))
                   : CommandOf(broker));
  }
  for (const scenario::GroupSpec& group : spec.groups) {
    if (group.guest)
      commands.push_back(CommandOf(group.guest->program, group.name, group.settings.host));
  }
  return commands;
}

}  // namespace dejanet::cli

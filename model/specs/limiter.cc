// Clients that connect and publish against one of the broker's limiters, while time passes and the
// limiter's options are updated.

#include <array>
#include <chrono>
#include <cstdint>
#include <string>
#include <vector>

#include "dejanet/model/specs/mqtt_world.h"
#include "dejanet/model/specs/spec.h"

namespace dejanet::specs {
namespace {

using std::chrono::milliseconds;
using std::chrono::seconds;
using Client = MqttWorld::Client;

enum class Scope : uint8_t { kListenerConnections, kZoneConnections, kZoneMessages, kOwnMessages };
constexpr std::array kScopeNames = {"the listener's max_conn", "the zone's max_conn",
                                    "the zone's messages", "each connection's messages"};

struct Choice {
  const char* name;
  LimiterOptions options;
};
constexpr std::array kChoices = {
    Choice{"unlimited", {}},
    Choice{"1/s", {.rate = {1, seconds(1)}}},
    Choice{"1/s with a burst of 1/2s", {.rate = {1, seconds(1)}, .burst = {1, seconds(2)}}},
    Choice{"1/s with a burst of 2/2s", {.rate = {1, seconds(1)}, .burst = {2, seconds(2)}}},
};

mqtt::BrokerSettings SettingsWith(Scope scope, const LimiterOptions& options) {
  mqtt::BrokerSettings settings{.listeners = {{}}};
  if (options.unlimited()) return settings;
  if (scope == Scope::kListenerConnections) settings.listeners[0].max_conn = options;
  if (scope == Scope::kOwnMessages) settings.listeners[0].messages = options;
  if (scope == Scope::kZoneConnections) settings.zones = {{.max_conn = options}};
  if (scope == Scope::kZoneMessages) settings.zones = {{.messages = options}};
  return settings;
}

std::vector<mqtt::BrokerSettings> AllSettings() {
  std::vector<mqtt::BrokerSettings> all;
  for (size_t scope = 0; scope < kScopeNames.size(); ++scope) {
    for (const Choice& choice : kChoices)
      all.push_back(SettingsWith(static_cast<Scope>(scope), choice.options));
  }
  return all;
}

size_t IndexOfSettings(Scope scope, size_t choice) {
  return static_cast<size_t>(scope) * kChoices.size() + choice;
}

struct Limiter {
  // MQTT 5 is told no, and 3.1.1 has to wait.
  static constexpr Client kNew = 0;
  static constexpr Client kOld = 1;

  struct State final : MqttWorld {
    State(explore::PartStore& parts, Scope limited, size_t options)
        : MqttWorld(parts, AllSettings(), IndexOfSettings(limited, options)),
          scope(limited),
          choice(options) {}
    void Encode(explore::Encoder& out) const {
      MqttWorld::Encode(out);
      out.Add(scope, choice, requests, updates, waits);
    }
    bool limits_connections() const { return scope <= Scope::kZoneConnections; }

    Scope scope;
    size_t choice;
    int requests = 0;
    int updates = 0;
    int waits = 0;
  };

  std::vector<State> Initial(explore::PartStore& parts) const {
    std::vector<State> states;
    for (size_t scope = 0; scope < kScopeNames.size(); ++scope) {
      for (size_t choice = 0; choice < kChoices.size(); ++choice) {
        State& state = states.emplace_back(parts, static_cast<Scope>(scope), choice);
        mqtt::ClientOptions old = MqttWorld::Timeless("old");
        old.version = mqtt::Version::k311;
        state.AddClient("MQTT 5 client", MqttWorld::Timeless("new"));
        state.AddClient("MQTT 3.1.1 client", old);
        if (state.limits_connections()) continue;
        for (const Client client : {kNew, kOld}) {
          state.Start(client);
          state.Calm(client);
        }
      }
    }
    return states;
  }

  void Next(const State& state, explore::Steps<State>& steps) const {
    MqttWorld::AddBrokerReads(state, steps);
    for (const Client client : {kNew, kOld}) MqttWorld::AddClientRead(state, client, steps);
    // Only the order of the broker's own events matters to a limiter.
    if (!state.quiet()) return;
    if (state.requests < requests) AddRequests(state, steps);
    if (state.NextDeadline() != kNever) steps.Add("the pause ends").PassTime(state.NextDeadline());
    for (const int wait : {500, 2000}) {
      if (state.waits == waits || state.now() + milliseconds(wait) >= state.NextDeadline())
        continue;
      State& next = steps.AddOptional("{} ms pass", wait);
      ++next.waits;
      next.PassTime(state.now() + milliseconds(wait));
    }
    for (size_t choice = 0; choice < kChoices.size() && state.updates < updates; ++choice) {
      State& next = steps.AddOptional("the limit is set to {}", kChoices[choice].name);
      ++next.updates;
      next.choice = choice;
      next.Update(IndexOfSettings(state.scope, choice));
    }
  }

  static void AddRequests(const State& state, explore::Steps<State>& steps) {
    if (!state.limits_connections()) {
      for (const Client client : {kNew, kOld}) {
        State& next = steps.AddOptional("{} publishes", state.name(client));
        next.Publish(client, "t", std::to_string(next.requests++), mqtt::Qos::kAtLeastOnce);
      }
    } else if (!state.accepting_paused()) {
      State& next = steps.AddOptional("a client connects and leaves");
      ++next.requests;
      next.Start(kNew);
      next.Calm(kNew);
      next.Stop(kNew);
    }
  }

  void Require(explore::Properties<State>& properties) const {
    RequireNoBreach(properties);
    properties.AtRest("every-pause-ends", [](const State& state) {
      return !state.accepting_paused() && !state.IsReadingPaused() &&
             state.machine(kNew).unfinished() + state.machine(kOld).unfinished() == 0;
    });
    properties.Reachable("reading-paused", &State::IsReadingPaused);
    properties.Reachable("accepting-paused", &State::accepting_paused);
  }

  void Describe(const State& state, explore::Facts& facts) const {
    facts.Add(kScopeNames[static_cast<size_t>(state.scope)], kChoices[state.choice].name);
    state.Describe(facts);
  }

  int requests;
  int updates;
  int waits;
};

}  // namespace

Spec LimiterSpec() {
  return {"limiter",
          "Connection and message limits, shared and exclusive, with bursts and updates.",
          {{"requests", 4, 2, 10, "connections or messages"},
           {"updates", 1, 0, 9, "updates of the limiter's options"},
           {"waits", 1, 0, 9, "idle times of 0.5 s or 2 s"}},
          [](const Values& values) {
            return Erase(Limiter{values.at("requests"), values.at("updates"), values.at("waits")});
          }};
}

}  // namespace dejanet::specs

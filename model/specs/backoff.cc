// One client whose attempts fail at each stage, under every mix of backoff settings.

#include <chrono>
#include <cstdint>
#include <string>
#include <vector>

#include "dejanet/model/specs/mqtt_world.h"
#include "dejanet/model/specs/spec.h"

namespace dejanet::specs {
namespace {

using std::chrono::seconds;
using Phase = MqttWorld::Phase;

constexpr MqttWorld::Client kClient = 0;
constexpr uint8_t kPingresp = 0xD0;

struct Backoff {
  struct State final : MqttWorld {
    State(explore::PartStore& parts, const mqtt::ClientOptions& options)
        : MqttWorld(parts, {mqtt::BrokerSettings()}), curve(options.backoff) {
      Start(AddClient("client", options));
    }
    void Encode(explore::Encoder& out) const {
      MqttWorld::Encode(out);
      out.Add(failures);
    }
    Duration wait() const {
      return machine(kClient).phase() == Phase::kWaiting ? WaitOf(kClient) : Duration();
    }

    mqtt::BackoffOptions curve;
    int failures = 0;
  };

  std::vector<State> Initial(explore::PartStore& parts) const {
    std::vector<State> states;
    for (const uint32_t base : {0, 2, 5}) {
      for (const uint32_t max : {0, 3, 30}) {
        for (const int flags : {0, 1, 2, 3}) {
          states.emplace_back(
              parts,
              mqtt::ClientOptions{.client_id = "client",
                                  .keepalive = seconds(base == 2 ? 0 : keepalive),
                                  .backoff = {base, max, (flags & 1) != 0, (flags & 2) != 0}});
        }
      }
    }
    return states;
  }

  void Next(const State& state, explore::Steps<State>& steps) const {
    MqttWorld::AddClientRead(state, kClient, steps);
    if (state.MayConnect(kClient)) steps.Add("client connects").Connect(kClient);
    if (state.quiet() && state.NextDeadline() != kNever)
      steps.Add("time passes").PassTime(state.NextDeadline());
    if (state.failures < failures) {
      AddFailures(state, 0, steps);
      if (state.curve.jitter) AddFailures(state, UINT32_MAX, steps);
    }
    for (State& next : steps.added()) {
      next.entropy = 0;
      next.Serve();
    }
  }

  static void AddFailures(const State& state, uint32_t entropy, explore::Steps<State>& steps) {
    const auto fail = [&](const char* how) -> State& {
      State& next = steps.AddOptional("{}{}", how, entropy == 0 ? "" : ", with the most jitter");
      ++next.failures;
      next.entropy = entropy;
      return next;
    };
    const Phase phase = state.machine(kClient).phase();
    if (state.IsLinked(kClient)) fail("the connection breaks").Cut(kClient);
    if (phase == Phase::kAwaitingConnack) {
      fail("the broker says that it is unavailable")
          .CutAfter(kClient, mqtt::Connack{.reason = mqtt::Reason::kServerUnavailable});
    }
    if (phase != Phase::kWaiting || !state.quiet()) return;
    fail("the attempt is refused").FailToConnect(kClient);
    if (entropy != 0) return;
    State& next = fail("the client is stopped and started");
    next.Stop(kClient);
    next.Start(kClient);
  }

  void Require(explore::Properties<State>& properties) const {
    RequireNoBreach(properties);
    const auto connected = [](const State& state) { return state.machine(kClient).connected(); };
    properties.LeadsTo("reconnects", std::not_fn(connected), connected);
    properties.Always("waits-only-after-a-failure", [](const State& state) {
      return state.failures > 0 || state.wait() <= Duration();
    });
    properties.Reachable("pings", [](const State& state) { return state.Carries(kPingresp); });
    if (failures < 3) return;
    properties.Reachable("capped", [](const State& state) {
      return state.curve.max_seconds == 30 && state.wait() == seconds(30);
    });
  }

  void Describe(const State& state, explore::Facts& facts) const {
    facts.Add("base", state.curve.base_seconds);
    facts.Add("max", state.curve.max_seconds);
    facts.Add("quadratic", state.curve.quadratic);
    facts.Add("jitter", state.curve.jitter);
    state.Describe(facts);
  }

  int failures;
  int keepalive;
};

}  // namespace

Spec BackoffSpec() {
  return {"backoff",
          "Reconnecting after failures at each stage, on 36 backoff curves.",
          {{"failures", 4, 0, 100, "failed attempts, broken connections and restarts in all"},
           {"keepalive", 10, 1, 3600, "in seconds; a third of the curves go without"}},
          [](const Values& values) {
            return Erase(Backoff{values.at("failures"), values.at("keepalive")});
          }};
}

}  // namespace dejanet::specs

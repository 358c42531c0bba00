// The values that both a setup and a step are made of, favouring the tiny and the boundary.

#ifndef DEJANET_SCENARIOS_SWARM_DRAW_PARTS_H_
#define DEJANET_SCENARIOS_SWARM_DRAW_PARTS_H_

#include <cstdint>
#include <string>

#include "dejanet/scenarios/swarm/dice.h"
#include "dejanet/scenarios/swarm/features.h"
#include "dejanet/scenarios/swarm/steps.h"

namespace dejanet::swarm {

class Parts : public Dice {
 public:
  Parts(Choices& choices, Name owner, Features features)
      : Dice(choices, owner), features_(features) {}

  bool Has(Feature feature) const { return features_.Has(feature); }
  // No chance without the feature.
  Chance With(Feature feature, Chance chance) const { return Has(feature) ? chance : Chance{}; }

  Message DrawMessage(std::string stamp) const;
  std::string DrawFilter() const;
  Subscribe DrawSubscribe() const;
  // `stamp` tells its will from all others.
  ConnectOptions DrawOptions(const ClientSetup& client, const std::string& stamp) const;
  Habits DrawHabits() const;
  Greeting DrawGreeting() const;
  uint32_t DrawLimiter() const;
  Update DrawSettings(uint32_t favourite_limiter) const;
  Update DrawUpdate(uint32_t favourite_limiter) const;

 private:
  Qos DrawQos() const;
  Limits DrawLimits() const;
  void DrawSession(ConnectOptions& options) const;
  void DrawWill(const std::string& stamp, ConnectOptions& options) const;
  ConnectOptions ForForeignClient(const ClientSetup& client, ConnectOptions options) const;
  void DrawRealOptions(ConnectOptions& options) const;
  void DrawRates(std::string_view limiter, Update& update) const;

  Features features_;
};

}  // namespace dejanet::swarm

#endif  // DEJANET_SCENARIOS_SWARM_DRAW_PARTS_H_

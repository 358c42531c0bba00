// What a model's Require() fills in. Each property has a short name and a test of one state.
//
//   properties.Always("one-leader", [](const State& s) { return s.leaders <= 1; });
//   properties.Reachable("elected", [](const State& s) { return s.leaders == 1; });

#ifndef DEJANET_MODEL_EXPLORE_PROPERTIES_H_
#define DEJANET_MODEL_EXPLORE_PROPERTIES_H_

#include <cstdint>
#include <functional>
#include <string>
#include <utility>
#include <vector>

namespace dejanet::explore {

enum class PropertyKind : uint8_t { kAlways, kReachable, kAtRest, kEventually, kLeadsTo };

struct Breach {
  std::string rule;
  std::string detail;
};

template <class State>
class Properties {
 public:
  using Test = std::function<bool(const State&)>;
  // For a state that failed the test: which rule it broke, and how.
  using Explain = std::function<Breach(const State&)>;

  struct Property {
    PropertyKind kind;
    std::string name;
    Test holds;
    Test trigger;
    Explain explain;
  };

  // It holds in every state.
  void Always(std::string name, Test holds, Explain explain = {}) {
    all_.push_back(
        {PropertyKind::kAlways, std::move(name), std::move(holds), {}, std::move(explain)});
  }
  // It holds in some state. This shows that the other properties are not passed vacuously.
  void Reachable(std::string name, Test holds) {
    all_.push_back({PropertyKind::kReachable, std::move(name), std::move(holds)});
  }
  // It holds wherever nothing more has to happen. A state at rest that fails it is a deadlock.
  void AtRest(std::string name, Test holds, Explain explain = {}) {
    all_.push_back(
        {PropertyKind::kAtRest, std::move(name), std::move(holds), {}, std::move(explain)});
  }
  // Every fair run comes to a state where it holds.
  void Eventually(std::string name, Test holds) {
    all_.push_back({PropertyKind::kEventually, std::move(name), std::move(holds)});
  }
  // In every fair run, whenever `trigger` holds, `goal` holds then or later.
  void LeadsTo(std::string name, Test trigger, Test goal) {
    all_.push_back({PropertyKind::kLeadsTo, std::move(name), std::move(goal), std::move(trigger)});
  }

  const std::vector<Property>& all() const { return all_; }

 private:
  std::vector<Property> all_;
};

}  // namespace dejanet::explore

#endif  // DEJANET_MODEL_EXPLORE_PROPERTIES_H_

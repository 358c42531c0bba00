// One run through a model, a step at a time: how counterexamples are written down and replayed.

#ifndef DEJANET_MODEL_EXPLORE_WALK_H_
#define DEJANET_MODEL_EXPLORE_WALK_H_

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "dejanet/model/explore/any_model.h"
#include "dejanet/model/explore/part.h"
#include "dejanet/model/explore/result.h"

namespace dejanet::explore {

// Tells a step from the `earlier` ones of its state that have the same name.
std::string NumberedName(const std::string& name, size_t earlier);

class Walk {
 public:
  // Hears of each state before the model is asked for its steps.
  using Observer = std::function<void(const Path&)>;

  // Throws std::invalid_argument if the model has no such initial state.
  Walk(const AnyModel& model, uint64_t initial_state, bool partial_order = false,
       Observer observer = {});

  const std::vector<std::string>& possible_steps() const { return possible_steps_; }
  void Take(size_t step);
  // False if no such step is possible.
  bool Take(const std::string& name);
  void StartLoop() { path_.loop_start = path_.steps.size(); }

  const Path& path() const { return path_; }
  // What the present state breaks, or else the loop that has just been closed.
  std::optional<Counterexample> Violation() const;

 private:
  struct Visit {
    uint64_t fingerprint;
    Expansion::Parent judged;
    std::vector<std::string> fair_steps;
    std::string taken;
  };

  void Enter(uint32_t successor, std::vector<Change>& changes);
  bool ClosedAFairLoop() const;
  PropertySet NeverMet() const;

  const AnyModel* model_;
  Observer observer_;
  std::unique_ptr<PartStore> parts_;
  Request request_;
  std::unique_ptr<StateList> state_;
  Expansion expansion_;
  Facts facts_;
  std::vector<std::string> possible_steps_;
  std::vector<Visit> visits_;
  Path path_;
};

struct Replayed {
  Path path;  // As far as it could be followed.
  std::optional<Counterexample> violation;
  std::optional<std::string> impossible_step;  // The model has changed, and no longer offers it.
};

Replayed Replay(const AnyModel& model, uint64_t initial_state,
                const std::vector<std::string>& steps, std::optional<uint64_t> loop_start,
                const Walk::Observer& observer = {});

}  // namespace dejanet::explore

#endif  // DEJANET_MODEL_EXPLORE_WALK_H_

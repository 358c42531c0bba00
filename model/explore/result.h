// How to search, and what a search found. All of it is plain data.

#ifndef DEJANET_MODEL_EXPLORE_RESULT_H_
#define DEJANET_MODEL_EXPLORE_RESULT_H_

#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "dejanet/model/explore/properties.h"

namespace dejanet::explore {

struct Progress {
  uint64_t states = 0;       // Examined.
  uint64_t transitions = 0;  // Steps out of those.
  uint64_t depth = 0;        // The most steps that it took to come to one.
  uint64_t waiting = 0;      // Found, and not yet examined.
};

struct Options {
  int jobs = 0;  // Threads; one for each core by default. Nothing in the result depends on it.
  // On one thread. It keeps fewer states waiting, but its counterexamples may be long.
  bool depth_first = false;
  bool exact = false;         // Remembers whole encodings in place of 64-bit fingerprints.
  bool symmetry = false;      // Counts states with the same Representative() as one.
  bool partial_order = true;  // Lets a model that knows how leave out redundant interleavings.

  uint64_t max_depth = UINT64_MAX;
  std::chrono::nanoseconds max_time = std::chrono::nanoseconds::max();
  uint64_t max_memory = 0;  // Resident bytes of the process; half of the machine's by default.
  // Called often, on the caller's thread. False stops the search.
  std::function<bool(const Progress&)> proceed;

  // Runs every change of a part or an actor anew, and throws std::logic_error if two that encode
  // alike behave differently. It is slow, and takes much memory.
  bool audit = false;
};

// A fact that is absent has an empty value.
struct Change {
  std::string fact;
  std::string before;
  std::string after;

  bool operator==(const Change&) const = default;
};

struct Step {
  std::string name;  // The second step of a state with the same name ends in " #2", and so on.
  std::vector<Change> changes;

  bool operator==(const Step&) const = default;
};

struct Path {
  uint64_t initial_state = 0;
  std::vector<Change> initial_facts;
  std::vector<Step> steps;
  // For a lasso: the steps from this index on repeat for ever. If there are none, the run rests.
  std::optional<uint64_t> loop_start;

  bool operator==(const Path&) const = default;
};

struct Counterexample {
  PropertyKind kind = PropertyKind::kAlways;
  std::string rule;
  std::string detail;
  Path path;  // Empty for kReachable, where the fault is that there is none.

  bool operator==(const Counterexample&) const = default;
};

enum class Limit : uint8_t { kNone, kDepth, kTime, kMemory, kInterrupted };

struct Result : Progress {
  bool passed() const { return complete && !violation; }

  bool complete = false;  // Every state was examined, and every property judged.
  Limit limit = Limit::kNone;
  std::optional<Counterexample> violation;
  std::vector<std::string> reached;  // The Reachable() properties that held somewhere.
  double miss_chance = 0;            // That two states shared a fingerprint, which hides one.
  double seconds = 0;
};

}  // namespace dejanet::explore

#endif  // DEJANET_MODEL_EXPLORE_RESULT_H_

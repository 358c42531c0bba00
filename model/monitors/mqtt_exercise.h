// Which of the standards' statements a sweep has exercised, by the occasions that its runs came to.

#ifndef DEJANET_MODEL_MONITORS_MQTT_EXERCISE_H_
#define DEJANET_MODEL_MONITORS_MQTT_EXERCISE_H_

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "dejanet/model/monitors/mqtt/occasions.h"

namespace dejanet {

struct StatementExercise {
  enum class Status : uint8_t {
    kExercised,  // A run came to its situation, and its rule was there to judge.
    kUnknown,    // Its rule judges it, but does not tell its situation from others.
    kUnreached,
    kUnjudged,  // No rule judges it.
  };

  std::string id;
  std::string_view rule;
  Status status = Status::kUnjudged;
};

// Of each statement that binds such a party, in the standard's order. `keys` are in ascending
// order, and include those of Occasions::Keys(). Empty if no such party had a handshake.
std::vector<StatementExercise> ExerciseOf(PartyKind kind, std::span<const uint64_t> keys);

}  // namespace dejanet

#endif  // DEJANET_MODEL_MONITORS_MQTT_EXERCISE_H_

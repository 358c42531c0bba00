// The part of an actor model that does not depend on its types: who is linked to whom, what may
// happen next, and which of it a partial-order reduction may leave out.

#ifndef DEJANET_MODEL_EXPLORE_ACTOR_NETWORK_H_
#define DEJANET_MODEL_EXPLORE_ACTOR_NETWORK_H_

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "absl/functional/function_ref.h"
#include "dejanet/model/explore/actor.h"
#include "dejanet/model/explore/encoder.h"

namespace dejanet::explore {

// The states of a small model then need no allocation.
template <class T>
using PerActor = absl::InlinedVector<T, 4>;
template <class T>
using PerChannel = absl::InlinedVector<T, 8>;
template <class T>
using PerMove = absl::InlinedVector<T, 16>;

// A link is an ordered channel each way.
struct LinkOptions {
  uint8_t losses = 0;       // How many single messages each direction may lose.
  uint8_t disconnects = 0;  // How often it may break.
  // Unless it is zero, both ends' timers wait while this many messages are under way. A protocol
  // that resends on a timer needs it, to have a finite number of states.
  uint8_t backlog = 0;
};

// All of a state except the actors and the messages' contents.
struct NetworkState {
  struct Host {
    uint32_t timers = 0;
    uint32_t crashes = 0;
  };
  struct Channel {
    uint32_t length = 0;
    uint16_t losses = 0;
    uint16_t disconnects = 0;  // Kept in the first of a link's two channels.
  };

  void Encode(Encoder& out) const { out.Add(hosts, channels); }

  PerActor<Host> hosts;
  PerChannel<Channel> channels;
};

struct Move {
  enum class Kind : uint8_t { kReceive, kFire, kLose, kDisconnect, kCrash };

  bool fair() const { return kind <= Kind::kFire; }

  Kind kind;
  ActorId actor;  // For a channel, its receiver.
  size_t index;   // The channel or the timer.
};

class ActorNetwork {
 public:
  // A link's two channels have the numbers 2n and 2n + 1.
  struct Channel {
    ActorId from;
    ActorId to;
    uint8_t backlog;
    std::string name;
  };

  ActorId AddActor(std::string name, uint8_t crashes);
  void AddLink(ActorId a, ActorId b, const LinkOptions& options);

  const NetworkState& initial() const { return initial_; }
  const std::string& name(ActorId actor) const { return names_.at(actor); }
  const std::vector<Channel>& channels() const { return channels_; }
  size_t ChannelOf(ActorId from, ActorId to) const;

  PerMove<Move> Moves(const NetworkState& state) const;
  std::string NameOf(const Move& move) const;

  // The indexes of enough moves to come to every state at rest, and to every state of each single
  // actor. `after` gives the state that a move leads to.
  PerMove<size_t> Reduce(const NetworkState& state, const PerMove<Move>& moves,
                         absl::FunctionRef<const NetworkState&(size_t)> after) const;

 private:
  using ActorSet = uint64_t;
  using Work = absl::InlinedVector<uint32_t, 8>;

  bool IsBackedUp(const NetworkState& state, size_t channel) const;
  ActorSet GroupOf(const NetworkState& state, ActorId actor) const;
  Work WorkLeft(const NetworkState& state) const;

  std::vector<std::string> names_;
  std::vector<Channel> channels_;
  NetworkState initial_;
};

}  // namespace dejanet::explore

#endif  // DEJANET_MODEL_EXPLORE_ACTOR_NETWORK_H_

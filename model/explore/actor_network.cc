#include "dejanet/model/explore/actor_network.h"

#include <algorithm>
#include <bit>
#include <limits>
#include <numeric>
#include <stdexcept>
#include <utility>

#include "dejanet/model/explore/steps.h"

namespace dejanet::explore {

ActorId ActorNetwork::AddActor(std::string name, uint8_t crashes) {
  if (names_.size() == std::numeric_limits<ActorSet>::digits)
    throw std::invalid_argument("a model may have 64 actors at most");
  if (std::ranges::count(names_, name) > 0)
    throw std::invalid_argument("two actors are named " + name);
  names_.push_back(std::move(name));
  initial_.hosts.push_back({.crashes = crashes});
  return names_.size() - 1;
}

void ActorNetwork::AddLink(ActorId a, ActorId b, const LinkOptions& options) {
  const auto is_same = [&](const Channel& other) { return other.from == a && other.to == b; };
  if (a == b || std::max(a, b) >= names_.size() || std::ranges::any_of(channels_, is_same))
    throw std::invalid_argument("a link joins two different actors that have no link yet");
  channels_.push_back({a, b, options.backlog, name(a) + " to " + name(b)});
  channels_.push_back({b, a, options.backlog, name(b) + " to " + name(a)});
  initial_.channels.push_back({.losses = options.losses, .disconnects = options.disconnects});
  initial_.channels.push_back({.losses = options.losses});
}

size_t ActorNetwork::ChannelOf(ActorId from, ActorId to) const {
  for (size_t i = 0; i < channels_.size(); ++i) {
    if (channels_[i].from == from && channels_[i].to == to) return i;
  }
  throw std::invalid_argument(Fill("{} has no link to actor {}", {name(from), Text(to)}));
}

bool ActorNetwork::IsBackedUp(const NetworkState& state, size_t channel) const {
  const uint32_t under_way = state.channels[channel].length + state.channels[channel ^ 1].length;
  return channels_[channel].backlog != 0 && under_way >= channels_[channel].backlog;
}

PerMove<Move> ActorNetwork::Moves(const NetworkState& state) const {
  PerMove<Move> moves;
  ActorSet backed_up = 0;
  for (size_t i = 0; i < channels_.size(); ++i) {
    const auto [length, losses, disconnects] = state.channels[i];
    if (length > 0) moves.push_back({Move::Kind::kReceive, channels_[i].to, i});
    if (length > 0 && losses > 0) moves.push_back({Move::Kind::kLose, channels_[i].to, i});
    if (disconnects > 0) moves.push_back({Move::Kind::kDisconnect, channels_[i].to, i});
    backed_up |= ActorSet{IsBackedUp(state, i)} << channels_[i].from;
  }
  for (ActorId actor = 0; actor < names_.size(); ++actor) {
    uint32_t timers = (backed_up >> actor & 1) != 0 ? 0 : state.hosts[actor].timers;
    for (; timers != 0; timers &= timers - 1)
      moves.push_back({Move::Kind::kFire, actor, static_cast<size_t>(std::countr_zero(timers))});
    if (state.hosts[actor].crashes > 0) moves.push_back({Move::Kind::kCrash, actor, 0});
  }
  return moves;
}

std::string ActorNetwork::NameOf(const Move& move) const {
  const std::string& actor = name(move.actor);
  if (move.kind == Move::Kind::kFire)
    return Fill("timer {} of {} fires", {Text(move.index), actor});
  if (move.kind == Move::Kind::kCrash) return actor + " crashes";
  return Fill(move.kind == Move::Kind::kReceive ? "{} receives from {}"
              : move.kind == Move::Kind::kLose  ? "a message to {} from {} is lost"
                                                : "{} and {} are disconnected",
              {actor, name(channels_[move.index].from)});
}

// The fewest actors, with this one, whose moves nobody else can add to, disable or fail to commute
// with. A send commutes with the receipt of an earlier message, so a channel that holds one does
// not tie its receiver to its sender.
ActorNetwork::ActorSet ActorNetwork::GroupOf(const NetworkState& state, ActorId actor) const {
  ActorSet group = ActorSet{1} << actor;
  for (ActorSet before = 0; before != group;) {
    before = group;
    for (size_t in = 0; in < channels_.size(); ++in) {
      const ActorId peer = channels_[in].from;
      const ActorId member = channels_[in].to;
      if ((group >> member & 1) == 0) continue;
      const size_t out = in ^ 1;
      const bool may_break = state.channels[in].disconnects + state.channels[out].disconnects +
                                 state.hosts[peer].crashes + state.hosts[member].crashes >
                             0;
      const bool holds_timers = channels_[in].backlog != 0;
      if (state.channels[in].length == 0 || may_break || holds_timers) group |= ActorSet{1} << peer;
    }
  }
  return group;
}

// The faults left, and then each actor's messages and timers.
ActorNetwork::Work ActorNetwork::WorkLeft(const NetworkState& state) const {
  Work work(1 + names_.size());
  for (ActorId actor = 0; actor < names_.size(); ++actor) {
    work[0] += state.hosts[actor].crashes;
    work[1 + actor] = std::popcount(state.hosts[actor].timers);
  }
  for (size_t i = 0; i < channels_.size(); ++i) {
    work[0] += state.channels[i].disconnects;
    work[1 + channels_[i].to] += state.channels[i].length;
  }
  return work;
}

// A group's moves are a persistent set. It must have a fair move, or the others could come to rest
// without it. Each move must lower WorkLeft(), so that no cycle is made of reduced states alone,
// round which the others would be put off for ever. That needs no look at the search's stack, and
// so gives the same states in any order of search.
PerMove<size_t> ActorNetwork::Reduce(const NetworkState& state, const PerMove<Move>& moves,
                                     absl::FunctionRef<const NetworkState&(size_t)> after) const {
  PerMove<size_t> fewest(moves.size());
  std::iota(fewest.begin(), fewest.end(), 0);
  if (moves.size() < 2) return fewest;
  const Work work = WorkLeft(state);
  for (ActorId actor = 0; actor < names_.size(); ++actor) {
    const ActorSet group = GroupOf(state, actor);
    PerMove<size_t> chosen;
    for (size_t i = 0; i < moves.size(); ++i) {
      if ((group >> moves[i].actor & 1) != 0) chosen.push_back(i);
    }
    if (chosen.size() < fewest.size() &&
        std::ranges::any_of(chosen, [&](size_t i) { return moves[i].fair(); }) &&
        std::ranges::all_of(chosen, [&](size_t i) { return WorkLeft(after(i)) < work; }))
      fewest = std::move(chosen);
  }
  return fewest;
}

}  // namespace dejanet::explore

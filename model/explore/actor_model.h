// Makes a model of some actors (actor.h), by adding channels, timers, losses, disconnects and
// crashes.
//
//   explore::ActorModel<Party> model;
//   const auto sender = model.Add("sender", Party{...});
//   const auto receiver = model.Add("receiver", Party{...}, /*crashes=*/1);
//   model.Link(sender, receiver, {.losses = 1, .disconnects = 1});
//   model.Always("once", receiver, [](const Party& party) { return party.deliveries <= 1; });
//   explore::Result result = explore::Check(model);
//
// Steps of different actors mostly commute, and the search leaves out orders that cannot matter.
// A property of one actor, or of all of them at rest, allows that. Any other turns it off.

#ifndef DEJANET_MODEL_EXPLORE_ACTOR_MODEL_H_
#define DEJANET_MODEL_EXPLORE_ACTOR_MODEL_H_

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "dejanet/model/explore/actor.h"
#include "dejanet/model/explore/actor_network.h"
#include "dejanet/model/explore/check.h"

namespace dejanet::explore {

template <class Actor>
class ActorModel {
 public:
  using Message = typename Actor::Message;
  using Actors = std::vector<Actor>;
  using TestOne = std::function<bool(const Actor&)>;
  using TestAll = std::function<bool(const Actors&)>;

  // A crash breaks all the actor's links and cancels its timers. It restarts at once.
  ActorId Add(std::string name, Actor actor, uint8_t crashes = 0) {
    actors_.push_back(std::move(actor));
    return network_.AddActor(std::move(name), crashes);
  }
  void Link(ActorId a, ActorId b, const LinkOptions& options = {}) {
    network_.AddLink(a, b, options);
  }

  // properties.h says what each kind means.
  void Always(std::string name, ActorId actor, TestOne holds) {
    properties_.Always(std::move(name), On(actor, std::move(holds)));
  }
  void Reachable(std::string name, ActorId actor, TestOne holds) {
    properties_.Reachable(std::move(name), On(actor, std::move(holds)));
  }
  void AtRest(std::string name, TestAll holds) {
    properties_.AtRest(std::move(name), On(std::move(holds)));
  }
  void Always(std::string name, TestAll holds) {
    sees_order_ = true;
    properties_.Always(std::move(name), On(std::move(holds)));
  }
  void Reachable(std::string name, TestAll holds) {
    sees_order_ = true;
    properties_.Reachable(std::move(name), On(std::move(holds)));
  }
  void Eventually(std::string name, TestAll holds) {
    properties_.Eventually(std::move(name), On(std::move(holds)));
  }
  void LeadsTo(std::string name, TestAll trigger, TestAll goal) {
    properties_.LeadsTo(std::move(name), On(std::move(trigger)), On(std::move(goal)));
  }

  // The rest is what Check() uses.

  struct State {
    void Encode(Encoder& out) const { out.Add(actors, network, messages); }

    Actors actors;
    NetworkState network;
    std::vector<std::vector<Message>> messages;  // By channel.
  };

  std::vector<State> Initial() const {
    State state{actors_, network_.initial()};
    state.messages.resize(network_.channels().size());
    for (ActorId actor = 0; actor < actors_.size(); ++actor) Run(state, actor, {});
    return {std::move(state)};
  }

  void Next(const State& state, Steps<State>& steps) const {
    const std::vector<Move> moves = network_.Moves(state.network);
    std::vector<std::optional<State>> made(moves.size());
    const auto after = [&](size_t i) -> State& {
      if (!made[i]) Make(moves[i], made[i].emplace(state));
      return *made[i];
    };
    const auto add = [&](size_t i) {
      steps.AddMade(std::move(after(i)), moves[i].fair(), "{}",
                    [&] { return network_.NameOf(moves[i]); });
    };
    if (steps.may_reduce() && !sees_order_) {
      const auto network_after = [&](size_t i) -> const NetworkState& { return after(i).network; };
      for (const size_t i : network_.Reduce(state.network, moves, network_after)) add(i);
    } else {
      for (size_t i = 0; i < moves.size(); ++i) add(i);
    }
  }

  void Require(Properties<State>& properties) const { properties = properties_; }

  void Describe(const State& state, Facts& facts) const {
    if constexpr (requires { state.actors[0].Describe(facts); }) {
      for (ActorId actor = 0; actor < actors_.size(); ++actor) {
        Facts own;
        state.actors[actor].Describe(own);
        for (const auto& [fact, value] : own.all())
          facts.Add(network_.name(actor) + " " + fact, value);
      }
    }
    for (size_t i = 0; i < state.messages.size(); ++i) {
      std::string text;
      for (const Message& message : state.messages[i])
        text.append(text.empty() ? "" : ", ").append(Show(message));
      const ActorNetwork::Channel& channel = network_.channels()[i];
      facts.Add(network_.name(channel.from) + " to " + network_.name(channel.to), text);
    }
  }

 private:
  static auto On(TestAll holds) {
    return [holds = std::move(holds)](const State& state) { return holds(state.actors); };
  }
  static auto On(ActorId actor, TestOne holds) {
    return [actor, holds = std::move(holds)](const State& s) { return holds(s.actors.at(actor)); };
  }

  static std::string Show(const Message& message) {
    if constexpr (requires { Actor::Show(message); }) {
      return Actor::Show(message);
    } else if constexpr (std::is_arithmetic_v<Message> ||
                         std::is_convertible_v<Message, std::string>) {
      return Text(message);
    } else {
      return "a message";
    }
  }

  void Make(const Move& move, State& state) const {
    switch (move.kind) {
      case Move::Kind::kReceive:
        return Run(state, move.actor,
                   {EventKind::kMessage, network_.channels()[move.index].from,
                    TakeFirst(state, move.index)});
      case Move::Kind::kFire:
        state.network.hosts[move.actor].timers &= ~(uint32_t{1} << move.index);
        return Run(state, move.actor,
                   {.kind = EventKind::kTimer, .timer = static_cast<int>(move.index)});
      case Move::Kind::kLose:
        --state.network.channels[move.index].losses;
        TakeFirst(state, move.index);
        return;
      case Move::Kind::kDisconnect:
        --state.network.channels[move.index].disconnects;
        Break(state, move.index);
        return Run(state, move.actor,
                   {EventKind::kDisconnected, network_.channels()[move.index].from});
      case Move::Kind::kCrash:
        return Crash(state, move.actor);
    }
  }

  void Run(State& state, ActorId actor, const Event<Message>& event) const {
    Effects<Message> effects(state.network.hosts[actor].timers);
    state.actors[actor].Step(event, effects);
    for (const auto& [to, message] : effects.sent()) {
      const size_t channel = network_.ChannelOf(actor, to);
      state.messages[channel].push_back(message);
      ++state.network.channels[channel].length;
    }
  }

  static Message TakeFirst(State& state, size_t channel) {
    Message message = std::move(state.messages[channel].front());
    state.messages[channel].erase(state.messages[channel].begin());
    --state.network.channels[channel].length;
    return message;
  }

  // Empties the channel and its twin, and tells the channel's sender.
  void Break(State& state, size_t channel) const {
    for (const size_t each : {channel, channel ^ 1}) {
      state.messages[each].clear();
      state.network.channels[each].length = 0;
    }
    const ActorNetwork::Channel& ends = network_.channels()[channel];
    Run(state, ends.from, {EventKind::kDisconnected, ends.to});
  }

  void Crash(State& state, ActorId actor) const {
    state.network.hosts[actor] = {.crashes = state.network.hosts[actor].crashes - 1};
    for (size_t i = 0; i < state.messages.size(); ++i) {
      if (network_.channels()[i].to == actor) Break(state, i);
    }
    if constexpr (requires { state.actors[actor].Durable(); }) {
      state.actors[actor] = state.actors[actor].Durable();
    } else {
      state.actors[actor] = actors_[actor];
    }
    Run(state, actor, {});
  }

  Actors actors_;
  ActorNetwork network_;
  Properties<State> properties_;
  bool sees_order_ = false;
};

}  // namespace dejanet::explore

#endif  // DEJANET_MODEL_EXPLORE_ACTOR_MODEL_H_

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
// Actors of several types share one Message type, which may be a variant:
//
//   explore::ActorModel<Sender, Receiver> model;
//   const auto receiver = model.Add("receiver", Receiver());
//   model.Always("once", receiver, [](const Receiver& it) { return it.deliveries <= 1; });
//   model.AtRest("delivered", [=](const auto& all) { return all[receiver].deliveries == 1; });
//
// Steps of different actors mostly commute, and the search leaves out orders that cannot matter.
// A property of one actor, or of all of them at rest, allows that. Any other turns it off.
//
// Actors and channels are parts (part.h): an actor's Step() runs once for each value and event.

#ifndef DEJANET_MODEL_EXPLORE_ACTOR_MODEL_H_
#define DEJANET_MODEL_EXPLORE_ACTOR_MODEL_H_

#include <cstdint>
#include <functional>
#include <optional>
#include <ranges>
#include <span>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "dejanet/model/explore/actor.h"
#include "dejanet/model/explore/actor_network.h"
#include "dejanet/model/explore/check.h"
#include "dejanet/model/explore/part.h"
#include "dejanet/model/explore/show.h"

namespace dejanet::explore {

// An ActorId that remembers its actor's type.
template <class T>
struct TypedId {
  operator ActorId() const { return id; }  // NOLINT(*-explicit-*)

  ActorId id;
};

// All the actors of one state, as a property reads them.
template <class Actor>
class ActorsView : public std::ranges::view_interface<ActorsView<Actor>> {
 public:
  using value_type = Actor;

  explicit ActorsView(std::span<const Part<Actor>> parts) : all_(parts, {}) {}

  auto begin() const { return all_.begin(); }
  auto end() const { return all_.end(); }
  const Actor& operator[](ActorId actor) const { return at(actor); }
  const Actor& at(ActorId actor) const {
    if (actor >= all_.size()) throw std::out_of_range("there is no actor " + Text(actor));
    return all_[actor];
  }
  template <class T>
  const T& operator[](TypedId<T> actor) const {
    return std::get<T>(at(actor.id));
  }
  // Copies them all.
  operator std::vector<Actor>() const { return {begin(), end()}; }  // NOLINT(*-explicit-*)

 private:
  struct Read {
    const Actor& operator()(const Part<Actor>& part) const { return *part; }
  };

  std::ranges::transform_view<std::span<const Part<Actor>>, Read> all_;
};

template <class First, class... Others>
class ActorModel {
  static constexpr bool kMixed = sizeof...(Others) > 0;

 public:
  using Message = typename First::Message;
  static_assert((std::is_same_v<typename Others::Message, Message> && ...),
                "all actors need the same Message type, which may be a std::variant");
  using Actor = std::conditional_t<kMixed, std::variant<First, Others...>, First>;
  using Actors = ActorsView<Actor>;
  using TestOne = std::function<bool(const Actor&)>;
  using TestAll = std::function<bool(const Actors&)>;

  // A crash breaks all the actor's links and cancels its timers. It restarts at once.
  ActorId Add(std::string name, Actor actor, uint8_t crashes = 0) {
    actors_.push_back(std::move(actor));
    return network_.AddActor(std::move(name), crashes);
  }
  template <class T>
    requires(kMixed && (std::is_same_v<T, First> || ... || std::is_same_v<T, Others>))
  TypedId<T> Add(std::string name, T actor, uint8_t crashes = 0) {
    return {Add(std::move(name), Actor(std::in_place_type<T>, std::move(actor)), crashes)};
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
  template <class T, class Test>
  void Always(std::string name, TypedId<T> actor, Test holds) {
    Always(std::move(name), actor.id, [holds](const Actor& it) { return holds(std::get<T>(it)); });
  }
  template <class T, class Test>
  void Reachable(std::string name, TypedId<T> actor, Test holds) {
    Reachable(std::move(name), actor.id,
              [holds](const Actor& it) { return holds(std::get<T>(it)); });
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

    PerActor<Part<Actor>> actors;
    NetworkState network;
    PerChannel<PartQueue<Message>> messages;
  };

  std::vector<State> Initial(PartStore& parts) const {
    State state{.network = network_.initial()};
    for (ActorId actor = 0; actor < actors_.size(); ++actor)
      state.actors.push_back(parts.Add(network_.name(actor), actors_[actor]));
    for (size_t i = 0; i < network_.channels().size(); ++i)
      state.messages.emplace_back(parts, network_.channels()[i].name);
    for (ActorId actor = 0; actor < actors_.size(); ++actor) Run(state, actor, EventKind::kStart);
    return {std::move(state)};
  }

  void Next(const State& state, Steps<State>& steps) const {
    const PerMove<Move> moves = network_.Moves(state.network);
    PerMove<std::optional<State>> made(moves.size());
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
    for (ActorId actor = 0; actor < actors_.size(); ++actor) {
      const std::string& name = network_.name(actor);
      Visit(*state.actors[actor], [&](const auto& it) { AddFactsOf(name, it, facts); });
      std::string timers;
      for (int timer = 0; timer < 32; ++timer) {
        if ((state.network.hosts[actor].timers >> timer & 1) != 0)
          timers.append(timers.empty() ? "" : ", ").append(Text(timer));
      }
      facts.Add("timers of " + name, timers);
    }
    for (size_t i = 0; i < state.messages.size(); ++i) {
      std::string text;
      for (const Part<Message>& message : state.messages[i].items())
        text.append(text.empty() ? "" : ", ").append(ShowMessage<First, Others...>(*message));
      facts.Add(network_.channels()[i].name, text);
    }
  }

 private:
  // Of one step of one actor.
  struct Reaction {
    struct Sent {
      void Encode(Encoder& out) const { out.Add(channel, message); }

      size_t channel;
      Part<Message> message;
    };

    void Encode(Encoder& out) const { out.Add(timers, sent); }

    uint32_t timers;
    absl::InlinedVector<Sent, 1> sent;
  };

  static auto On(TestAll holds) {
    return [holds = std::move(holds)](const State& state) { return holds(Actors(state.actors)); };
  }
  static auto On(ActorId actor, TestOne holds) {
    return [actor, holds = std::move(holds)](const State& s) {
      return holds(Actors(s.actors)[actor]);
    };
  }

  template <class MaybeConst, class Function>
  static void Visit(MaybeConst& actor, const Function& function) {
    if constexpr (kMixed) {
      std::visit(function, actor);
    } else {
      function(actor);
    }
  }

  // By the first type of actor that has a Show().
  template <class T, class... Rest>
  static std::string ShowMessage(const Message& message) {
    if constexpr (requires { T::Show(message); }) {
      return T::Show(message);
    } else if constexpr (sizeof...(Rest) > 0) {
      return ShowMessage<Rest...>(message);
    } else if constexpr (std::is_convertible_v<Message, std::string>) {
      return Text(message);
    } else {
      return explore::Show(message);
    }
  }

  void Make(const Move& move, State& state) const {
    switch (move.kind) {
      case Move::Kind::kReceive:
        return Run(state, move.actor, EventKind::kMessage, network_.channels()[move.index].from,
                   TakeFirst(state, move.index));
      case Move::Kind::kFire:
        state.network.hosts[move.actor].timers &= ~(uint32_t{1} << move.index);
        return Run(state, move.actor, EventKind::kTimer, move.index);
      case Move::Kind::kLose:
        --state.network.channels[move.index].losses;
        TakeFirst(state, move.index);
        return;
      case Move::Kind::kDisconnect:
        --state.network.channels[move.index].disconnects;
        Break(state, move.index);
        return Run(state, move.actor, EventKind::kDisconnected,
                   network_.channels()[move.index].from);
      case Move::Kind::kCrash:
        return Crash(state, move.actor);
    }
  }

  // An event's cause, and the timers that are set as it comes.
  struct Occasion {
    uint32_t timers;
    EventKind kind;
    uint8_t actor;
    uint16_t source;  // The peer, or the timer that fires.
  };

  // `message` is one Part<Message> for kMessage, and otherwise nothing.
  template <class... MaybeMessage>
  void Run(State& state, ActorId actor, EventKind kind, size_t source = 0,
           MaybeMessage... message) const {
    uint32_t& timers = state.network.hosts[actor].timers;
    const Reaction& reaction = state.actors[actor].Apply(
        [](Actor& it, const ActorModel* model, PartStore* parts, Occasion occasion,
           MaybeMessage... given) {
          return model->React(it, *parts, occasion, {occasion.kind, 0, *given...});
        },
        this, &state.actors[actor].store(),
        Occasion{timers, kind, static_cast<uint8_t>(actor), static_cast<uint16_t>(source)},
        message...);
    timers = reaction.timers;
    for (const auto& [channel, sent] : reaction.sent) {
      state.messages[channel].Push(sent);
      ++state.network.channels[channel].length;
    }
  }

  Reaction React(Actor& actor, PartStore& parts, Occasion occasion, Event<Message> event) const {
    if (event.kind == EventKind::kTimer) {
      event.timer = occasion.source;
    } else {
      event.peer = occasion.source;
    }
    Reaction reaction{occasion.timers};
    Effects<Message> effects(reaction.timers);
    Visit(actor, [&](auto& it) { it.Step(event, effects); });
    for (const auto& [to, message] : effects.sent()) {
      const size_t channel = network_.ChannelOf(occasion.actor, to);
      reaction.sent.push_back({channel, parts.Add(network_.channels()[channel].name, message)});
    }
    return reaction;
  }

  static Part<Message> TakeFirst(State& state, size_t channel) {
    --state.network.channels[channel].length;
    return state.messages[channel].Pop();
  }

  // Empties the channel and its twin, and tells the channel's sender.
  void Break(State& state, size_t channel) const {
    for (const size_t each : {channel, channel ^ 1}) {
      state.messages[each].Clear();
      state.network.channels[each].length = 0;
    }
    const ActorNetwork::Channel& ends = network_.channels()[channel];
    Run(state, ends.from, EventKind::kDisconnected, ends.to);
  }

  void Crash(State& state, ActorId actor) const {
    state.network.hosts[actor] = {.crashes = state.network.hosts[actor].crashes - 1};
    for (size_t i = 0; i < state.messages.size(); ++i) {
      if (network_.channels()[i].to == actor) Break(state, i);
    }
    state.actors[actor].Apply([](Actor& it, const Actor* first) { Forget(it, *first); },
                              &actors_[actor]);
    Run(state, actor, EventKind::kStart);
  }

  static void Forget(Actor& actor, const Actor& first) {
    Visit(actor, [&]<class T>(T& it) {
      if constexpr (requires { it.Durable(); }) {
        it = it.Durable();
      } else if constexpr (kMixed) {
        it = std::get<T>(first);
      } else {
        it = first;
      }
    });
  }

  std::vector<Actor> actors_;  // As they begin.
  ActorNetwork network_;
  Properties<State> properties_;
  bool sees_order_ = false;
};

}  // namespace dejanet::explore

#endif  // DEJANET_MODEL_EXPLORE_ACTOR_MODEL_H_

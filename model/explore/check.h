// An explicit-state model checker for any copyable C++ state.
//
//   struct Counter {
//     using State = int;
//     std::vector<State> Initial() const { return {0}; }
//     void Next(const State& n, explore::Steps<State>& steps) const {
//       if (n < 9) steps.Add("add {}", 3) += 3;
//     }
//     void Require(explore::Properties<State>& properties) const {
//       properties.Always("never-seven", [](const State& n) { return n != 7; });
//     }
//   };
//   explore::Result result = explore::Check(Counter());
//
// A model may also have these. Its methods are called from several threads at once.
//
//   void Describe(const State&, explore::Facts&) const;  // What a counterexample shows.
//   State Representative(const State&) const;            // One for all symmetric states.
//
// If its states are made of parts (part.h), Initial() takes an explore::PartStore&.

#ifndef DEJANET_MODEL_EXPLORE_CHECK_H_
#define DEJANET_MODEL_EXPLORE_CHECK_H_

#include <concepts>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "dejanet/model/explore/any_model.h"
#include "dejanet/model/explore/encoder.h"
#include "dejanet/model/explore/part.h"
#include "dejanet/model/explore/properties.h"
#include "dejanet/model/explore/result.h"
#include "dejanet/model/explore/search.h"
#include "dejanet/model/explore/steps.h"

// Inlined, the hash of a small state is a handful of instructions.
#define XXH_INLINE_ALL
#include "xxhash.h"

namespace dejanet::explore {

template <class M, class... Args>
concept HasInitial = requires(const M& model, Args... args) {
  { model.Initial(args...) } -> std::same_as<std::vector<typename M::State>>;
};

template <class M>
concept Model =
    std::copy_constructible<typename M::State> && (HasInitial<M> || HasInitial<M, PartStore&>) &&
    requires(const M& model, const typename M::State& state, Steps<typename M::State>& steps,
             Properties<typename M::State>& properties) {
      model.Next(state, steps);
      model.Require(properties);
    };

template <Model M>
class TypedModel final : public AnyModel {
 public:
  explicit TypedModel(M model) : model_(std::move(model)) {
    model_.Require(required_);
    for (const auto& property : required_.all()) AddProperty({property.kind, property.name});
    always_ = PropertiesOf(PropertyKind::kAlways);
    at_rest_ = PropertiesOf(PropertyKind::kAtRest);
    all_ = safety() | liveness() | PropertiesOf(PropertyKind::kReachable);
  }
  // The properties may refer to the model.
  TypedModel(const TypedModel&) = delete;
  TypedModel& operator=(const TypedModel&) = delete;

  std::unique_ptr<StateList> NewList() const override { return std::make_unique<List>(); }

  void Begin(const Request& request, Expansion& out) const override {
    if constexpr (HasInitial<M>) {
      Reset(out) = model_.Initial();
    } else {
      Reset(out) = model_.Initial(*request.parts);
    }
    Identify(request, out);
  }

  void Expand(const StateList& states, const Request& request, Expansion& out) const override {
    std::vector<State>& successors = Reset(out);
    const PropertySet wanted = request.properties & all_;
    for (const State& state : StatesOf(states)) {
      Expansion::Parent& parent = out.parents.emplace_back();
      Judge(state, wanted & ~at_rest_, parent);
      if ((parent.failed & always_) == 0) {
        Steps<State> steps(state, successors, request.names ? &out.names : nullptr,
                           request.partial_order);
        model_.Next(state, steps);
        if (steps.at_rest()) Judge(state, wanted & at_rest_, parent);
      }
      parent.end = static_cast<uint32_t>(successors.size());
    }
    Identify(request, out);
  }

  Facts Describe(const StateList& states) const override {
    Facts facts;
    if constexpr (requires(const State& state) { model_.Describe(state, facts); })
      model_.Describe(StatesOf(states).front(), facts);
    return facts;
  }

  Breach Explain(size_t index, const StateList& states) const override {
    const auto& property = required_.all()[index];
    return property.explain ? property.explain(StatesOf(states).front()) : Breach{property.name};
  }

  bool has_symmetry() const override { return kSymmetric; }
  bool has_small_states() const override {
    return std::is_trivially_copyable_v<State> && sizeof(State) <= 64;
  }

 private:
  using State = typename M::State;
  static constexpr bool kSymmetric =
      requires(const M& model, const State& state) { model.Representative(state); };

  struct List final : StateList {
    size_t size() const override { return states.size(); }
    void Take(StateList& other, std::span<const uint32_t> indexes) override {
      State* const from = static_cast<List&>(other).states.data();
      for (const uint32_t index : indexes) states.push_back(std::move(from[index]));
    }
    void Clear() override { states.clear(); }

    std::vector<State> states;
  };

  static const std::vector<State>& StatesOf(const StateList& list) {
    return static_cast<const List&>(list).states;
  }

  std::vector<State>& Reset(Expansion& out) const {
    if (out.successors == nullptr) out.successors = NewList();
    out.successors->Clear();
    out.parents.clear();
    out.names.clear();
    out.encodings.clear();
    out.encoding_ends.clear();
    return static_cast<List&>(*out.successors).states;
  }

  void Judge(const State& state, PropertySet which, Expansion::Parent& parent) const {
    for (; which != 0; which &= which - 1) {
      const int index = __builtin_ctzll(which);
      const auto& property = required_.all()[index];
      parent.failed |= PropertySet{!property.holds(state)} << index;
      if (property.trigger) parent.triggered |= PropertySet{property.trigger(state)} << index;
    }
  }

  void Identify(const Request request, Expansion& out) const {
    const std::vector<State>& states = StatesOf(*out.successors);
    out.fingerprints.resize(states.size());
    uint64_t* fingerprint = out.fingerprints.data();
    for (const State& state : states) {
      if constexpr (kSymmetric) {
        if (request.symmetry) {
          *fingerprint++ = Fingerprint(model_.Representative(state), request.encodings, out);
          continue;
        }
      }
      *fingerprint++ = Fingerprint(state, request.encodings, out);
    }
  }

  [[gnu::always_inline]] static uint64_t Fingerprint(const State& state, bool keep_encoding,
                                                     Expansion& out) {
    if constexpr (Plain<State> && !std::ranges::range<State>) {
      if (!keep_encoding) return XXH3_64bits(&state, sizeof(state));
    }
    if (!keep_encoding) out.encodings.clear();
    const size_t begin = out.encodings.size();
    Encoder(out.encodings).Add(state);
    if (keep_encoding) out.encoding_ends.push_back(out.encodings.size());
    return FingerprintOf(std::string_view(out.encodings).substr(begin));
  }

  M model_;
  Properties<State> required_;
  PropertySet always_ = 0;
  PropertySet at_rest_ = 0;
  PropertySet all_ = 0;
};

template <Model M>
Result Check(M model, const Options& options = {}) {
  return Search(TypedModel<M>(std::move(model)), options);
}

}  // namespace dejanet::explore

#endif  // DEJANET_MODEL_EXPLORE_CHECK_H_

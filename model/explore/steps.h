// What a model's Next() fills in. Each call names one step that is possible now, and returns a copy
// of the state for the model to change.
//
//   if (state.tokens > 0) --steps.Add("client {} takes a token", client).tokens;
//   if (state.up) steps.AddOptional("the server crashes").up = false;
//
// Steps are weakly fair: one whose name stays on offer is taken in the end. An optional step, such
// as a fault, need never be taken. A state that offers only optional steps is *at rest*.

#ifndef DEJANET_MODEL_EXPLORE_STEPS_H_
#define DEJANET_MODEL_EXPLORE_STEPS_H_

#include <concepts>
#include <cstddef>
#include <initializer_list>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

namespace dejanet::explore {

// Numbers, text, or a function that returns either.
template <class T>
std::string Text(const T& value) {
  if constexpr (std::is_same_v<T, bool>) {
    return value ? "yes" : "no";
  } else if constexpr (std::is_arithmetic_v<T>) {
    return std::to_string(value);
  } else if constexpr (std::invocable<T>) {
    return Text(value());
  } else {
    return std::string(value);
  }
}

// Replaces each "{}" with the next word.
std::string Fill(std::string_view pattern, std::initializer_list<std::string> words);

struct StepName {
  std::string text;
  bool fair = true;
};

template <class State>
class Steps {
 public:
  // `names` is null unless somebody will read them, so a name costs nothing during most searches.
  Steps(const State& from, std::vector<State>& successors, std::vector<StepName>* names,
        bool may_reduce)
      : from_(&from),
        successors_(&successors),
        first_(successors.size()),
        names_(names),
        may_reduce_(may_reduce) {}

  // The reference lasts until the next step is added.
  template <class... Words>
  [[gnu::always_inline]] State& Add(const char* name, Words... words) {
    Note(true, name, words...);
    return successors_->emplace_back(*from_);
  }
  template <class... Words>
  [[gnu::always_inline]] State& AddOptional(const char* name, Words... words) {
    Note(false, name, words...);
    return successors_->emplace_back(*from_);
  }
  // For a successor that the model has already made.
  template <class... Words>
  void AddMade(State successor, bool fair, const char* name, Words... words) {
    Note(fair, name, words...);
    successors_->push_back(std::move(successor));
  }

  // The successors so far, for whatever every step ends with.
  std::span<State> added() { return std::span(*successors_).subspan(first_); }

  // Whether the model may leave out steps by a partial-order reduction.
  bool may_reduce() const { return may_reduce_; }
  bool at_rest() const { return at_rest_; }

 private:
  template <class... Words>
  [[gnu::always_inline]] void Note(bool fair, const char* name, Words... words) {
    if (fair) at_rest_ = false;
    if (names_ != nullptr) [[unlikely]] {
      Name(*names_, fair, name, words...);
    }
  }
  template <class... Words>
  [[gnu::noinline]] static void Name(std::vector<StepName>& names, bool fair, const char* name,
                                     Words... words) {
    names.push_back({Fill(name, {Text(words)...}), fair});
  }

  const State* from_;
  std::vector<State>* successors_;
  size_t first_;
  std::vector<StepName>* names_;
  bool may_reduce_;
  bool at_rest_ = true;
};

// What a model's Describe() fills in. A counterexample shows the facts that each step changed.
class Facts {
 public:
  template <class T>
  void Add(std::string name, const T& value) {
    all_.emplace_back(std::move(name), Text(value));
  }
  const std::vector<std::pair<std::string, std::string>>& all() const { return all_; }

 private:
  std::vector<std::pair<std::string, std::string>> all_;
};

}  // namespace dejanet::explore

#endif  // DEJANET_MODEL_EXPLORE_STEPS_H_

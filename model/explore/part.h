// A part of a state, such as one party of a protocol. Millions of states are made of few different
// parts, so a search stores each value once, and runs each change of it once.
//
//   struct State {
//     void Encode(explore::Encoder& out) const { out.Add(server); }
//     explore::Part<Server> server;
//   };
//   std::vector<State> Initial(explore::PartStore& parts) const {
//     return {{parts.Add("server", Server())}};
//   }
//   ...
//   const Reply& reply = next.server.Apply([](Server& it, int n) { return it.Handle(n); }, 7);
//
// Values of one name that encode alike stand in for each other, in any state. So a part's own
// encoding must cover all that its changes, and the properties that read it, depend on.
// Options::audit tests that.

#ifndef DEJANET_MODEL_EXPLORE_PART_H_
#define DEJANET_MODEL_EXPLORE_PART_H_

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <thread>
#include <type_traits>
#include <utility>
#include <variant>

#include "dejanet/model/explore/encoder.h"
#include "dejanet/model/explore/part_table.h"

namespace dejanet::explore {

template <class T>
class Part;

// Owns the parts of one search or one walk.
class PartStore {
 public:
  enum class Mode : uint8_t {
    kRemember,
    // Runs every change, on the very value that the earlier ones left. So what an encoding leaves
    // out, such as the time, is as it would be in a real run.
    kRecompute,
    // The same, and throws std::logic_error where kRemember would have given something else.
    kAudit,
  };

  // If `exact`, no two different parts encode alike, not even by chance.
  explicit PartStore(Mode mode, bool exact = false) : mode_(mode), exact_(exact) {}

  // What all values of one name have in common, such as settings, needs no encoding.
  template <class T>
  Part<T> Add(std::string_view name, T value) {
    const PartTable::Key key{&type_tag<Family, T>, nullptr, name};
    const auto* family = static_cast<Family*>(table_.Add(std::make_unique<Family>(key, this)));
    return Part<T>(Intern(*family, std::move(value)));
  }

  // The calling thread's own T, which lasts as long as the parts do.
  template <class T>
  T& Scratch() {
    const std::thread::id thread = std::this_thread::get_id();
    const PartTable::Key key{
        &type_tag<Held<T>>, nullptr, {reinterpret_cast<const char*>(&thread), sizeof(thread)}};
    PartTable::Entry* entry = table_.Find(key);
    if (entry == nullptr) entry = table_.Add(std::make_unique<Held<T>>(key));
    return static_cast<Held<T>*>(entry)->value;
  }

 private:
  template <class T>
  friend class Part;

  // Its address stands for the types.
  template <class... Types>
  static inline char type_tag;

  // The values of one name and type.
  struct Family final : PartTable::Entry {
    Family(const PartTable::Key& key, PartStore* owner) : Entry(key), store(owner) {}
    std::string_view name() const { return key().bytes; }

    PartStore* store;
  };

  template <class T>
  struct Held final : PartTable::Entry {
    using Entry::Entry;
    T value;
  };

  template <class T>
  struct Value final : PartTable::Entry {
    Value(const PartTable::Key& key, const Family& of, T made)
        : Entry(key), family(&of), value(std::move(made)) {}

    const Family* family;
    const Value* first = this;  // The first that encoded like this one.
    uint64_t identity = 0;      // What a state's encoding has in its place.
    T value;
  };

  template <class T, class Output>
  struct Transition final : PartTable::Entry {
    Transition(const PartTable::Key& key, const Value<T>* to, Output given)
        : Entry(key), next(to), output(std::move(given)) {}

    const Value<T>* next;
    Output output;
  };

  template <class... Values>
  static std::string EncodingOf(const Values&... values) {
    std::string bytes;
    Encoder(bytes).Add(values...);
    return bytes;
  }

  template <class T>
  const Value<T>* Intern(const Family& family, T value);
  template <class T, class Change, class... Args>
  const auto* Compute(const Value<T>& from, PartTable::Key key, const Args&... args);

  uint64_t IdentityOf(const Family& family, const PartTable::Entry& value) const;
  [[noreturn]] static void FailAudit(const Family& family);

  const Mode mode_;
  const bool exact_;
  PartTable table_;
};

template <class T>
const PartStore::Value<T>* PartStore::Intern(const Family& family, T value) {
  const std::string encoding = EncodingOf(value);
  const PartTable::Key key{&type_tag<Value<T>>, &family, encoding};
  const auto* first = static_cast<const Value<T>*>(table_.Find(key));
  if (first == nullptr) {
    auto made = std::make_unique<Value<T>>(key, family, value);
    made->identity = IdentityOf(family, *made);
    first = static_cast<const Value<T>*>(table_.Add(std::move(made)));
  }
  if (mode_ == Mode::kRemember) return first;
  auto twin = std::make_unique<Value<T>>(PartTable::Key(), family, std::move(value));
  twin->first = first;
  twin->identity = first->identity;
  return static_cast<const Value<T>*>(table_.Keep(std::move(twin)));
}

template <class T, class Change, class... Args>
[[gnu::noinline]] const auto* PartStore::Compute(const Value<T>& from, PartTable::Key key,
                                                 const Args&... args) {
  // The change may apply others, which use the same buffer.
  const std::string bytes(key.bytes);
  key.bytes = bytes;
  T value = from.value;
  auto output = [&] {
    if constexpr (std::is_void_v<std::invoke_result_t<Change, T&, const Args&...>>) {
      Change()(value, args...);
      return std::monostate();
    } else {
      return Change()(value, args...);
    }
  }();
  using Made = Transition<T, decltype(output)>;
  const Value<T>* next = Intern(*from.family, std::move(value));
  if (mode_ == Mode::kAudit) {
    const auto* first = static_cast<Made*>(table_.Add(std::make_unique<Made>(key, next, output)));
    if (first->next->first != next->first || EncodingOf(first->output) != EncodingOf(output))
      FailAudit(*from.family);
  }
  auto made = std::make_unique<Made>(key, next, std::move(output));
  return static_cast<const Made*>(mode_ == Mode::kRemember ? table_.Add(std::move(made))
                                                           : table_.Keep(std::move(made)));
}

// It is one pointer, and lasts as long as its store.
template <class T>
class Part {
 public:
  const T& operator*() const { return value_->value; }
  const T* operator->() const { return &value_->value; }
  PartStore& store() const { return *value_->family->store; }

  // Becomes what `change(value, args...)` makes of the value, and returns what that returns. The
  // arguments and the result are anything that an Encoder takes. The result is kept for later
  // calls, so it must not point into the value or the arguments.
  template <class Change, class... Args>
  const auto& Apply(Change /*change*/, const Args&... args) {
    static_assert(std::is_empty_v<Change>,
                  "a change is a lambda that captures nothing: pass what it needs as arguments");
    PartStore& parts = store();
    PartTable::Key key{&PartStore::type_tag<Change, T, Args...>, value_->first};
    if constexpr (sizeof...(Args) > 0) {
      thread_local std::string bytes;
      bytes.clear();
      Encoder(bytes).Add(args...);
      key.bytes = bytes;
    }
    using Transition = decltype(parts.Compute<T, Change>(*value_, key, args...));
    auto transition = parts.mode_ == PartStore::Mode::kRemember
                          ? static_cast<Transition>(parts.table_.Find(key))
                          : nullptr;
    if (transition == nullptr) transition = parts.Compute<T, Change>(*value_, key, args...);
    value_ = transition->next;
    return transition->output;
  }

  void Encode(Encoder& out) const { out.Add(value_->identity); }

 private:
  friend class PartStore;

  explicit Part(const PartStore::Value<T>* value) : value_(value) {}

  const PartStore::Value<T>* value_;
};

}  // namespace dejanet::explore

#endif  // DEJANET_MODEL_EXPLORE_PART_H_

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

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <mutex>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <typeinfo>
#include <unordered_map>
#include <utility>
#include <variant>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "dejanet/model/explore/encoder.h"
#include "dejanet/model/explore/part_table.h"

namespace dejanet::explore {

template <class T>
class Part;

// Which values of a part stay in memory, for as long as the search goes on using them. Of any other
// there is only a fingerprint, and it is made again on demand by repeating the changes that led to
// it.
enum class Keep : uint8_t {
  kEach,
  kFew,  // Those that are read, and a few more. For a large part that is seldom read.
};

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

  // If `exact`, values are told apart by their whole encodings, in place of 64-bit fingerprints.
  explicit PartStore(Mode mode, bool exact = false) : mode_(mode), exact_(exact) {}

  // What all values of one name have in common, such as settings, needs no encoding. The name's
  // first `keep` holds for them all.
  template <class T>
  Part<T> Add(std::string_view name, T value, Keep keep = Keep::kEach) {
    return Part<T>(Intern<T>(FamilyOf(name, keep), std::move(value), nullptr));
  }

  // Frees the values that have not been used since the last call. No other thread may be using the
  // store.
  void Trim();

  // How many different values it has remembered.
  uint64_t size() const { return size_; }

 private:
  template <class T>
  friend class Part;

  // With Keep::kFew, making a value again takes fewer changes than this, as a rule.
  static constexpr size_t kLongestReplay = 8;

  // The values of one name.
  struct Family final : PartTable::Entry {
    PartStore* store = nullptr;
    std::string name;
    uint64_t seed = 0;
    Keep keep = Keep::kEach;
  };

  template <class T>
  struct Origin;

  struct AnyValue : PartTable::Entry {
    // Frees its contents, unless they have been used since the last call. True if it did.
    virtual bool ReleaseIfIdle() const = 0;

    const Family* family = nullptr;
    uint64_t identity = 0;  // What a state's encoding has in its place.
  };

  template <class T>
  struct Value final : AnyValue {
    struct Kept {
      std::atomic<bool> used;
      const T contents;
    };

    ~Value() override { delete kept.load(); }
    bool ReleaseIfIdle() const override {
      if (kept.load()->used.exchange(false)) return false;
      delete kept.exchange(nullptr);
      return true;
    }
    // Null if they are not in memory.
    const T* contents() const {
      Kept* const found = kept;
      if (found == nullptr) return nullptr;
      if (!found->used) found->used = true;
      return &found->contents;
    }

    const Origin<T>* origin = nullptr;
    mutable std::atomic<Kept*> kept = nullptr;  // Never null without an origin.
  };

  // The change that first made a value.
  template <class T>
  struct Origin : PartTable::Entry {
    virtual void Repeat(T& value) const = 0;

    const Value<T>* from = nullptr;
  };

  template <class T, class Change, class... Args>
  struct Transition final : Origin<T> {
    static auto Run(T& value, const Args&... given) {
      if constexpr (std::is_void_v<std::invoke_result_t<Change, T&, const Args&...>>) {
        Change()(value, given...);
        return std::monostate();
      } else {
        return Change()(value, given...);
      }
    }
    static uint64_t HashOf(const Value<T>* from, const Args&... given) {
      return PartTable::HashOf<Transition>(BitsOf(from), BitsOf(given)...);
    }
    static auto Matching(const Value<T>* from, const Args&... given) {
      return [=](const Transition& it) {
        const auto same = [&](const Args&... own) {
          return ((BitsOf(own) == BitsOf(given)) && ...);
        };
        return it.from == from && std::apply(same, it.args);
      };
    }

    explicit Transition(T& value, const Args&... given)
        : args(given...), output(Run(value, given...)) {}
    void Repeat(T& value) const override {
      std::apply([&](const Args&... given) { Run(value, given...); }, args);
    }

    std::tuple<Args...> args;
    const Value<T>* to = nullptr;
    decltype(Run(std::declval<T&>(), std::declval<Args>()...)) output;
  };

  template <class Word>
  static uint64_t BitsOf(const Word& word) {
    uint64_t bits = 0;
    std::memcpy(&bits, static_cast<const void*>(&word), sizeof(Word));  // NOLINT(*-sizeof-*)
    return bits;
  }
  // The same for parts that encode alike, in any mode.
  template <class T>
  static uint64_t IdentityOf(const Part<T>& part) {
    return part.value_->identity;
  }
  static uint64_t IdentityOf(const auto& word) { return BitsOf(word); }

  template <class... Values>
  static std::string EncodingOf(const Values&... values) {
    std::string bytes;
    Encoder(bytes).Add(values...);
    return bytes;
  }

  template <class T>
  const T& Retain(const Value<T>& value, T contents);
  template <class T>
  T CopyOf(const Value<T>& value);
  template <class T>
  const Value<T>* Intern(const Family& family, T contents, const Origin<T>* origin);
  template <class Made, class T, class... Args>
  const Made* Compute(const Value<T>& from, const Args&... args);

  const Family& FamilyOf(std::string_view name, Keep keep);
  uint64_t Identify(const Family& family, std::string_view encoding);
  void Audit(const Family& family, std::string cause, const std::string& effect);

  const Mode mode_;
  const bool exact_;
  PartTable table_;
  std::atomic<uint64_t> size_ = 0;
  std::mutex mutex_;  // For all below.
  std::vector<const AnyValue*> releasable_;
  std::unordered_map<std::string, uint64_t> identities_;  // By name and encoding, if exact.
  std::unordered_map<std::string, std::string> effects_;  // By cause, in an audit.
};

template <class T>
const T& PartStore::Retain(const Value<T>& value, T contents) {
  const std::lock_guard lock(mutex_);
  if (value.kept == nullptr) {
    value.kept = new typename Value<T>::Kept{true, std::move(contents)};
    if (value.origin != nullptr) releasable_.push_back(&value);
  }
  return *value.contents();
}

template <class T>
T PartStore::CopyOf(const Value<T>& value) {
  absl::InlinedVector<const Value<T>*, 16> missing;  // The latest first.
  const Value<T>* ancestor = &value;
  for (; ancestor->kept == nullptr; ancestor = ancestor->origin->from) missing.push_back(ancestor);
  T copy = *ancestor->contents();
  for (size_t i = missing.size(); i-- > 0;) {
    missing[i]->origin->Repeat(copy);
    // One some way back has more descendants to serve than the latest.
    if (missing.size() >= kLongestReplay && i == kLongestReplay / 2) Retain(*missing[i], copy);
  }
  return copy;
}

template <class T>
const PartStore::Value<T>* PartStore::Intern(const Family& family, T contents,
                                             const Origin<T>* origin) {
  thread_local std::string encoding;
  encoding.clear();
  Encoder(encoding).Add(contents);
  const uint64_t identity = Identify(family, encoding);
  const uint64_t hash = PartTable::HashOf<Value<T>>(identity);
  const auto matches = [&](const Value<T>& it) {
    return it.identity == identity && it.family == &family;
  };
  if (const auto* known = table_.Find<Value<T>>(hash, matches)) return known;
  auto* value = table_.Make<Value<T>>();
  value->family = &family;
  value->identity = identity;
  value->origin = origin;
  if (family.keep == Keep::kEach || origin == nullptr) Retain(*value, std::move(contents));
  if (mode_ != Mode::kRemember) return value;
  const Value<T>* first = table_.Publish(value, hash, matches);
  size_ += first == value;
  return first;
}

template <class Made, class T, class... Args>
[[gnu::noinline]] const Made* PartStore::Compute(const Value<T>& from, const Args&... args) {
  T contents = CopyOf(from);
  auto* made = table_.Make<Made>(contents, args...);
  made->from = &from;
  made->to = Intern<T>(*from.family, std::move(contents), made);
  if (mode_ == Mode::kAudit) {
    Audit(*from.family, EncodingOf(BitsOf(&typeid(Made)), from.identity, IdentityOf(args)...),
          EncodingOf(made->to->identity, made->output));
  }
  if (mode_ != Mode::kRemember) return made;
  return table_.Publish(made, Made::HashOf(&from, args...), Made::Matching(&from, args...));
}

// It is one pointer, and lasts as long as its store.
template <class T>
class Part {
 public:
  // The reference lasts until the model returns to the checker.
  const T& operator*() const {
    const T* contents = value_->contents();
    return contents != nullptr ? *contents : Restore();
  }
  const T* operator->() const { return &**this; }
  PartStore& store() const { return *value_->family->store; }

  // Becomes what `change(value, args...)` makes of the value, and returns what that returns.
  //
  // Each argument is a number, a Part, or a pointer to something that stays unchanged as long as
  // the store. The result is anything that an Encoder takes. It is kept for later calls, so it must
  // not point into the value.
  template <class Change, class... Args>
  const auto& Apply(Change /*change*/, Args... args) {
    static_assert(std::is_empty_v<Change>,
                  "a change is a lambda that captures nothing: pass what it needs as arguments");
    static_assert(((std::has_unique_object_representations_v<Args> && sizeof(Args) <= 8) && ...),
                  "an argument is an integer, a pointer or a Part: make a Part of anything else");
    using Made = PartStore::Transition<T, Change, Args...>;
    PartStore& parts = store();
    const Made* made =
        parts.table_.Find<Made>(Made::HashOf(value_, args...), Made::Matching(value_, args...));
    if (made == nullptr) made = parts.Compute<Made>(*value_, args...);
    value_ = made->to;
    return made->output;
  }

  void Encode(Encoder& out) const { out.Add(value_->identity); }

 private:
  friend class PartStore;

  explicit Part(const PartStore::Value<T>* value) : value_(value) {}
  [[gnu::noinline]] const T& Restore() const {
    return store().Retain(*value_, store().CopyOf(*value_));
  }

  const PartStore::Value<T>* value_;
};

// First in, first out, such as the messages under way on a channel. It too is one pointer.
template <class T>
class PartQueue {
 public:
  PartQueue(PartStore& parts, std::string_view name) : items_(parts.Add(name, Items())) {}

  std::span<const Part<T>> items() const { return *items_; }
  bool empty() const { return items_->empty(); }

  void Push(Part<T> item) {
    items_.Apply([](Items& items, Part<T> last) { items.push_back(last); }, item);
  }
  Part<T> Pop() {
    const Part<T> first = items_->front();
    items_.Apply([](Items& items) { items.erase(items.begin()); });
    return first;
  }
  void Clear() {
    items_.Apply([](Items& items) { items.clear(); });
  }

  void Encode(Encoder& out) const { out.Add(items_); }

 private:
  using Items = std::vector<Part<T>>;

  Part<Items> items_;
};

}  // namespace dejanet::explore

#endif  // DEJANET_MODEL_EXPLORE_PART_H_

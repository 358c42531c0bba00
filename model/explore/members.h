// The members of a plain struct and their names, which C++20 gives only by roundabout means. A
// struct that these cannot take apart is not a `Struct`, and compiles all the same.

#ifndef DEJANET_MODEL_EXPLORE_MEMBERS_H_
#define DEJANET_MODEL_EXPLORE_MEMBERS_H_

#include <cstddef>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>

namespace dejanet::explore::internal {

// The compiler's text for each of these ends in the name of its argument.
template <auto kValue>
const char* ValueSignature() {
  return __PRETTY_FUNCTION__;
}
template <class T>
const char* TypeSignature() {
  return __PRETTY_FUNCTION__;
}
std::string LastWord(std::string_view signature);

// Initializers that each fit some kind of member, and so find what a structured binding would
// reject with a hard error.
struct AnyValue {
  template <class T>
  operator T() const;  // NOLINT(*-explicit-*)
};
struct AnyReference {
  template <class T>
  operator T&() const;  // NOLINT(*-explicit-*)
};
struct AnyUnion {
  template <class T>
    requires std::is_union_v<T>
  operator T() const;  // NOLINT(*-explicit-*)
};
template <class Derived>
struct AnyBase {
  template <class T>
    requires(std::is_base_of_v<T, Derived> && !std::is_same_v<T, Derived>)
  operator T() const;  // NOLINT(*-explicit-*)
};

inline constexpr size_t kTooManyMembers = 16;

// What can be asked about a struct's first `kCount` members.
template <size_t kCount>
struct First;

// Members are counted by how many initializers a struct takes. An empty pair of braces stands for
// one member, even an array.
#define DEJANET_LIST(...) __VA_ARGS__
#define DEJANET_MEMBERS(count, braces, ...)                                        \
  template <>                                                                      \
  struct First<count> {                                                            \
    template <class T>                                                             \
    static constexpr bool kExist = requires { T{DEJANET_LIST braces}; };           \
    template <class T, class Next>                                                 \
    static constexpr bool kPrecede = requires { T{DEJANET_LIST braces, Next()}; }; \
    static constexpr auto Apply(const auto& object, const auto& function) {        \
      const auto& [__VA_ARGS__] = object;                                          \
      return function(__VA_ARGS__);                                                \
    }                                                                              \
  };
DEJANET_MEMBERS(1, ({}), a)
DEJANET_MEMBERS(2, ({}, {}), a, b)
DEJANET_MEMBERS(3, ({}, {}, {}), a, b, c)
DEJANET_MEMBERS(4, ({}, {}, {}, {}), a, b, c, d)
DEJANET_MEMBERS(5, ({}, {}, {}, {}, {}), a, b, c, d, e)
DEJANET_MEMBERS(6, ({}, {}, {}, {}, {}, {}), a, b, c, d, e, f)
DEJANET_MEMBERS(7, ({}, {}, {}, {}, {}, {}, {}), a, b, c, d, e, f, g)
DEJANET_MEMBERS(8, ({}, {}, {}, {}, {}, {}, {}, {}), a, b, c, d, e, f, g, h)
DEJANET_MEMBERS(9, ({}, {}, {}, {}, {}, {}, {}, {}, {}), a, b, c, d, e, f, g, h, i)
DEJANET_MEMBERS(10, ({}, {}, {}, {}, {}, {}, {}, {}, {}, {}), a, b, c, d, e, f, g, h, i, j)
DEJANET_MEMBERS(11, ({}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}), a, b, c, d, e, f, g, h, i, j, k)
DEJANET_MEMBERS(12, ({}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}), a, b, c, d, e, f, g, h, i, j,
                k, l)
DEJANET_MEMBERS(13, ({}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}), a, b, c, d, e, f, g, h, i,
                j, k, l, m)
DEJANET_MEMBERS(14, ({}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}), a, b, c, d, e, f, g,
                h, i, j, k, l, m, n)
DEJANET_MEMBERS(15, ({}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}), a, b, c, d, e, f,
                g, h, i, j, k, l, m, n, o)
DEJANET_MEMBERS(16, ({}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}), a, b, c, d, e,
                f, g, h, i, j, k, l, m, n, o, p)
#undef DEJANET_MEMBERS
#undef DEJANET_LIST

// Zero if they cannot be bound. That holds for an anonymous union among them.
template <class T, size_t kCount = 1>
constexpr size_t CountMembers() {
  if constexpr (First<kCount>::template kPrecede<T, AnyUnion> || kCount == kTooManyMembers) {
    return 0;
  } else if constexpr (First<kCount + 1>::template kExist<T>) {
    return CountMembers<T, kCount + 1>();
  } else {
    // One that empty braces do not fit may follow, with an initializer of its own.
    const bool are_all = !First<kCount>::template kPrecede<T, AnyValue> &&
                         !First<kCount>::template kPrecede<T, AnyReference>;
    return First<kCount>::template kExist<T> && are_all ? kCount : 0;
  }
}

template <class T>
concept Struct = std::is_class_v<T> && std::is_aggregate_v<T> && !requires {
  std::tuple_size<T>::value;
} && !requires { T{AnyBase<T>()}; } && !requires { T{AnyUnion()}; } && CountMembers<T>() > 0;

// Room for a T that is never built, so that its members have constant addresses.
template <class T>
union Room {
  constexpr Room() : nothing() {}
  constexpr ~Room() {}

  char nothing;
  T object;
};
template <class T>
inline constexpr Room<T> kRoom;

// Older versions of clang take a member's address as a template's argument only inside a struct.
template <class T>
struct Address {
  const T* pointer;
};

template <class T, size_t kIndex>
constexpr auto AddressOfMember() {
  return First<CountMembers<T>()>::Apply(kRoom<T>.object, [](const auto&... members) {
    const auto* member = std::get<kIndex>(std::tuple(__builtin_addressof(members)...));
    return Address<std::remove_pointer_t<decltype(member)>>{member};
  });
}

// Beside a bit-field, which has no address, members are known by their places.
template <class T, size_t kIndex>
std::string MemberName() {
  if constexpr (requires { ValueSignature<AddressOfMember<T, kIndex>()>(); }) {
    return LastWord(ValueSignature<AddressOfMember<T, kIndex>()>());
  } else {
    return "member " + std::to_string(kIndex + 1);
  }
}

// Calls `visit(name, member)` for each.
template <Struct T, class Visitor>
void ForEachMember(const T& object, const Visitor& visit) {
  constexpr size_t kCount = CountMembers<T>();
  [&]<size_t... kIndex>(std::index_sequence<kIndex...>) {
    const std::string names[] = {MemberName<T, kIndex>()...};
    First<kCount>::Apply(object, [&](const auto&... members) {
      size_t index = 0;
      (visit(names[index++], members), ...);
    });
  }(std::make_index_sequence<kCount>());
}

}  // namespace dejanet::explore::internal

#endif  // DEJANET_MODEL_EXPLORE_MEMBERS_H_

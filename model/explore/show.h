// Any value as text, so that a counterexample can show actors and messages that have no code for
// that. It runs only along a counterexample, and never in the search.

#ifndef DEJANET_MODEL_EXPLORE_SHOW_H_
#define DEJANET_MODEL_EXPLORE_SHOW_H_

#include <cstddef>
#include <optional>
#include <ranges>
#include <span>
#include <sstream>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

#include "dejanet/model/explore/encoder.h"
#include "dejanet/model/explore/members.h"
#include "dejanet/model/explore/steps.h"

namespace dejanet::explore {

template <class T>
std::string Show(const T& value);

namespace internal {

std::string Listed(const std::vector<std::string>& items, std::string_view brackets);
std::string EncodingText(std::string_view bytes, std::span<const Encoder::Piece> pieces);

template <class T>
concept Describes = requires(const T& value, Facts& facts) { value.Describe(facts); };

// An address differs from run to run, and what it points to may be gone.
template <class T>
concept PointerLike = std::is_pointer_v<T> || requires { typename T::element_type; };

template <class T>
concept Streams =
    std::is_class_v<T> && requires(std::ostream& out, const T& value) { operator<<(out, value); };

template <class T>
concept Optional = std::is_same_v<T, std::optional<typename T::value_type>>;

template <class T>
concept Tuple = requires(const T& value) { std::get<std::tuple_size<T>::value - 1>(value); };

// By name, if it is scoped and small.
template <class Enum>
std::string ShowEnum(Enum value) {
  using Number = std::underlying_type_t<Enum>;
  std::string text = std::to_string(static_cast<Number>(value));
  if constexpr (!std::is_convertible_v<Enum, Number> && !std::is_same_v<Number, bool>) {
    [&]<int... kNumber>(std::integer_sequence<int, kNumber...>) {
      const char* const signatures[] = {ValueSignature<static_cast<Enum>(kNumber)>()...};
      if (const auto index = static_cast<size_t>(value); index < sizeof...(kNumber))
        text = LastWord(signatures[index]);
    }(std::make_integer_sequence<int, 32>());
  }
  return text;
}

template <class T>
void AddParts(const T& value, Facts& facts) {
  if constexpr (Describes<T>) {
    value.Describe(facts);
  } else {
    ForEachMember(value, [&](const std::string& name, const auto& member) {
      facts.Add(name, explore::Show(member));
    });
  }
}

template <class T>
std::string ShowComposite(const T& value) {
  std::vector<std::string> items;
  if constexpr (kIsVariant<T>) {
    const auto with_type = []<class Held>(const Held& held) {
      const std::string text = explore::Show(held);
      return text.starts_with('{') ? LastWord(TypeSignature<Held>()) + text : text;
    };
    return std::visit(with_type, value);
  } else if constexpr (std::ranges::forward_range<const T> && !HasEncode<T>) {
    for (const auto& item : value) items.push_back(explore::Show(item));
    return Listed(items, "[]");
  } else if constexpr (Tuple<T>) {
    [&]<size_t... kIndex>(std::index_sequence<kIndex...>) {
      items = {explore::Show(std::get<kIndex>(value))...};
    }(std::make_index_sequence<std::tuple_size_v<T>>());
    return Listed(items, "()");
  } else if constexpr (Describes<T> || Struct<T>) {
    Facts facts;
    AddParts(value, facts);
    for (const auto& [name, text] : facts.all()) items.push_back(name + "=" + text);
    return Listed(items, "{}");
  } else if constexpr (HasEncode<T> || std::is_empty_v<T> || (Plain<T> && !std::ranges::range<T>)) {
    std::string bytes;
    std::vector<Encoder::Piece> pieces;
    Encoder(bytes, &pieces).Add(value);
    return EncodingText(bytes, pieces);
  } else {
    return "?";
  }
}

}  // namespace internal

template <class T>
std::string Show(const T& value) {
  if constexpr (std::is_arithmetic_v<T> && !std::is_same_v<T, char>) {
    return Text(value);
  } else if constexpr (std::is_same_v<T, char>) {
    return {'\'', value, '\''};
  } else if constexpr (std::is_enum_v<T>) {
    return internal::ShowEnum(value);
  } else if constexpr (internal::PointerLike<T>) {
    return "a pointer";
  } else if constexpr (std::is_same_v<T, std::string> || std::is_same_v<T, std::string_view>) {
    return '"' + std::string(value) + '"';
  } else if constexpr (internal::Optional<T>) {
    return value ? explore::Show(*value) : "nothing";
  } else if constexpr (internal::Streams<T> && !internal::Describes<T>) {
    std::ostringstream text;
    text << value;
    return text.str();
  } else {
    return internal::ShowComposite(value);
  }
}

// A fact for each of its parts, or else one for the whole. Their names begin with `name`.
template <class T>
void AddFactsOf(const std::string& name, const T& value, Facts& facts) {
  if constexpr (internal::Describes<T> || (!internal::Streams<T> && internal::Struct<T>)) {
    Facts parts;
    internal::AddParts(value, parts);
    for (const auto& [part, text] : parts.all()) facts.Add(name + " " + part, text);
  } else {
    facts.Add(name, explore::Show(value));
  }
}

}  // namespace dejanet::explore

#endif  // DEJANET_MODEL_EXPLORE_SHOW_H_

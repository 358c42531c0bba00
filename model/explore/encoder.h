// The bytes by which the checker tells states apart. Two states may encode alike only if they
// satisfy the same properties and offer the same steps, to states that again encode alike.
//
//   void Encode(explore::Encoder& out) const { out.Add(phase, name, queue); }
//
// A Plain state needs no Encode(): it is its own bytes.

#ifndef DEJANET_MODEL_EXPLORE_ENCODER_H_
#define DEJANET_MODEL_EXPLORE_ENCODER_H_

#include <cstddef>
#include <ranges>
#include <string>
#include <type_traits>
#include <variant>
#include <vector>

namespace dejanet::explore {

class Encoder;

template <class T>
concept HasEncode = requires(const T& value, Encoder& out) { value.Encode(out); };

// Integers, enums, and arrays and structs of them without padding.
template <class T>
concept Plain = std::has_unique_object_representations_v<T> && !HasEncode<T>;

template <class T>
inline constexpr bool kIsVariant = false;
template <class... Types>
inline constexpr bool kIsVariant<std::variant<Types...>> = true;

class Encoder {
 public:
  // Where some of the bytes came from, so that a counterexample can show them as values.
  struct Piece {
    enum class Kind : unsigned char { kSigned, kUnsigned, kText, kOther };

    Kind kind;
    size_t width;  // Of each value.
    size_t end;
  };

  explicit Encoder(std::string& out, std::vector<Piece>* pieces = nullptr)
      : out_(&out), pieces_(pieces) {}

  // Takes Plain values, empty structs, anything with Encode(Encoder&), and strings, containers and
  // variants of these.
  template <class... Values>
  void Add(const Values&... values) {
    (AddOne(values), ...);
  }

 private:
  template <class T>
  void AddOne(const T& value) {
    if constexpr (HasEncode<T>) {
      value.Encode(*this);
    } else if constexpr (std::ranges::sized_range<T>) {
      AddOne(std::ranges::size(value));
      using Item = std::ranges::range_value_t<T>;
      if constexpr (std::ranges::contiguous_range<T> && Plain<Item> && !std::is_pointer_v<Item> &&
                    !std::ranges::range<Item> && !kIsVariant<Item>) {
        AddBytes(std::ranges::data(value), std::ranges::size(value));
      } else {
        for (const auto& item : value) AddOne(item);
      }
    } else if constexpr (kIsVariant<T>) {
      AddOne(value.index());
      std::visit([this](const auto& held) { this->AddOne(held); }, value);
    } else if constexpr (!std::is_empty_v<T>) {
      static_assert(Plain<T> && !std::is_pointer_v<T>,
                    "this type has padding or owns memory: give it Encode(Encoder&) const");
      AddBytes(&value, 1);
    }
  }

  template <class T>
  void AddBytes(const T* values, size_t count) {
    out_->append(reinterpret_cast<const char*>(values), count * sizeof(T));
    if (pieces_ != nullptr) [[unlikely]] {
      using enum Piece::Kind;
      AddPiece(std::is_same_v<T, char> ? kText
               : std::is_signed_v<T>   ? kSigned
               : std::is_scalar_v<T>   ? kUnsigned
                                       : kOther,
               sizeof(T));
    }
  }

  [[gnu::cold, gnu::noinline]] void AddPiece(Piece::Kind kind, size_t width) {
    pieces_->push_back({kind, width, out_->size()});
  }

  std::string* out_;
  std::vector<Piece>* pieces_;
};

}  // namespace dejanet::explore

#endif  // DEJANET_MODEL_EXPLORE_ENCODER_H_

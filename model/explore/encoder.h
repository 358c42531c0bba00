// The bytes by which the checker tells states apart. Two states may encode alike only if they
// satisfy the same properties and offer the same steps, to states that again encode alike.
//
//   void Encode(explore::Encoder& out) const { out.Add(phase, name, queue); }
//
// A Plain state needs no Encode(): it is its own bytes.

#ifndef DEJANET_MODEL_EXPLORE_ENCODER_H_
#define DEJANET_MODEL_EXPLORE_ENCODER_H_

#include <ranges>
#include <string>
#include <type_traits>

namespace dejanet::explore {

class Encoder;

template <class T>
concept HasEncode = requires(const T& value, Encoder& out) { value.Encode(out); };

// Integers, enums, and arrays and structs of them without padding.
template <class T>
concept Plain = std::has_unique_object_representations_v<T> && !HasEncode<T>;

class Encoder {
 public:
  explicit Encoder(std::string& out) : out_(&out) {}

  // Takes Plain values, anything with Encode(Encoder&), and strings and containers of either.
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
      if constexpr (std::ranges::contiguous_range<T> &&
                    std::is_integral_v<std::ranges::range_value_t<T>>) {
        AddBytes(std::ranges::data(value), std::ranges::size(value));
      } else {
        for (const auto& item : value) AddOne(item);
      }
    } else {
      static_assert(Plain<T> && !std::is_pointer_v<T>,
                    "this type has padding or owns memory: give it Encode(Encoder&) const");
      AddBytes(&value, 1);
    }
  }

  template <class T>
  void AddBytes(const T* values, size_t count) {
    out_->append(reinterpret_cast<const char*>(values), count * sizeof(T));
  }

  std::string* out_;
};

}  // namespace dejanet::explore

#endif  // DEJANET_MODEL_EXPLORE_ENCODER_H_

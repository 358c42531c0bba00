// IEEE 754 arithmetic as Arm defines it, with its NaNs, flush to zero and flags. It uses integers
// alone, so no host's FPU or rounding mode can change a bit.

#ifndef DEJANET_HW_MODELS_CPU_ARM_SOFT_FLOAT_H_
#define DEJANET_HW_MODELS_CPU_ARM_SOFT_FLOAT_H_

#include <cstdint>
#include <initializer_list>
#include <optional>

namespace dejanet::hw {

struct FloatFormat {
  constexpr uint64_t sign_bit() const { return uint64_t{1} << (exponent_bits + fraction_bits); }
  constexpr uint64_t fraction_mask() const { return (uint64_t{1} << fraction_bits) - 1; }
  constexpr uint64_t infinity() const { return sign_bit() - 1 - fraction_mask(); }
  constexpr int bias() const { return (1 << (exponent_bits - 1)) - 1; }
  bool operator==(const FloatFormat&) const = default;

  int exponent_bits;
  int fraction_bits;
};

inline constexpr FloatFormat kHalfFloat = {5, 10};
inline constexpr FloatFormat kSingleFloat = {8, 23};
inline constexpr FloatFormat kDoubleFloat = {11, 52};

// The first four are as FPSCR numbers them.
enum class Rounding : uint8_t { kNearestEven, kUp, kDown, kTowardZero, kNearestAway, kAsSet };

struct FixedFormat {
  int bits = 32;
  int fraction_bits = 0;
  bool is_signed = false;
};

// Operands and results are encodings in `format`. Modes come from `fpscr`, and flags go to it.
class SoftFloat {
 public:
  SoftFloat(FloatFormat format, uint32_t& fpscr) : format_(format), fpscr_(&fpscr) {}

  uint64_t Add(uint64_t x, uint64_t y, bool subtract);
  uint64_t Multiply(uint64_t x, uint64_t y);
  // addend + x * y, rounded once.
  uint64_t MultiplyAdd(uint64_t addend, uint64_t x, uint64_t y);
  uint64_t Divide(uint64_t x, uint64_t y);
  uint64_t SquareRoot(uint64_t x);
  // A number wins over a quiet NaN.
  uint64_t Extreme(uint64_t x, uint64_t y, bool greatest);
  // Into the N, Z, C and V of `fpscr`.
  void Compare(uint64_t x, uint64_t y, bool any_nan_is_invalid);
  uint64_t RoundToIntegral(uint64_t x, Rounding rounding, bool flags_inexact);
  uint64_t Convert(uint64_t x, FloatFormat to);
  // Saturates.
  int64_t ToFixed(uint64_t x, FixedFormat to, Rounding rounding);
  uint64_t FromFixed(int64_t value, int fraction_bits, Rounding rounding);

 private:
  using Wide = __uint128_t;
  enum class Kind : uint8_t { kZero, kFinite, kInfinite, kQuietNan, kSignallingNan };

  // A finite one is mantissa * 2^exponent. A NaN's mantissa is its fraction.
  struct Number {
    bool is_nan() const { return kind >= Kind::kQuietNan; }

    Kind kind = Kind::kFinite;
    bool negative = false;
    int exponent = 0;
    Wide mantissa = 0;
  };

  static Number WithTopBit(Number x, int bit);
  static Number Product(const Number& x, const Number& y);
  static bool IsZeroTimesInfinity(const Number& x, const Number& y);

  Number Unpack(uint64_t bits);
  uint64_t Pack(const Number& x, Rounding rounding = Rounding::kAsSet);
  uint64_t Overflow(bool negative, Rounding rounding);
  // The magnitude of `x` in units of 2^exponent, which must fit.
  Wide RoundAt(const Number& x, int exponent, Rounding rounding, bool& inexact) const;
  std::optional<uint64_t> PickNan(std::initializer_list<Number> operands);
  uint64_t Invalid();
  uint64_t Sum(Number x, Number y);
  int64_t Rank(const Number& x, uint64_t bits) const;
  Rounding Resolve(Rounding rounding) const;
  bool flushes() const;
  bool is_alternative_half() const;

  FloatFormat format_;
  uint32_t* fpscr_;
};

}  // namespace dejanet::hw

#endif  // DEJANET_HW_MODELS_CPU_ARM_SOFT_FLOAT_H_

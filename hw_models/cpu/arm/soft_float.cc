#include "dejanet/hw_models/cpu/arm/soft_float.h"

#include <algorithm>
#include <bit>
#include <utility>

namespace dejanet::hw {
namespace {

enum Fpscr : uint32_t {
  kInvalid = 1 << 0,
  kDividedByZero = 1 << 1,
  kOverflow = 1 << 2,
  kUnderflow = 1 << 3,
  kInexact = 1 << 4,
  kFlushedInput = 1 << 7,
  kFlushToZero = 1 << 24,
  kDefaultNan = 1 << 25,
  kAlternativeHalf = 1 << 26,
};

// Leaves room above for a carry, and below for all of a product.
constexpr int kWorkingTop = 125;

int TopBit(__uint128_t x) {
  const auto high = static_cast<uint64_t>(x >> 64);
  return high != 0 ? 127 - std::countl_zero(high) : 63 - std::countl_zero(static_cast<uint64_t>(x));
}

// The lowest bit remembers whether any were lost, which is all that rounding needs.
__uint128_t ShiftRightSticky(__uint128_t x, int count) {
  if (count >= 128) return x != 0;
  return x >> count | (x >> count << count != x);
}

}  // namespace

bool SoftFloat::flushes() const { return (*fpscr_ & kFlushToZero) != 0 && format_ != kHalfFloat; }

// It has one more exponent, in place of infinities and NaNs.
bool SoftFloat::is_alternative_half() const {
  return format_ == kHalfFloat && (*fpscr_ & kAlternativeHalf) != 0;
}

Rounding SoftFloat::Resolve(Rounding rounding) const {
  return rounding == Rounding::kAsSet ? static_cast<Rounding>(*fpscr_ >> 22 & 3) : rounding;
}

SoftFloat::Number SoftFloat::Unpack(uint64_t bits) {
  const bool negative = (bits & format_.sign_bit()) != 0;
  const uint64_t fraction = bits & format_.fraction_mask();
  const uint64_t field = bits & format_.infinity();
  const int least = 1 - format_.bias() - format_.fraction_bits;
  if (field == 0) {
    if (fraction != 0 && !flushes()) return {Kind::kFinite, negative, least, fraction};
    if (fraction != 0) *fpscr_ |= kFlushedInput;
    return {Kind::kZero, negative};
  }
  if (field != format_.infinity() || is_alternative_half()) {
    return {Kind::kFinite, negative, least - 1 + static_cast<int>(field >> format_.fraction_bits),
            fraction + format_.fraction_mask() + 1};
  }
  if (fraction == 0) return {Kind::kInfinite, negative};
  const bool is_quiet = fraction >> (format_.fraction_bits - 1) != 0;
  return {is_quiet ? Kind::kQuietNan : Kind::kSignallingNan, negative, 0, fraction};
}

SoftFloat::Wide SoftFloat::RoundAt(const Number& x, int exponent, Rounding rounding,
                                   bool& inexact) const {
  inexact = false;
  const int shift = exponent - x.exponent;
  if (shift <= 0) return x.mantissa << -shift;
  const Wide quarters = shift == 1 ? x.mantissa << 1 : ShiftRightSticky(x.mantissa, shift - 2);
  const Wide whole = quarters >> 2;
  const unsigned rest = quarters & 3;
  inexact = rest != 0;
  // clang-format off
  switch (Resolve(rounding)) {
    case Rounding::kNearestEven: return whole + (rest + (whole & 1) > 2);
    case Rounding::kNearestAway: return whole + (rest >= 2);
    case Rounding::kUp: return whole + (inexact && !x.negative);
    case Rounding::kDown: return whole + (inexact && x.negative);
    default: return whole;
  }
  // clang-format on
}

uint64_t SoftFloat::Pack(const Number& x, Rounding rounding) {
  const uint64_t sign = x.negative ? format_.sign_bit() : 0;
  if (x.kind == Kind::kZero) return sign;
  if (x.kind == Kind::kInfinite) return sign | format_.infinity();
  if (x.is_nan()) {
    if (x.kind == Kind::kSignallingNan) *fpscr_ |= kInvalid;
    const uint64_t quiet = format_.infinity() | (format_.fraction_mask() + 1) / 2;
    return (*fpscr_ & kDefaultNan) != 0 ? quiet : sign | quiet | static_cast<uint64_t>(x.mantissa);
  }
  // Arm tells a tiny result before it is rounded.
  const int biased = x.exponent + TopBit(x.mantissa) + format_.bias();
  if (biased <= 0 && flushes()) {
    *fpscr_ |= kUnderflow;
    return sign;
  }
  const int field = std::max(biased, 1);
  bool inexact = false;
  const Wide rounded =
      RoundAt(x, field - format_.bias() - format_.fraction_bits, rounding, inexact);
  // The leading bit, and any carry out of it, add to the exponent.
  const Wide magnitude = (static_cast<Wide>(field - 1) << format_.fraction_bits) + rounded;
  if (magnitude >= (is_alternative_half() ? format_.sign_bit() : format_.infinity())) {
    return sign | Overflow(x.negative, rounding);
  }
  if (inexact) *fpscr_ |= biased <= 0 ? kInexact | kUnderflow : kInexact;
  return sign | static_cast<uint64_t>(magnitude);
}

uint64_t SoftFloat::Overflow(bool negative, Rounding rounding) {
  if (is_alternative_half()) {
    *fpscr_ |= kInvalid;
    return format_.sign_bit() - 1;
  }
  *fpscr_ |= kOverflow | kInexact;
  const Rounding mode = Resolve(rounding);
  const bool stays_finite =
      mode == Rounding::kTowardZero || mode == (negative ? Rounding::kUp : Rounding::kDown);
  return format_.infinity() - stays_finite;
}

std::optional<uint64_t> SoftFloat::PickNan(std::initializer_list<Number> operands) {
  const Number* first = nullptr;
  for (const Number& x : operands) {
    if (x.is_nan() && (first == nullptr || x.kind > first->kind)) first = &x;
  }
  return first == nullptr ? std::nullopt : std::optional(Pack(*first));
}

uint64_t SoftFloat::Invalid() { return Pack({.kind = Kind::kSignallingNan}); }

SoftFloat::Number SoftFloat::WithTopBit(Number x, int bit) {
  const int shift = bit - TopBit(x.mantissa);
  x.mantissa <<= shift;
  x.exponent -= shift;
  return x;
}

bool SoftFloat::IsZeroTimesInfinity(const Number& x, const Number& y) {
  return std::min(x.kind, y.kind) == Kind::kZero && std::max(x.kind, y.kind) == Kind::kInfinite;
}

SoftFloat::Number SoftFloat::Product(const Number& x, const Number& y) {
  return {x.kind == Kind::kFinite ? y.kind : x.kind, x.negative != y.negative,
          x.exponent + y.exponent, x.mantissa * y.mantissa};
}

uint64_t SoftFloat::Sum(Number x, Number y) {
  const bool cancels = x.negative != y.negative;
  const Number zero = {Kind::kZero, Resolve(Rounding::kAsSet) == Rounding::kDown};
  if (x.kind != y.kind) return Pack(x.kind > y.kind ? x : y);
  if (x.kind == Kind::kInfinite) return cancels ? Invalid() : Pack(x);
  if (x.kind == Kind::kZero) return Pack(cancels ? zero : x);
  x = WithTopBit(x, kWorkingTop);
  y = WithTopBit(y, kWorkingTop);
  if (std::pair(x.exponent, x.mantissa) < std::pair(y.exponent, y.mantissa)) std::swap(x, y);
  const Wide lesser = ShiftRightSticky(y.mantissa, x.exponent - y.exponent);
  x.mantissa = cancels ? x.mantissa - lesser : x.mantissa + lesser;
  return Pack(x.mantissa == 0 ? zero : x);
}

uint64_t SoftFloat::Add(uint64_t x, uint64_t y, bool subtract) {
  const Number a = Unpack(x);
  Number b = Unpack(y);
  if (const auto nan = PickNan({a, b})) return *nan;
  b.negative = b.negative != subtract;
  return Sum(a, b);
}

uint64_t SoftFloat::Multiply(uint64_t x, uint64_t y) {
  const Number a = Unpack(x);
  const Number b = Unpack(y);
  if (const auto nan = PickNan({a, b})) return *nan;
  return IsZeroTimesInfinity(a, b) ? Invalid() : Pack(Product(a, b));
}

uint64_t SoftFloat::MultiplyAdd(uint64_t addend, uint64_t x, uint64_t y) {
  const Number c = Unpack(addend);
  const Number a = Unpack(x);
  const Number b = Unpack(y);
  if (IsZeroTimesInfinity(a, b) && c.kind != Kind::kSignallingNan) return Invalid();
  if (const auto nan = PickNan({c, a, b})) return *nan;
  return Sum(c, Product(a, b));
}

uint64_t SoftFloat::Divide(uint64_t x, uint64_t y) {
  Number a = Unpack(x);
  Number b = Unpack(y);
  if (const auto nan = PickNan({a, b})) return *nan;
  const bool negative = a.negative != b.negative;
  if (a.kind == b.kind && a.kind != Kind::kFinite) return Invalid();
  if (a.kind == Kind::kFinite && b.kind == Kind::kZero) *fpscr_ |= kDividedByZero;
  if (a.kind != b.kind) return Pack({a.kind > b.kind ? Kind::kInfinite : Kind::kZero, negative});
  a = WithTopBit(a, kWorkingTop);
  b = WithTopBit(b, 63);
  const Wide quotient = a.mantissa / b.mantissa;
  return Pack({Kind::kFinite, negative, a.exponent - b.exponent,
               quotient | (quotient * b.mantissa != a.mantissa)});
}

uint64_t SoftFloat::SquareRoot(uint64_t x) {
  Number a = Unpack(x);
  if (a.is_nan() || a.kind == Kind::kZero) return Pack(a);
  if (a.negative) return Invalid();
  if (a.kind == Kind::kInfinite) return Pack(a);
  // Three bits more than the format holds are enough to round by.
  const int top = format_.fraction_bits + 3;
  a = WithTopBit(a, 2 * top);
  if (a.exponent % 2 != 0) a = WithTopBit(a, 2 * top + 1);
  uint64_t root = 0;
  for (uint64_t bit = uint64_t{1} << top; bit != 0; bit >>= 1) {
    if (Wide{root | bit} * (root | bit) <= a.mantissa) root |= bit;
  }
  return Pack({Kind::kFinite, false, a.exponent / 2, root | (Wide{root} * root != a.mantissa)});
}

// Numbers are in the order of their ranks, and both zeros have the same.
int64_t SoftFloat::Rank(const Number& x, uint64_t bits) const {
  const auto magnitude =
      static_cast<int64_t>(x.kind == Kind::kZero ? 0 : bits & (format_.sign_bit() - 1));
  return x.negative ? -magnitude : magnitude;
}

uint64_t SoftFloat::Extreme(uint64_t x, uint64_t y, bool greatest) {
  const Number a = Unpack(x);
  const Number b = Unpack(y);
  if (a.kind == Kind::kQuietNan && !b.is_nan()) return Pack(b);
  if (b.kind == Kind::kQuietNan && !a.is_nan()) return Pack(a);
  if (const auto nan = PickNan({a, b})) return *nan;
  const bool is_less = std::pair(Rank(a, x), !a.negative) < std::pair(Rank(b, y), !b.negative);
  return Pack(is_less == greatest ? b : a);
}

void SoftFloat::Compare(uint64_t x, uint64_t y, bool any_nan_is_invalid) {
  const Number a = Unpack(x);
  const Number b = Unpack(y);
  uint32_t flags = 0b0011;
  if (!a.is_nan() && !b.is_nan()) {
    flags = Rank(a, x) == Rank(b, y) ? 0b0110 : Rank(a, x) < Rank(b, y) ? 0b1000 : 0b0010;
  } else if (any_nan_is_invalid || std::max(a.kind, b.kind) == Kind::kSignallingNan) {
    *fpscr_ |= kInvalid;
  }
  *fpscr_ = (*fpscr_ & 0x0FFFFFFF) | flags << 28;
}

uint64_t SoftFloat::RoundToIntegral(uint64_t x, Rounding rounding, bool flags_inexact) {
  const Number a = Unpack(x);
  if (a.kind != Kind::kFinite || a.exponent >= 0) return Pack(a);
  bool inexact = false;
  const Wide whole = RoundAt(a, 0, rounding, inexact);
  if (inexact && flags_inexact) *fpscr_ |= kInexact;
  return Pack({whole == 0 ? Kind::kZero : Kind::kFinite, a.negative, 0, whole});
}

uint64_t SoftFloat::Convert(uint64_t x, FloatFormat to) {
  Number a = Unpack(x);
  SoftFloat target(to, *fpscr_);
  if (a.kind >= Kind::kInfinite && target.is_alternative_half()) {
    *fpscr_ |= kInvalid;
    return (a.negative ? to.sign_bit() : 0) | (a.is_nan() ? 0 : to.sign_bit() - 1);
  }
  if (a.is_nan()) a.mantissa = a.mantissa << to.fraction_bits >> format_.fraction_bits;
  return target.Pack(a);
}

int64_t SoftFloat::ToFixed(uint64_t x, FixedFormat to, Rounding rounding) {
  const Number a = Unpack(x);
  if (a.is_nan()) *fpscr_ |= kInvalid;
  if (a.is_nan() || a.kind == Kind::kZero) return 0;
  constexpr int kBeyondAny = 40;
  int64_t value = int64_t{1} << kBeyondAny;
  bool inexact = false;
  if (a.kind == Kind::kFinite && a.exponent + TopBit(a.mantissa) + to.fraction_bits < kBeyondAny) {
    value = static_cast<int64_t>(RoundAt(a, -to.fraction_bits, rounding, inexact));
  }
  if (a.negative) value = -value;
  const int64_t span = int64_t{1} << (to.bits - to.is_signed);
  const int64_t clamped = std::clamp(value, to.is_signed ? -span : 0, span - 1);
  if (clamped != value) *fpscr_ |= kInvalid;
  if (clamped == value && inexact) *fpscr_ |= kInexact;
  return clamped;
}

uint64_t SoftFloat::FromFixed(int64_t value, int fraction_bits, Rounding rounding) {
  if (value == 0) return 0;
  const auto magnitude = static_cast<uint64_t>(value < 0 ? -value : value);
  return Pack({Kind::kFinite, value < 0, -fraction_bits, magnitude}, rounding);
}

}  // namespace dejanet::hw

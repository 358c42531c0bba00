// Handlers for floating point.

#include <array>
#include <utility>

#include "dejanet/hw_models/cpu/arm/soft_float.h"
#include "dejanet/hw_models/cpu/bind.h"
#include "dejanet/hw_models/cpu/core.h"
#include "dejanet/hw_models/cpu/flow_ops.h"

namespace dejanet::hw {
namespace {

uint64_t Get(const Core& core, int number, bool is_double) {
  return is_double ? uint64_t{core.r[number + 1]} << 32 | core.r[number] : core.r[number];
}

void Put(Core& core, int number, bool is_double, uint64_t value) {
  core.r[number] = value;
  if (is_double) core.r[number + 1] = value >> 32;
}

constexpr FloatFormat FormatOf(bool is_double) { return is_double ? kDoubleFloat : kSingleFloat; }

// Those whose operand and result differ in kind.
[[gnu::always_inline]] inline void Convert(Core& core, const Op& op, Float kind, bool is_double) {
  SoftFloat math(FormatOf(is_double), core.r[kFpscr]);
  const auto rounding = static_cast<Rounding>(op.extra);
  const auto fraction_bits = static_cast<int>(op.imm);
  const uint64_t x = Get(core, op.c, is_double);
  if (kind == Float::kToOtherWidth) {
    Put(core, op.a, !is_double, math.Convert(x, FormatOf(!is_double)));
  } else if (kind == Float::kToHalf) {
    core.r[op.a] = (core.r[op.a] & ~(0xFFFFU << op.imm)) | math.Convert(x, kHalfFloat) << op.imm;
  } else if (kind == Float::kFromHalf) {
    SoftFloat half(kHalfFloat, core.r[kFpscr]);
    Put(core, op.a, is_double, half.Convert(core.r[op.c] >> op.imm & 0xFFFF, FormatOf(is_double)));
  } else if (kind == Float::kToUnsigned || kind == Float::kToSigned) {
    core.r[op.a] = math.ToFixed(x, {op.b, fraction_bits, kind == Float::kToSigned}, rounding);
  } else {
    const uint64_t top = uint64_t{core.r[op.c]} << (64 - op.b);
    const int64_t value = kind == Float::kFromSigned ? static_cast<int64_t>(top) >> (64 - op.b)
                                                     : static_cast<int64_t>(top >> (64 - op.b));
    Put(core, op.a, is_double, math.FromFixed(value, fraction_bits, rounding));
  }
}

[[gnu::always_inline]] inline uint64_t Compute(Core& core, const Op& op, Float kind,
                                               bool is_double) {
  SoftFloat math(FormatOf(is_double), core.r[kFpscr]);
  const uint64_t sign = FormatOf(is_double).sign_bit();
  const uint64_t x = Get(core, op.b, is_double);
  const uint64_t y = Get(core, op.c, is_double);
  // clang-format off
  switch (kind) {
    case Float::kAdd: case Float::kSub: return math.Add(x, y, kind == Float::kSub);
    case Float::kMultiply: return math.Multiply(x, y);
    case Float::kMultiplyAdd:
      return math.MultiplyAdd(Get(core, op.a, is_double) ^ sign * (op.imm >> 1),
                              x ^ sign * (op.imm & 1), y);
    case Float::kDivide: return math.Divide(x, y);
    case Float::kSquareRoot: return math.SquareRoot(y);
    case Float::kGreater: case Float::kLesser: return math.Extreme(x, y, kind == Float::kGreater);
    case Float::kSelect: return ops::Holds(core, static_cast<Condition>(op.extra)) ? x : y;
    default: return math.RoundToIntegral(y, static_cast<Rounding>(op.extra), op.imm != 0);
  }
  // clang-format on
}

// Apart from its handler, whose tail call no local's address may outlive.
template <Float kKind, bool kDouble>
[[gnu::noinline]] void Work(Core& core, const Op& op) {
  if (kKind == Float::kCopyFlags) {
    core.SetConditionFlags(core.r[kFpscr]);
  } else if (kKind == Float::kCompare) {
    SoftFloat(FormatOf(kDouble), core.r[kFpscr])
        .Compare(Get(core, op.b, kDouble), Get(core, op.c, kDouble), op.imm != 0);
  } else if (kKind >= Float::kToOtherWidth) {
    Convert(core, op, kKind, kDouble);
  } else {
    Put(core, op.a, kDouble, Compute(core, op, kKind, kDouble));
  }
}

template <size_t kKind, bool kDouble>
void Calculate(Core& core, const Op* op, int64_t fuel) {
  Work<static_cast<Float>(kKind), kDouble>(core, *op);
  DEJANET_NEXT_OP(core, op, fuel);
}

}  // namespace

Handler HandlerOf(FloatOp code) {
  static constexpr auto kHandlers = []<size_t... kKind>(std::index_sequence<kKind...>) {
    return std::array{std::array<Handler, 2>{Calculate<kKind, false>, Calculate<kKind, true>}...};
  }(std::make_index_sequence<static_cast<size_t>(Float::kCopyFlags) + 1>());
  return kHandlers[static_cast<size_t>(code.kind)][code.is_double];
}

}  // namespace dejanet::hw

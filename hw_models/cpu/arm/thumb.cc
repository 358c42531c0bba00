#include "dejanet/hw_models/cpu/arm/thumb.h"

namespace dejanet::hw::thumb {
namespace {

constexpr Alu kShifts[] = {Alu::kLsl, Alu::kLsr, Alu::kAsr, Alu::kRor};
constexpr Alu kLongShifts[] = {Alu::kLongLsl, Alu::kLongLsr, Alu::kLongAsr, Alu::kLongRor};

}  // namespace

void ShiftByImmediate(Translator& out, uint32_t type, uint32_t amount, uint32_t a, uint32_t b,
                      bool set_flags) {
  if (amount != 0) return out.Immediate(kShifts[type], a, b, amount, set_flags);
  if (type == 0) return out.Registers(Alu::kMove, a, kZero, b, set_flags);
  out.Immediate(type == 3 ? Alu::kRrx : kLongShifts[type], a, b, 32, set_flags);
}

void ShiftByRegister(Translator& out, uint32_t type, uint32_t a, uint32_t b, uint32_t c,
                     bool set_flags) {
  out.Registers(kLongShifts[type], a, b, c, set_flags);
}

void Extend(Translator& out, uint32_t a, uint32_t b, int bits, bool is_signed) {
  if (!is_signed) return out.Immediate(Alu::kAnd, a, b, (1U << bits) - 1);
  out.Emit(Special::kExtractSigned, a, b, 32 - bits, 32 - bits);
}

void SetStack(Translator& out, uint32_t b) {
  if (out.model().arm_version < 8) return out.Immediate(Alu::kAnd, kSp, b, ~3U);
  out.System(System::kSetStack, 0, b);
}

void Reverse(Translator& out, uint32_t type, uint32_t a, uint32_t c) {
  static constexpr Alu kKinds[] = {Alu::kReverseBytes, Alu::kSwapInHalves, Alu::kReverseBits,
                                   Alu::kSwapSignedHalf};
  out.Registers(kKinds[type], a, kZero, c);
}

void Hint(Translator& out, uint32_t hint) {
  if (hint == 2) out.System(System::kWaitForEvent);
  if (hint == 3) out.System(System::kWaitForInterrupt);
  if (hint == 4) out.System(System::kSendEvent);
}

void TransferList(Translator& out, bool load, uint64_t list, int count, uint32_t base,
                  int32_t offset, int32_t step) {
  const Transfer store = base == kSp && step < 0 ? Transfer::kPush : Transfer::kStore;
  Op& op = out.Emit(load ? Transfer::kLoad : store, step == 0 ? uint32_t{kDiscard} : base, base,
                    count, offset);
  op.list = list;
  op.extra = static_cast<int16_t>(step);
}

void TransferMultiple(Translator& out, bool load, uint32_t mask, uint32_t base, bool descending,
                      bool write_back) {
  if (mask == 0) return out.Undefined();
  uint64_t list = 0;
  int count = 0;
  for (int reg = 0; reg <= kPc; ++reg) {
    if (Bit(mask, reg)) list |= static_cast<uint64_t>(reg) << 4 * count++;
  }
  const int32_t step = (descending ? -4 : 4) * count;
  TransferList(out, load, list, count, base, descending ? step : 0, write_back ? step : 0);
  if (load && Bit(mask, kPc)) out.Exchange(kPc);
}

}  // namespace dejanet::hw::thumb

// Decodes the DSP extension, which fills gaps among the 32-bit Thumb instructions.

#include "dejanet/hw_models/cpu/arm/thumb.h"

namespace dejanet::hw::thumb {
namespace {

void EmitDsp(Translator& out, Dsp kind, uint32_t a, uint32_t w, uint32_t variant,
             uint32_t imm = 0) {
  out.Emit(kind, a, Rn(w), Rm(w), imm).extra = static_cast<int16_t>(variant);
}

void PackHalves(Translator& out, uint32_t w) {
  if (Bit(w, 15) || Bit(w, 4)) return out.Undefined();
  ShiftByImmediate(out, Bits(w, 5, 4), Imm5(w), kTemp, Rm(w), false);
  out.Emit(Special::kInsert, kTemp, Rn(w), 0, Bit(w, 5) ? 0xFFFF0000 : 0xFFFF);
  out.Registers(Alu::kMove, Rd(w), kZero, kTemp);
}

void ExtendAndAdd(Translator& out, uint32_t w) {
  const uint32_t addend = Rn(w) == kPc ? uint32_t{kZero} : Rn(w);
  const bool is_signed = !Bit(w, 20);
  if (Bits(w, 22, 21) == 3 || Bit(w, 6)) return out.Undefined();
  out.Immediate(Alu::kRor, kTemp, Rm(w), 8 * Bits(w, 5, 4));
  if (Bit(w, 21)) {
    out.Emit(Dsp::kAddHalves, Rd(w), addend, kTemp).extra = is_signed;
    return;
  }
  Extend(out, kTemp, kTemp, Bit(w, 22) ? 8 : 16, is_signed);
  out.Registers(Alu::kAdd, Rd(w), addend, kTemp);
}

void RegisterOperation(Translator& out, uint32_t w) {
  const uint32_t kind = Bits(w, 22, 20);
  const uint32_t form = Bits(w, 7, 4);
  if (!Bit(w, 23)) return Bit(w, 7) ? ExtendAndAdd(out, w) : out.Undefined();
  if (form < 8 && (kind & 3) != 3 && (form & 3) != 3) {
    return EmitDsp(out, Dsp::kParallel, Rd(w), w, kind << 4 | form);
  }
  if (kind == 0 && form >> 2 == 2) return EmitDsp(out, Dsp::kSaturatingAdd, Rd(w), w, form & 3);
  if (kind == 2 && form == 8) return EmitDsp(out, Dsp::kSelect, Rd(w), w, 0);
  out.Undefined();
}

void Multiply(Translator& out, uint32_t w) {
  const uint32_t kind = Bits(w, 22, 20);
  const uint32_t form = Bits(w, 7, 4);
  const auto emit = [&](Dsp dsp, uint32_t variant) {
    EmitDsp(out, dsp, Rd(w), w, variant, Rt(w) == kPc ? uint32_t{kZero} : Rt(w));
  };
  if (form > (kind == 1 ? 3 : kind == 7 ? 0 : 1)) return out.Undefined();
  // clang-format off
  switch (kind) {
    case 1: return emit(Dsp::kMultiplyHalves, form);
    case 2: return emit(Dsp::kMultiplyHalves, form | kPlusHigh);
    case 3: return emit(Dsp::kMultiplyWordByHalf, form);
    case 4: return emit(Dsp::kMultiplyHalves, form | kMinusHigh);
    case 5: return emit(Dsp::kMultiplyHigh, form);
    case 6: return emit(Dsp::kMultiplyHigh, form | 2);
    default: return emit(Dsp::kSumDifferences, 0);
  }
  // clang-format on
}

void LongMultiply(Translator& out, uint32_t w) {
  const uint32_t kind = Bits(w, 22, 20);
  const uint32_t form = Bits(w, 7, 4);
  const auto emit = [&](Dsp dsp, uint32_t variant) { EmitDsp(out, dsp, Rt(w), w, variant, Rd(w)); };
  if (kind == 4 && form >> 2 == 2) return emit(Dsp::kLongMultiplyHalves, form & 3);
  if (kind >> 1 == 2 && form >> 1 == 6) {
    return emit(Dsp::kLongMultiplyHalves, (form & 1) | (kind == 4 ? kPlusHigh : kMinusHigh));
  }
  if (kind == 6 && form == 6) return emit(Dsp::kLongMultiplyAddTwice, 0);
  out.Undefined();
}

}  // namespace

void DecodeDsp(Translator& out, uint32_t w) {
  if (!out.model().has_dsp) return out.Undefined();
  if (w >> 20 == 0xEAC) return PackHalves(out, w);
  if (w >> 24 == 0xFA) return RegisterOperation(out, w);
  if (w >> 24 == 0xFB) return Bit(w, 23) ? LongMultiply(out, w) : Multiply(out, w);
  if (w >> 24 != 0xF3 || Bits(w, 5, 4) != 0) return out.Undefined();
  out.Emit(Dsp::kSaturateHalves, Rd(w), Rn(w), !Bit(w, 23), (1U << Bits(w, 3, 0)) - 1);
}

}  // namespace dejanet::hw::thumb

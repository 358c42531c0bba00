// Decodes the floating-point extensions FPv4 and FPv5.

#include "dejanet/hw_models/cpu/arm/soft_float.h"
#include "dejanet/hw_models/cpu/arm/thumb.h"

namespace dejanet::hw::thumb {
namespace {

constexpr uint32_t kSignBit = 1U << 31;

// Each method returns false if the encoding is undefined.
class FloatDecoder {
 public:
  FloatDecoder(Translator& out, uint32_t w) : out_(&out), w_(w), is_double_(Bit(w, 8)) {}

  bool Decode() {
    const uint32_t top = w_ >> 24;
    if (top == 0xEC || top == 0xED) return Bits(w_, 24, 21) == 2 ? MovePair() : LoadOrStore();
    if (top == 0xEE && Bit(w_, 4)) return MoveWord();
    if (Bit(w_, 4) || (is_double_ && fpu() < Fpu::kV5Double)) return false;
    return top == 0xEE ? Arithmetic() : top == 0xFE && fpu() >= Fpu::kV5Single && Version5();
  }

  // An encoding can name 32 doubles, and these CPUs have 16.
  bool names_missing_register() const { return names_missing_register_; }

 private:
  Fpu fpu() const { return out_->model().fpu; }

  uint32_t Number(uint32_t field, bool extra, bool is_double) {
    names_missing_register_ |= is_double && extra;
    return kFirstFloat + 2 * field + (!is_double && extra);
  }
  uint32_t D(bool is_double) { return Number(Rt(w_), Bit(w_, 22), is_double); }
  uint32_t M(bool is_double) { return Number(Rm(w_), Bit(w_, 5), is_double); }
  uint32_t D() { return D(is_double_); }
  uint32_t M() { return M(is_double_); }
  uint32_t N() { return Number(Rn(w_), Bit(w_, 7), is_double_); }

  bool Emit(Float kind, uint32_t a, uint32_t b, uint32_t c, uint32_t imm = 0,
            Rounding rounding = Rounding::kAsSet) {
    out_->Emit(FloatOp{kind, is_double_}, a, b, c, imm).extra = static_cast<int16_t>(rounding);
    return true;
  }

  bool Move(uint32_t a, uint32_t c) {
    out_->Registers(Alu::kMove, a, kZero, c);
    return true;
  }

  // Copies a value, with `alu` applied to its sign.
  bool WithSign(Alu alu, uint32_t a, uint32_t b) {
    if (is_double_ && a != b) Move(a, b);
    out_->Immediate(alu, a + is_double_, b + is_double_, kSignBit);
    return true;
  }

  bool Constant(uint32_t a, uint64_t value) {
    out_->Constant(a, value);
    if (is_double_) out_->Constant(a + 1, value >> 32);
    return true;
  }

  bool MoveCore(uint32_t core, uint32_t floating) {
    return Bit(w_, 20) ? Move(core, floating) : Move(floating, core);
  }

  bool MovePair() {
    const uint32_t first = M();
    if (Bits(w_, 7, 6) != 0 || !Bit(w_, 4) || first + 1 == kFpscr) return false;
    return MoveCore(Rt(w_), first) && MoveCore(Rn(w_), first + 1);
  }

  bool MoveWord() {
    const uint32_t kind = Bits(w_, 23, 21);
    if (is_double_) return kind < 2 && Bits(w_, 6, 5) == 0 && MoveCore(Rt(w_), N() + kind);
    if (kind == 0) return MoveCore(Rt(w_), N());
    if (kind != 7 || Rn(w_) != 1) return false;
    if (Bit(w_, 20)) return Rt(w_) == kPc ? Emit(Float::kCopyFlags, 0, 0, 0) : Move(Rt(w_), kFpscr);
    out_->Immediate(Alu::kAnd, kFpscr, Rt(w_), kFpscrBits);
    return true;
  }

  bool LoadOrStore() {
    const bool before = Bit(w_, 24);
    const bool writes_back = Bit(w_, 21);
    const bool is_one = before && !writes_back;
    const uint32_t imm8 = Bits(w_, 7, 0);
    const uint32_t words = is_one ? 1 + is_double_ : imm8 & ~uint32_t{is_double_};
    const uint32_t first = D();
    if ((!is_one && before == Bit(w_, 23)) || words == 0 || first + words > kFpscr) return false;
    if (Rn(w_) == kPc && !is_one) return false;
    if (Rn(w_) == kPc) out_->Constant(kPc, AlignedPc(*out_));
    const int32_t step = static_cast<int32_t>(imm8) * (Bit(w_, 23) ? 4 : -4);
    const bool pushes = Rn(w_) == kSp && writes_back && before;
    const Transfer store = pushes ? Transfer::kPushRun : Transfer::kStoreRun;
    Op& op =
        out_->Emit(Bit(w_, 20) ? Transfer::kLoadRun : store,
                   writes_back ? Rn(w_) : uint32_t{kDiscard}, Rn(w_), words, before ? step : 0);
    op.list = first;
    op.extra = static_cast<int16_t>(step);
    return true;
  }

  // Unlike the fused ones, these round their product.
  bool MultiplyThenAdd(bool negates_product, bool negates_sum) {
    Emit(Float::kMultiply, kTemp, N(), M());
    if (negates_product) WithSign(Alu::kXor, kTemp, kTemp);
    if (negates_sum) WithSign(Alu::kXor, D(), D());
    return Emit(Float::kAdd, D(), D(), kTemp);
  }

  bool Arithmetic() {
    const bool other = Bit(w_, 6);
    // clang-format off
    switch (Bits(w_, 23, 23) << 2 | Bits(w_, 21, 20)) {
      case 0: return MultiplyThenAdd(other, false);
      case 1: return MultiplyThenAdd(other, true);
      case 2: return Emit(Float::kMultiply, D(), N(), M()) && (!other || WithSign(Alu::kXor, D(), D()));
      case 3: return Emit(other ? Float::kSub : Float::kAdd, D(), N(), M());
      case 4: return !other && Emit(Float::kDivide, D(), N(), M());
      case 5: return Emit(Float::kMultiplyAdd, D(), N(), M(), 2 | other);
      case 6: return Emit(Float::kMultiplyAdd, D(), N(), M(), other);
      default: return other ? WithOneOperand() : Immediate();
    }
    // clang-format on
  }

  // A sign, three bits of exponent and four of fraction.
  bool Immediate() {
    const FloatFormat format = is_double_ ? kDoubleFloat : kSingleFloat;
    const uint64_t exponent = format.bias() + (Bit(w_, 18) ? -3 : 1) + Bits(w_, 17, 16);
    const uint64_t magnitude = (exponent << 4 | Rm(w_)) << (format.fraction_bits - 4);
    return Bits(w_, 7, 4) == 0 && Constant(D(), magnitude | (Bit(w_, 19) ? format.sign_bit() : 0));
  }

  bool WithOneOperand() {
    const bool other = Bit(w_, 7);
    const bool is_v5 = fpu() >= Fpu::kV5Single;
    const Rounding rounding = other ? Rounding::kTowardZero : Rounding::kAsSet;
    switch (Rn(w_)) {
      case 0:
        if (other) return WithSign(Alu::kAndNot, D(), M());
        return Move(D(), M()) && (!is_double_ || Move(D() + 1, M() + 1));
      case 1:
        return other ? Emit(Float::kSquareRoot, D(), 0, M()) : WithSign(Alu::kXor, D(), M());
      case 2:
        return Emit(Float::kFromHalf, D(), 0, M(false), 16 * other);
      case 3:
        return Emit(Float::kToHalf, D(false), 0, M(), 16 * other);
      case 4:
        return Emit(Float::kCompare, 0, D(), M(), other);
      case 5:
        return Bits(w_, 5, 0) == 0 && Constant(kTemp, 0) &&
               Emit(Float::kCompare, 0, D(), kTemp, other);
      case 6:
        return is_v5 && Emit(Float::kRound, D(), 0, M(), 0, rounding);
      case 7:
        if (!other) return is_v5 && Emit(Float::kRound, D(), 0, M(), 1);
        return fpu() == Fpu::kV5Double && Emit(Float::kToOtherWidth, D(!is_double_), 0, M());
      case 8:
        return Emit(other ? Float::kFromSigned : Float::kFromUnsigned, D(), 32, M(false));
      case 9:
        return false;
      case 12:
      case 13:
        return ToInteger(Bit(w_, 16), rounding);
      default:
        return FixedPoint();
    }
  }

  bool ToInteger(bool is_signed, Rounding rounding) {
    return Emit(is_signed ? Float::kToSigned : Float::kToUnsigned, D(false), 32, M(), 0, rounding);
  }

  bool FixedPoint() {
    const bool is_signed = !Bit(w_, 16);
    const uint32_t bits = Bit(w_, 7) ? 32 : 16;
    const uint32_t whole_bits = Rm(w_) << 1 | Bits(w_, 5, 5);
    if (whole_bits > bits) return false;
    if (!Bit(w_, 18)) {
      return Emit(is_signed ? Float::kFromSigned : Float::kFromUnsigned, D(), bits, D(),
                  bits - whole_bits, Rounding::kNearestEven);
    }
    Emit(is_signed ? Float::kToSigned : Float::kToUnsigned, D(), bits, D(), bits - whole_bits,
         Rounding::kTowardZero);
    if (is_double_) out_->Immediate(Alu::kAsr, D() + 1, is_signed ? D() : uint32_t{kZero}, 31);
    return true;
  }

  bool Version5() {
    using enum Rounding;
    static constexpr Condition kConditions[] = {Condition::kEq, Condition::kVs, Condition::kGe,
                                                Condition::kGt};
    static constexpr Rounding kRoundings[] = {kNearestAway, kNearestEven, kUp, kDown};
    if (!Bit(w_, 23)) {
      out_->Emit(FloatOp{Float::kSelect, is_double_}, D(), N(), M()).extra =
          static_cast<int16_t>(kConditions[Bits(w_, 21, 20)]);
      return !Bit(w_, 6);
    }
    if (Bits(w_, 21, 20) == 0)
      return Emit(Bit(w_, 6) ? Float::kLesser : Float::kGreater, D(), N(), M());
    if (Bits(w_, 21, 19) != 7 || !Bit(w_, 6)) return false;
    const Rounding rounding = kRoundings[Bits(w_, 17, 16)];
    if (Bit(w_, 18)) return ToInteger(Bit(w_, 7), rounding);
    return !Bit(w_, 7) && Emit(Float::kRound, D(), 0, M(), 0, rounding);
  }

  Translator* out_;
  uint32_t w_;
  bool is_double_;
  bool names_missing_register_ = false;
};

}  // namespace

void DecodeCoprocessor(Translator& out, uint32_t w) {
  if (out.model().fpu == Fpu::kNone || Bits(w, 11, 9) != 5) return out.Raise(Trap::kCoprocessor, w);
  out.Emit(Special::kUseFloat).extra = static_cast<int16_t>(System::kUseFloat);
  FloatDecoder decoder(out, w);
  if (!decoder.Decode() || decoder.names_missing_register()) out.Undefined();
}

}  // namespace dejanet::hw::thumb

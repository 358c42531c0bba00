#include "dejanet/hw_models/cpu/translator.h"

namespace dejanet::hw {
namespace {

constexpr int kLongestItBlock = 4;
constexpr uint8_t kAlways = 14;

}  // namespace

int Translator::Translate(Range code, uint8_t it, int most) {
  ops_->clear();
  pc_ = code.base;
  next_it_ = it;
  count_ = 0;
  ended_ = false;
  uint32_t next = pc_;
  while (!ended_ && count_ < most) {
    // A trace that starts inside an IT block cannot be kept, so try not to end inside one.
    if (next_it_ == 0 && (it != 0 || count_ >= kLongestTrace - kLongestItBlock)) break;
    const uint32_t previous = pc_;
    pc_ = next;
    if (!FetchInstruction(code)) {
      pc_ = previous;
      break;
    }
    TranslateInstruction();
    next = next_pc();
  }
  if (!ended_) Emit(next_it_ == 0 ? Flow::kGoto : Flow::kPause, 0, 0, next_it_, next);
  pc_ = next;
  return count_;
}

std::optional<uint32_t> Translator::Fetch(uint32_t address, int size) const {
  uint32_t value = 0;
  const std::span bytes(reinterpret_cast<uint8_t*>(&value), size);
  return memory_->Peek(address, bytes) ? std::optional(value) : std::nullopt;
}

bool Translator::FetchInstruction(Range code) {
  const std::optional<uint32_t> first = Fetch(pc_, 2);
  if (!first) return false;
  const bool is_wide = IsArm(isa_) ? *first >= 0xE800 : (*first & 3) == 3;
  const std::optional<uint32_t> second = is_wide ? Fetch(pc_ + 2, 2) : 0;
  if (!second || !code.Contains(pc_ + (is_wide ? 3 : 1))) return false;
  size_ = is_wide ? 4 : 2;
  encoding_ = is_wide && IsArm(isa_) ? *first << 16 | *second : *second << 16 | *first;
  return true;
}

void Translator::TranslateInstruction() {
  ++count_;
  it_ = next_it_;
  next_it_ = AdvanceIt(it_);
  if (memory_->contents().marks.contains(pc_)) Emit(Flow::kMark);
  first_op_ = ops_->size();
  if (!IsArm(isa_)) return DecodeRiscv(*this, size_ == 4 ? encoding_ : ExpandCompressed(encoding_));

  const bool is_breakpoint = size_ == 2 && encoding_ >> 8 == 0xBE;  // It ignores its condition.
  const bool is_guarded = it_ != 0 && it_ >> 4 < kAlways && !is_breakpoint;
  const size_t guard = ops_->size();
  if (is_guarded) Emit(BranchOp{Test::kGuard, static_cast<Condition>(it_ >> 4)});
  first_op_ = ops_->size();
  (size_ == 4 ? DecodeThumb32 : DecodeThumb16)(*this, encoding_);
  if (is_guarded) {
    (*ops_)[guard].op.imm = ops_->size() - guard - 1;
    ended_ = false;
  }
}

Op& Translator::Emit(Opcode code, uint32_t a, uint32_t b, uint32_t c, uint32_t imm) {
  Op& op = ops_->emplace_back(DecodedOp{.code = code}).op;
  op.imm = imm;
  op.a = a;
  op.b = b;
  op.c = c;
  op.count = count_;
  op.it = it_;
  op.size = size_;
  op.pc = pc_;
  return op;
}

void Translator::Registers(Alu alu, uint32_t a, uint32_t b, uint32_t c, bool set_flags) {
  Emit(AluOp{alu, Operand::kRegister, set_flags}, a, b, c);
}

void Translator::Immediate(Alu alu, uint32_t a, uint32_t b, uint32_t imm, bool set_flags) {
  Emit(AluOp{alu, Operand::kImmediate, set_flags}, a, b, 0, imm);
}

void Translator::MoveStack(uint32_t sp, uint32_t amount) {
  if (!Bit(amount, 31)) return Immediate(Alu::kAdd, sp, sp, amount);
  Emit(Special::kGrowStack, sp, sp, 0, amount);
}

void Translator::MoveStack(uint32_t sp, Alu alu, uint32_t c) {
  Registers(Alu::kMove, kOldSp, kZero, sp);
  Registers(alu, sp, sp, c);
  Emit(Special::kCheckStack, sp, kOldSp);
}

void Translator::BranchOnFlags(Condition condition, int32_t offset) {
  if (offset != static_cast<int16_t>(offset)) {
    Emit(BranchOp{Test::kGuard, condition}, 0, 0, 0, 1);
    Emit(Flow::kGoto, 0, 0, 0, pc_ + offset);
    return;
  }
  // A comparison just before the branch becomes one op with it.
  const AluOp* alu = ops_->empty() ? nullptr : std::get_if<AluOp>(&ops_->back().code);
  if (alu != nullptr && alu->alu == Alu::kSub && alu->set_flags &&
      alu->operand != Operand::kShiftedLeft && ops_->back().op.it == 0) {
    const Test test =
        alu->operand == Operand::kRegister ? Test::kSubtractRegister : Test::kSubtractImmediate;
    const Op last = ops_->back().op;
    ops_->pop_back();
    Emit(BranchOp{test, condition}, last.a, last.b, last.c, last.imm).extra =
        static_cast<int16_t>(offset);
    return;
  }
  Emit(BranchOp{Test::kFlags, condition}).extra = static_cast<int16_t>(offset);
}

void Translator::BranchOnCompare(Condition condition, uint32_t b, uint32_t c, int32_t offset) {
  Emit(BranchOp{Test::kCompare, condition}, 0, b, c).extra = static_cast<int16_t>(offset);
}

Op& Translator::End(Flow flow, uint32_t a, uint32_t b, uint32_t imm) {
  ended_ = true;
  return Emit(flow, a, b, 0, imm);
}

void Translator::Goto(uint32_t target) {
  End(target == pc_ ? Flow::kSpin : Flow::kGoto, 0, 0, target);
}

void Translator::Call(uint32_t target, uint32_t link_register) {
  End(Flow::kCall, link_register, 0, target).c = IsArm(isa_);
}

void Translator::Undefined() {
  ops_->resize(first_op_);
  Raise(Trap::kUndefined, encoding_);
}

void Translator::Raise(Trap trap, uint32_t value) {
  End(Flow::kTrap, 0, 0, value).extra = static_cast<int16_t>(trap);
}

}  // namespace dejanet::hw

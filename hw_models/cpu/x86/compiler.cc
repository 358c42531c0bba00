// Walks a trace, and writes the code that passes control.

#include "dejanet/hw_models/cpu/compiler.h"

#include <xmmintrin.h>

#include <cstddef>
#include <unordered_map>
#include <utility>
#include <variant>
#include <vector>

#include "dejanet/hw_models/cpu/flow_ops.h"
#include "dejanet/hw_models/cpu/x86/float_emitter.h"

namespace dejanet::hw::x86 {
namespace {

// Well above what the longest takes, a push of 32 registers.
constexpr size_t kMostBytesForAnOp = 1024;
constexpr size_t kAlignment = 16;

Condition Opposite(Condition condition) {
  return static_cast<Condition>(static_cast<int>(condition) ^ 1);
}

// Which flags must be right before an op, if `after` must be after it. Wherever the interpreter
// may take over, all must.
uint8_t FlagsNeededBefore(const Opcode& code, uint8_t after) {
  if (const auto* branch = std::get_if<BranchOp>(&code)) {
    const bool subtracts =
        branch->test == Test::kSubtractRegister || branch->test == Test::kSubtractImmediate;
    return subtracts ? 0 : kAllFlags;
  }
  const auto* op = std::get_if<AluOp>(&code);
  if (op == nullptr || op->alu >= Alu::kLongRor) return kAllFlags;
  const uint8_t written = op->alu <= Alu::kSubCarry ? kAllFlags : kResultFlags;
  const bool reads_carry =
      op->alu == Alu::kAddCarry || op->alu == Alu::kSubCarry || op->alu == Alu::kRrx;
  return (op->set_flags ? after & ~written : after) | (reads_carry ? kCarryFlag : 0);
}

bool WritesSingle(const Opcode& code) {
  const auto* op = std::get_if<FloatOp>(&code);
  return op != nullptr && !op->is_double &&
         (op->kind <= Float::kSquareRoot || op->kind == Float::kFromUnsigned ||
          op->kind == Float::kFromSigned);
}

void LeaveAtHead(Core& core, const Op* head, int64_t fuel) {
  ops::LeaveTo(core, head->pc, 0, fuel);
}

void TakeNearBranch(Core& core, const Op* op, int64_t fuel) {
  DEJANET_TAKE_BRANCH(core, op, fuel, true);
}

class TraceCompiler final : public Compiler, public FloatEmitter {
 public:
  explicit TraceCompiler(size_t most_bytes) : FloatEmitter(most_bytes) {
    // UBSan reads the bytes before a function that is called through a pointer.
    nop(kAlignment);
    setProtectModeRE();
  }

  void Compile(const Core& core, Op& head, std::span<Op> ops,
               std::span<const Opcode> codes) noexcept override {
    if (getSize() + (ops.size() + 1) * kMostBytesForAnOp > maxSize_) return;
    // A limit on the process's data may refuse this.
    if (!setProtectModeRW(/*throwException=*/false)) return;
    StartTrace(core);
    for (size_t i = 0; i < ops.size(); ++i) {
      if (WritesSingle(codes[i])) KeepCopyOf(ops[i].a);
    }
    EmitHead(head);
    EmitOps(ops, codes);
    FinishTrace();
    Link();
    setProtectModeRE();
  }

  size_t bytes() const override { return getSize(); }

 private:
  // A jump's place is that of its end, from which its distance counts.
  struct Target {
    size_t start = 0;  // Of its code, or zero.
    std::vector<size_t> jumps;
  };

  // Where a guard leads.
  struct Join {
    const Op* op = nullptr;
    Label* label = nullptr;
    int charged = 0;
    uint8_t known = 0;
  };

  void EmitHead(Op& head) {
    align(kAlignment);
    targets_[head.pc].start = getSize();
    head.run = getCurr<Handler>();
    StartOp(head);
    UpdateCopies();
    pc_ = head.pc;
    again_ = &NewLabel();
    L(*again_);
    test(rdx, rdx);
    js(HandOver(LeaveAtHead));
  }

  void EmitOps(std::span<Op> ops, std::span<const Opcode> codes) {
    std::vector<uint8_t> needed(ops.size(), kAllFlags);
    for (size_t i = ops.size() - 1; i > 0; --i) {
      needed[i - 1] = FlagsNeededBefore(codes[i], needed[i]);
    }
    join_ = {};
    ForgetAllBut(0);
    bool may_be_interpreting = false;
    for (size_t i = 0; i < ops.size(); ++i) {
      if (join_.op == &ops[i]) {
        Charge(join_.charged);
        ForgetAllBut(join_.known);
        L(*join_.label);
      }
      StartOp(ops[i]);
      // An instruction's later ops may be copied out and run alone, so they keep their handlers.
      if (may_be_interpreting && ops[i].count != ops[i - 1].count) {
        AddWayBack(ops[i]);
        may_be_interpreting = false;
      }
      needed_ = needed[i];
      std::visit([this](auto code) { Emit(code); }, codes[i]);
      if (ops[i].a == kFpscr) ForgetAllBut(kFloatReady);
      may_be_interpreting |= may_interpret();
    }
  }

  // Has the interpreter come here when it reaches `op`.
  void AddWayBack(Op& op) {
    Label& here = NewLabel();
    L(here);
    Label& interpreter = known() != 0 ? HandOver(op.run) : here;
    Aside([this, &op, &here, count = charged(), facts = known(), &interpreter] {
      op.run = getCurr<Handler>();
      if (count != 0) sub(rdx, count);
      Check(facts, interpreter);
      UpdateCopies();
      jmp(here);
    });
  }

  // Joins the new trace's branches to the code that there is, and older branches to the new trace.
  void Link() {
    unlinked_.push_back(pc_);
    for (const uint32_t address : unlinked_) {
      Target& target = targets_[address];
      if (target.start == 0) continue;
      for (const size_t jump : target.jumps) rewrite(jump - 4, target.start - jump, 4);
      target.jumps.clear();
    }
    unlinked_.clear();
  }

  // `jump` writes a jump to a label. That leads to `handler` until the target is compiled.
  void BranchTo(uint32_t target, Handler handler, auto jump) {
    if (target == pc_) return jump(*again_);
    jump(HandOver(handler));
    targets_[target].jumps.push_back(getSize());
    unlinked_.push_back(target);
  }

  void Emit(AluOp code) { EmitAlu(code, needed_); }
  void Emit(AccessOp code) { EmitAccess(code); }
  void Emit(Transfer kind) { EmitTransfer(kind); }
  void Emit(Dsp kind) { EmitDsp(kind); }
  void Emit(FloatOp code) { EmitFloat(code); }

  void Emit(Special kind) {
    switch (kind) {
      case Special::kSetCarry:
        return mov(Field(core().carry), op().imm != 0);
      case Special::kExtract:
      case Special::kExtractSigned:
        return EmitExtract(kind == Special::kExtractSigned);
      case Special::kInsert:
        return EmitInsert();
      case Special::kSaturate:
        return EmitSaturate();
      case Special::kLongMultiply:
      case Special::kLongMultiplySigned:
        return EmitLongMultiply(kind == Special::kLongMultiplySigned);
      case Special::kGrowStack:
        return EmitGrowStack();
      case Special::kCheckStack:
        return jmp(Interpreter());
      case Special::kUseFloat:
        return Require(kFloatReady);
    }
  }

  void Emit(Flow kind) {
    if (kind == Flow::kJump || kind == Flow::kExchange) return Jump(kind == Flow::kExchange);
    if (kind != Flow::kGoto && kind != Flow::kCall) return jmp(Interpreter());
    if (kind == Flow::kCall) mov(R(op().a), op().pc + op().size + op().c);
    Charge(op().count);
    BranchTo(op().imm, ops::Goto, [&](const Label& label) { jmp(label); });
  }

  void Emit(BranchOp code) {
    if (code.test == Test::kGuard) {
      join_ = {&op() + op().imm + 1, &NewLabel(), charged(), known()};
      return JumpIf(Opposite(TestFlags(code.condition)), *join_.label);
    }
    Charge(op().count);
    if (code.test == Test::kFlags) {
      code.condition = TestFlags(code.condition);
    } else if (code.test != Test::kCompare) {
      const bool is_immediate = code.test == Test::kSubtractImmediate;
      EmitAlu({Alu::kSub, is_immediate ? Operand::kImmediate : Operand::kRegister, true},
              kAllFlags);
    } else {
      mov(eax, R(op().b));
      cmp(eax, R(op().c));
    }
    BranchTo(ops::TargetOf(op(), /*is_near=*/true), TakeNearBranch,
             [&](const Label& label) { JumpIf(code.condition, label); });
  }

  // As ops::Jump().
  void Jump(bool exchanges) {
    Charge(op().count);
    test(rdx, rdx);
    js(Interpreter());
    mov(eax, R(op().b));
    if (exchanges) {
      xor_(eax, 1);
    } else {
      if (op().imm != 0) add(eax, op().imm);
      and_(eax, ~1U);
    }
    mov(ecx, eax);
    shr(ecx, 1);
    and_(ecx, Field(core().table.mask));
    static_assert(sizeof(Entry) == 1 << 4);
    shl(ecx, 4);
    add(rcx, qword[PlaceOf(&core().table.entries)]);
    cmp(eax, dword[rcx + offsetof(Entry, pc)]);
    jne(Interpreter());
    mov(rsi, qword[rcx + offsetof(Entry, ops)]);
    jmp(qword[rsi + offsetof(Op, run)]);
  }

  // Tests the Core's flags, and returns the condition for JumpIf() that then means the same.
  Condition TestFlags(Condition condition) {
    using enum Condition;
    if (static_cast<int>(condition) % 2 != 0) return Opposite(TestFlags(Opposite(condition)));
    const Address low_result = dword[PlaceOf(&core().result)];
    if (condition == kEq || condition == kMi) {
      cmp(condition == kEq ? low_result : Field(core().result), 0);
      return condition;
    }
    if (condition == kCs || condition == kVs) {
      cmp(Field(condition == kCs ? core().carry : core().overflow), 0);
      return kNe;
    }
    if (condition == kHi) {
      movzx(eax, Field(core().carry));
      neg(eax);
    } else {
      mov(rax, Field(core().result));
      shr(rax, 63);
      xor_(al, Field(core().overflow));
      if (condition == kGe) return kEq;
      sub(eax, 1);
    }
    // All of eax is set if the condition holds but for a result of zero.
    test(low_result, eax);
    return kNe;
  }

  // By the host's flags, as a subtraction leaves them.
  void JumpIf(Condition condition, const Label& label) {
    using Code = Xbyak::CodeGenerator;
    static constexpr void (Code::* kJumps[])(const Label&, LabelType) = {
        &Code::je,  &Code::jne, &Code::jae, &Code::jb,  &Code::js, &Code::jns, &Code::jo,
        &Code::jno, &Code::ja,  &Code::jbe, &Code::jge, &Code::jl, &Code::jg,  &Code::jle};
    (this->*kJumps[static_cast<size_t>(condition)])(label, T_NEAR);
  }

  std::unordered_map<uint32_t, Target> targets_;  // By address.
  std::vector<uint32_t> unlinked_;
  uint32_t pc_ = 0;         // Of the trace.
  Label* again_ = nullptr;  // Its start, for its own loops.
  Join join_;
  uint8_t needed_ = kAllFlags;  // After the op.
};

}  // namespace
}  // namespace dejanet::hw::x86

namespace dejanet::hw {

std::unique_ptr<Compiler> Compiler::Create(size_t most_bytes) {
  try {
    return std::make_unique<x86::TraceCompiler>(most_bytes);
  } catch (const Xbyak::Error&) {
    return nullptr;
  }
}

uint32_t Compiler::HostFloatMode() {
  // A program may have changed its modes, as linking with -ffast-math does.
  const bool is_default = (_mm_getcsr() & ~_MM_EXCEPT_MASK) == _MM_MASK_MASK;
  return is_default ? x86::kUsualFloatMode : ~x86::kFloatModeBits;
}

}  // namespace dejanet::hw

// Both instruction sets decode to one set of micro-operations. A trace is a straight run of them
// that is entered at its start and left by any taken branch. Each op's handler does its work and
// tail-calls the next one's, and only a taken branch counts instructions. Decoders give plain data,
// an Opcode and its operands, and bind.h picks the handlers afterwards.

#ifndef DEJANET_HW_MODELS_CPU_OP_H_
#define DEJANET_HW_MODELS_CPU_OP_H_

#include <cstdint>
#include <variant>

namespace dejanet::hw {

struct Core;
struct Op;
class TraceCache;

// A branch goes on into the next trace while `fuel`, less the instructions done, is not negative.
using Handler = void (*)(Core& core, const Op* op, int64_t fuel);

inline constexpr int kLongestTrace = 48;  // In instructions.

struct Op {
  Handler run = nullptr;
  union {
    mutable const Op* link = nullptr;  // A branch's target trace, once it is known.
    uint64_t list;                     // Registers to transfer, four bits each.
    TraceCache* cache;                 // Of the trace that this op is the head of.
  };
  uint32_t imm = 0;
  uint8_t a = 0;  // The destination, or what a store stores.
  uint8_t b = 0;
  uint8_t c = 0;
  uint8_t count = 0;  // Instructions in the trace, up to and with this op's own.
  int16_t extra = 0;
  // Of the instruction that the op is part of.
  uint8_t it = 0;
  uint8_t size = 0;
  uint32_t pc = 0;
};

// Registers beyond the general ones. A double lies in two that are next to each other, such as
// kTemp and kOldSp.
enum Spare : uint8_t {
  kTemp = 32,
  kOldSp,
  kZero,
  kDiscard,
  kFirstFloat,  // Arm's s0.
  kFpscr = kFirstFloat + 32,
  kRegisterCount,
};

inline constexpr uint32_t kFpscrBits = 0xF7C0009F;  // Those that exist.

// Thumb's ITSTATE after one more instruction.
constexpr uint8_t AdvanceIt(uint8_t it) {
  return (it & 7) == 0 ? 0 : (it & 0xE0) | (it << 1 & 0x1F);
}

// r[a] = r[b] OP operand.
enum class Alu : uint8_t {
  // These may set flags. Shifts take their amount modulo 32.
  kAdd,
  kSub,
  kReverseSub,
  kAddCarry,
  kSubCarry,
  kAnd,
  kOr,
  kXor,
  kAndNot,
  kOrNot,
  kMove,
  kMoveNot,
  kMultiply,
  kLsl,
  kLsr,
  kAsr,
  kRor,
  kRrx,
  // By the operand's low byte, as Arm shifts by a register.
  kLongLsl,
  kLongLsr,
  kLongAsr,
  kLongRor,
  // These never set flags.
  kLess,
  kLessUnsigned,
  kHighProduct,
  kHighProductMixed,
  kHighProductUnsigned,
  kDivide,
  kDivideUnsigned,
  kRemainder,
  kRemainderUnsigned,  // As RISC-V defines them.
  kLeadingZeros,
  kReverseBits,
  kReverseBytes,
  kSwapInHalves,
  kSwapSignedHalf,
  kCount,
};
enum class Operand : uint8_t { kRegister, kImmediate, kShiftedLeft };  // r[c], imm, r[c] << imm.
struct AluOp {
  Alu alu;
  Operand operand;
  bool set_flags;
};

enum class Special : uint8_t {
  kSetCarry,  // To imm.
  kExtract,   // r[a] = r[b] << c >> imm.
  kExtractSigned,
  kInsert,        // The bits of r[a] in the mask imm come from r[b] << c.
  kSaturate,      // r[a] = r[b], clamped to the range from -c * (imm + 1) to imm.
  kLongMultiply,  // r[imm]:r[a] = r[b] * r[c], plus its old value if `extra`.
  kLongMultiplySigned,
  kGrowStack,   // r[a] = r[b] + imm, where r[b] is the stack pointer.
  kCheckStack,  // The stack pointer has moved from r[b] to r[a].
  kUseFloat,    // As Flow::kSystem, unless Core::float_ready.
};

enum class Width : uint8_t { kByte, kHalf, kWord, kSignedByte, kSignedHalf };
enum class Addressing : uint8_t {
  kOffset,       // r[b] + imm.
  kIndexed,      // r[b] + (r[c] << imm).
  kPreIndexed,   // r[b] += imm, before the access.
  kPostIndexed,  // Or after it.
};
struct AccessOp {
  bool loads;
  Width width;
  Addressing addressing;
};

// c words of `list` at r[b] + imm, and r[a] = r[b] + extra. A run's registers follow one another
// from r[list].
enum class Transfer : uint8_t { kLoad, kStore, kPush, kLoadRun, kStoreRun, kPushRun };

constexpr bool Loads(Transfer kind) {
  return kind == Transfer::kLoad || kind == Transfer::kLoadRun;
}
constexpr bool Pushes(Transfer kind) {
  return kind == Transfer::kPush || kind == Transfer::kPushRun;
}
constexpr uint32_t RegisterOf(Transfer kind, const Op& op, int word) {
  return kind >= Transfer::kLoadRun ? op.list + word : op.list >> 4 * word & 15;
}

// In Arm's encoding.
enum class Condition : uint8_t {
  kEq,
  kNe,
  kCs,
  kCc,
  kMi,
  kPl,
  kVs,
  kVc,
  kHi,
  kLs,
  kGe,
  kLt,
  kGt,
  kLe
};
enum class Test : uint8_t {
  // These go to pc + extra if the condition holds.
  kFlags,
  kCompare,           // Of r[b] with r[c].
  kSubtractRegister,  // Of the flags that a subtraction sets, as an AluOp would.
  kSubtractImmediate,
  kGuard,  // Passes over the next `imm` ops unless the condition holds.
};
struct BranchOp {
  Test test;
  Condition condition;
};

enum class Flow : uint8_t {
  kGoto,      // To imm.
  kCall,      // To imm, with the address of the next instruction, plus c, in r[a].
  kJump,      // To r[b] + imm, without its lowest bit.
  kExchange,  // To r[b], as Arm's BX.
  kPause,     // Back to the run loop, at imm with the IT state c.
  kSpin,      // The instruction branches to itself.
  kTrap,      // Raises the Trap `extra`, with imm as its value.
  kSystem,    // Core::ExecuteSystem().
  kMark,      // Supervisor::OnMark().
};

// Arm's DSP extension: r[a] comes from r[b] and r[c]. Where a variant is named, it is `extra`, in
// the instruction's own bits.
enum class Dsp : uint8_t {
  kParallel,       // In lanes. The variant is op1, a zero, U and op2.
  kSaturatingAdd,  // Of r[b] to r[c]. The variant says to subtract, and to double r[b] first.
  kSelect,
  kAddHalves,       // Of the low bytes of r[c]'s halves, which are signed if `extra`.
  kSaturateHalves,  // As Special::kSaturate.
  // These add r[imm].
  kMultiplyHalves,  // The variant is a HalfProduct.
  kMultiplyWordByHalf,
  kMultiplyHigh,  // The variant says to subtract, and to round.
  kSumDifferences,
  // These change r[imm]:r[a].
  kLongMultiplyHalves,  // The variant is a HalfProduct.
  kLongMultiplyAddTwice,
};
// The product of the low halves, unless these say otherwise.
enum HalfProduct : uint8_t { kSwapSecond = 1, kSwapFirst = 2, kPlusHigh = 4, kMinusHigh = 8 };

// Floating point: r[a] comes from r[b] and r[c], or from r[c] alone.
enum class Float : uint8_t {
  kAdd,
  kSub,
  kMultiply,
  kMultiplyAdd,  // Adds to r[a]. Bit 0 of imm negates r[b] first, and bit 1 r[a].
  kDivide,
  kSquareRoot,
  kGreater,
  kLesser,
  kSelect,   // r[b] if the Condition `extra` holds.
  kCompare,  // r[b] with r[c]. Any NaN is invalid if imm.
  kRound,    // By the Rounding `extra`. It may be inexact if imm.
  kToOtherWidth,
  kToHalf,  // The half is imm bits up in its register.
  kFromHalf,
  // By the Rounding `extra`. The integer has b bits, of which imm are a fraction.
  kToUnsigned,
  kToSigned,
  kFromUnsigned,
  kFromSigned,
  kCopyFlags,  // From FPSCR to the CPU's own.
};
struct FloatOp {
  Float kind;
  bool is_double;
};

using Opcode = std::variant<AluOp, Special, AccessOp, Transfer, BranchOp, Flow, Dsp, FloatOp>;

struct DecodedOp {
  Opcode code;
  Op op;  // With no handler.
};

}  // namespace dejanet::hw

#endif  // DEJANET_HW_MODELS_CPU_OP_H_

// What the Thumb decoders and the CPU agree on.

#ifndef DEJANET_HW_MODELS_CPU_ARM_THUMB_H_
#define DEJANET_HW_MODELS_CPU_ARM_THUMB_H_

#include <cstdint>

#include "dejanet/hw_models/cpu/translator.h"

namespace dejanet::hw::thumb {

// r[kPc] is only a scratch register, through which the program counter is read and loaded.
enum Register : uint8_t { kSp = 13, kLr = 14, kPc = 15 };

enum class System : uint8_t {
  kReadSpecial,   // r[a] = the special register imm.
  kWriteSpecial,  // The special register imm = r[b].
  kChangeMasks,   // CPS, whose encoding is imm.
  kWaitForEvent,
  kWaitForInterrupt,
  kSendEvent,
  kLoadExclusive,   // r[a] = the c bytes at r[b].
  kStoreExclusive,  // The c bytes at r[b] = r[imm], and r[a] says whether it failed.
  kClearExclusive,
  kDivide,  // r[a] = r[b] / r[c], signed if imm.
  kSemihost,
  kLoadUnprivileged,   // r[a] = the c bytes at r[b] + imm.
  kStoreUnprivileged,  // The other way.
  kLoadAligned,        // These two likewise.
  kStoreAligned,
  kSetStack,    // The stack pointer = r[b], if its limit register allows that.
  kTestTarget,  // r[a] = what the MPU says of r[b], to unprivileged code if imm.
  kUseFloat,
};

// As MRS and MSR number them. Those below kMsp are views of xPSR.
enum SpecialRegister : uint8_t {
  kMsp = 8,
  kPsp = 9,
  kMspLimit = 10,
  kPspLimit = 11,
  kPrimask = 16,
  kBasepri = 17,
  kBasepriMax = 18,
  kFaultmask = 19,
  kControl = 20,
};
// The parts of xPSR that MSR writes, which are its op's c.
enum XpsrPart : uint8_t { kGeFlags = 1, kConditionFlags = 2 };

// The fields that most 32-bit encodings share.
inline uint32_t Rn(uint32_t w) { return Bits(w, 19, 16); }
inline uint32_t Rt(uint32_t w) { return Bits(w, 15, 12); }
inline uint32_t Rd(uint32_t w) { return Bits(w, 11, 8); }
inline uint32_t Rm(uint32_t w) { return Bits(w, 3, 0); }
inline uint32_t Imm5(uint32_t w) { return Bits(w, 14, 12) << 2 | Bits(w, 7, 6); }

// Any encoding that ARMv7-M's base leaves undefined, and any for a coprocessor.
void DecodeDsp(Translator& out, uint32_t w);
void DecodeCoprocessor(Translator& out, uint32_t w);

// The program counter as a literal's address counts from it.
inline uint32_t AlignedPc(const Translator& out) { return (out.pc() + 4) & ~3U; }

// r[a] = r[b], shifted as an instruction's type and five-bit amount say.
void ShiftByImmediate(Translator& out, uint32_t type, uint32_t amount, uint32_t a, uint32_t b,
                      bool set_flags);
void ShiftByRegister(Translator& out, uint32_t type, uint32_t a, uint32_t b, uint32_t c,
                     bool set_flags);
void Extend(Translator& out, uint32_t a, uint32_t b, int bits, bool is_signed);
// The stack pointer = r[b], from which it may be any distance.
void SetStack(Translator& out, uint32_t b);
// REV, REV16, RBIT or REVSH.
void Reverse(Translator& out, uint32_t type, uint32_t a, uint32_t c);
void Hint(Translator& out, uint32_t hint);

// The `count` registers of `list` at r[base] + offset; then r[base] += step.
void TransferList(Translator& out, bool load, uint64_t list, int count, uint32_t base,
                  int32_t offset, int32_t step);
// LDM and STM, with a bit in `mask` for each register.
void TransferMultiple(Translator& out, bool load, uint32_t mask, uint32_t base, bool descending,
                      bool write_back);

}  // namespace dejanet::hw::thumb

#endif  // DEJANET_HW_MODELS_CPU_ARM_THUMB_H_

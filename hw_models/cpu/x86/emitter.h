// What the code for every kind of op is written with. Xbyak is slow to compile, so this and the
// headers that build on it are parts of compiler.cc alone.

#ifndef DEJANET_HW_MODELS_CPU_X86_EMITTER_H_
#define DEJANET_HW_MODELS_CPU_X86_EMITTER_H_

#include <xbyak/xbyak.h>

#include <algorithm>
#include <cstdint>
#include <deque>
#include <functional>
#include <optional>
#include <utility>
#include <vector>

#include "dejanet/hw_models/cpu/core.h"
#include "dejanet/hw_models/cpu/op.h"

namespace dejanet::hw::x86 {

using Xbyak::Address;
using Xbyak::Label;
using Xbyak::Reg32;
using Xbyak::Reg64;
using Xbyak::Xmm;

// As in any handler, rdi is the Core and rdx the fuel. The code for an op may change rax, rcx, rsi,
// r8, xmm0 to xmm2 and the host's flags.
class Emitter : public Xbyak::CodeGenerator {
 protected:
  explicit Emitter(size_t most_bytes) : CodeGenerator(most_bytes, Xbyak::DontSetProtectRWE) {
    setDefaultJmpNEAR(true);
  }

  const Core& core() const { return *core_; }
  const Op& op() const { return *op_; }

  // Both take a part of core(), and give the same part of the Core that runs.
  Xbyak::RegExp PlaceOf(const void* field) const {
    return rdi + (static_cast<const char*>(field) - reinterpret_cast<const char*>(core_));
  }
  template <class T>
  Address Field(const T& field) const {
    return Xbyak::AddressFrame(8 * sizeof(T))[PlaceOf(&field)];
  }
  Xbyak::RegExp PlaceOfRegister(uint32_t number) const { return PlaceOf(&core_->r[number]); }
  Address R(uint32_t number) const { return dword[PlaceOfRegister(number)]; }

  // A float takes several times as long to pass through memory as to be added. So a trace keeps a
  // copy of the registers that its float ops write, each in one of the host's from xmm3 on.
  void KeepCopyOf(uint8_t number) {
    if (!CopyOf(number) && copied_.size() < kMostCopies) copied_.push_back(number);
  }
  std::optional<Xmm> CopyOf(uint32_t number) const {
    const auto found = std::ranges::find(copied_, number);
    if (found == copied_.end()) return std::nullopt;
    return Xmm(kFirstCopy + static_cast<int>(found - copied_.begin()));
  }
  // Call it after any write to a register but Put().
  void UpdateCopy(uint32_t number) {
    if (const std::optional<Xmm> copy = CopyOf(number)) movss(*copy, R(number));
  }
  void UpdateCopies() {
    for (const uint8_t number : copied_) UpdateCopy(number);
  }

  void Put(uint32_t number, const Reg32& value) {
    if (number != kDiscard) mov(R(number), value);
    if (const std::optional<Xmm> copy = CopyOf(number)) movd(*copy, value);
  }
  // r[imm]:r[a] = rax, plus its old value if `accumulates`.
  void PutLong(bool accumulates) {
    if (accumulates) {
      mov(ecx, R(op().imm));
      shl(rcx, 32);
      add(rax, rcx);
      mov(ecx, R(op().a));
      add(rax, rcx);
    }
    Put(op().a, eax);
    shr(rax, 32);
    Put(op().imm, eax);
  }

  // Brings the instructions taken from the fuel to `count`. The interpreter takes them when it
  // leaves a trace. Here they go before each branch, which can then jump straight to its target.
  void Charge(int count) {
    if (count != charged_) sub(rdx, count - charged_);
    charged_ = count;
  }
  int charged() const { return charged_; }

  Label& NewLabel() { return labels_.emplace_back(); }
  // A place out of the way, whose code `write` adds once the trace's own is done.
  Label& Aside(std::function<void()> write) {
    return *asides_.emplace_back(&NewLabel(), std::move(write)).first;
  }
  // A place that calls `handler` for op(), with the fuel as the interpreter would have it.
  Label& HandOver(Handler handler) {
    return Aside([this, handler, from = op_, refund = charged_] {
      if (refund != 0) add(rdx, refund);
      mov(rsi, reinterpret_cast<uintptr_t>(from));
      mov(rax, reinterpret_cast<uintptr_t>(handler));
      jmp(rax);
    });
  }
  // Where to jump to have op() interpreted after all. Nothing in the Core may have changed, and
  // an op must Charge() before it first asks.
  Label& Interpreter() {
    if (interpreter_ == nullptr) interpreter_ = &HandOver(op_->run);
    return *interpreter_;
  }
  bool may_interpret() const { return interpreter_ != nullptr; }

  void StartTrace(const Core& core) {
    core_ = &core;
    charged_ = 0;
    copied_.clear();
  }
  void StartOp(const Op& op) {
    op_ = &op;
    interpreter_ = nullptr;
  }
  void FinishTrace() {
    for (const auto& [label, write] : asides_) {
      L(*label);
      write();
    }
    asides_.clear();
    labels_.clear();
  }

 private:
  static constexpr int kFirstCopy = 3;
  static constexpr size_t kMostCopies = 16 - kFirstCopy;

  const Core* core_ = nullptr;
  const Op* op_ = nullptr;
  int charged_ = 0;
  Label* interpreter_ = nullptr;
  std::vector<uint8_t> copied_;
  std::deque<Label> labels_;
  std::deque<std::pair<Label*, std::function<void()>>> asides_;
};

}  // namespace dejanet::hw::x86

#endif  // DEJANET_HW_MODELS_CPU_X86_EMITTER_H_

#include "dejanet/hw_models/cpu/memory_ops.h"

#include <array>
#include <cstring>
#include <utility>

#include "dejanet/hw_models/cpu/bind.h"
#include "dejanet/hw_models/cpu/core.h"
#include "dejanet/hw_models/cpu/op.h"

namespace dejanet::hw {
namespace {

using namespace ops;  // NOLINT(google-build-using-namespace): this file's own header.

constexpr size_t kLongestTransfer = 16;
constexpr size_t kLongestRun = 32;

template <class T>
constexpr std::array kLoads = {Load<T, Addressing::kOffset>, Load<T, Addressing::kIndexed>,
                               Load<T, Addressing::kPreIndexed>, Load<T, Addressing::kPostIndexed>};
template <class T>
constexpr std::array kStores = {Store<T, Addressing::kOffset>, Store<T, Addressing::kIndexed>,
                                Store<T, Addressing::kPreIndexed>,
                                Store<T, Addressing::kPostIndexed>};

// No register changes unless every word is transferred.
template <Transfer kKind>
bool TransferSlowly(Core& core, const Op& op) {
  const auto word = [&](int i) -> uint32_t& { return core.r[RegisterOf(kKind, op, i)]; };
  const uint32_t base = core.r[op.b];
  if (Pushes(kKind) && !core.MoveStack(base, base + op.extra)) return false;
  std::array<uint32_t, kLongestRun> words;
  for (int i = 0; i < op.c; ++i) {
    const uint32_t address = base + op.imm + 4 * i;
    const bool done = Loads(kKind) ? core.Load(address, 4, words[i], /*must_align=*/true)
                                   : core.Store(address, 4, word(i), /*must_align=*/true);
    if (!done) return false;
  }
  core.r[op.a] = base + op.extra;
  for (int i = 0; Loads(kKind) && i < op.c; ++i) word(i) = words[i];
  return true;
}

template <Transfer kKind>
[[gnu::always_inline]] inline bool IsDirect(const Core& core, const Op& op, size_t words) {
  const Memory& memory = core.bus.memory;
  const uint32_t base = core.r[op.b];
  const uint32_t address = base + op.imm;
  return (Loads(kKind) ? memory.CanRead(address, 4) : memory.CanWrite(address, 4)) &&
         address % kPageSize <= kPageSize - 4 * words &&
         !(Pushes(kKind) && core.WatchesStackAt(base, base + op.extra));
}

template <Transfer kKind, size_t kCount>
void TransferWords(Core& core, const Op* op, int64_t fuel) {
  if (!IsDirect<kKind>(core, *op, kCount)) [[unlikely]] {
    DEJANET_TAIL_CALL SlowPath<TransferSlowly<kKind>>(core, op, fuel);
  }
  const uint32_t moved = core.r[op->b] + op->extra;
  char* const host = static_cast<char*>(core.bus.memory.Host(core.r[op->b] + op->imm));
  const uint64_t list = op->list;
  if (kKind == Transfer::kLoad) core.r[op->a] = moved;
#pragma GCC unroll 16
  for (size_t i = 0; i < kCount; ++i) {
    uint32_t* const word = &core.r[list >> 4 * i & 15];
    if (kKind == Transfer::kLoad) {
      std::memcpy(word, host + 4 * i, 4);
    } else {
      std::memcpy(host + 4 * i, word, 4);
    }
  }
  if (kKind != Transfer::kLoad) core.r[op->a] = moved;
  DEJANET_NEXT_OP(core, op, fuel);
}

template <Transfer kKind>
void TransferRun(Core& core, const Op* op, int64_t fuel) {
  if (!IsDirect<kKind>(core, *op, op->c)) [[unlikely]] {
    DEJANET_TAIL_CALL SlowPath<TransferSlowly<kKind>>(core, op, fuel);
  }
  void* const host = core.bus.memory.Host(core.r[op->b] + op->imm);
  void* const registers = &core.r[op->list];
  std::memcpy(Loads(kKind) ? registers : host, Loads(kKind) ? host : registers, size_t{4} * op->c);
  core.r[op->a] = core.r[op->b] + op->extra;
  DEJANET_NEXT_OP(core, op, fuel);
}

template <Transfer kKind>
constexpr auto kTransfers = []<size_t... kIndex>(std::index_sequence<kIndex...>) {
  // NOLINTNEXTLINE(google-readability-casting): it sees a cast in the enum template argument.
  return std::array{TransferWords<kKind, kIndex + 1>...};
}(std::make_index_sequence<kLongestTransfer>());

}  // namespace

bool Core::MoveStack(uint32_t from, uint32_t to) {
  if (to < stack_floor) return Raise(Trap::kStackLimit, to);
  if (to < task_floor && from >= task_floor) {
    supervisor->OnTaskFloor(from, to);
    if (bus.failure) return Raise(Trap::kSupervised);
  }
  if (!PassesStackMark(from, to)) return true;
  stack_mark = to;
  WatchStack();
  return to >= stack_limit || Raise(Trap::kStackOverflow, to);
}

Handler HandlerOf(AccessOp code) {
  static constexpr std::array kAllLoads = {kLoads<uint8_t>, kLoads<uint16_t>, kLoads<uint32_t>,
                                           kLoads<int8_t>, kLoads<int16_t>};
  static constexpr std::array kAllStores = {kStores<uint8_t>, kStores<uint16_t>, kStores<uint32_t>};
  const auto width = static_cast<size_t>(code.width);
  return (code.loads ? kAllLoads[width] : kAllStores[width])[static_cast<size_t>(code.addressing)];
}

Handler HandlerOf(Transfer code, int words) {
  if (code == Transfer::kLoadRun) return TransferRun<Transfer::kLoadRun>;
  if (code == Transfer::kStoreRun) return TransferRun<Transfer::kStoreRun>;
  if (code == Transfer::kPushRun) return TransferRun<Transfer::kPushRun>;
  static constexpr std::array kHandlers = {
      kTransfers<Transfer::kLoad>, kTransfers<Transfer::kStore>, kTransfers<Transfer::kPush>};
  return kHandlers[static_cast<size_t>(code)][words - 1];
}

}  // namespace dejanet::hw

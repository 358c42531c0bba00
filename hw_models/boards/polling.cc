// Finds out why firmware is stuck, such as which value of a stub register it waits for.

#include <set>
#include <vector>

#include "absl/strings/str_format.h"
#include "dejanet/hw_models/boards/board.h"

namespace dejanet::hw {
namespace {

// Enough for several rounds of a loop that calls functions.
constexpr int kSteps = 500;
constexpr uint64_t kStepsToFindASpin = 100'000;

// Fewest bits first.
std::vector<uint32_t> ChangesToTry(uint32_t value) {
  std::vector<uint32_t> changes;
  for (uint32_t pattern : {1, 3, 5, 7}) {
    for (int shift = 0; shift < 32; ++shift) changes.push_back(pattern << shift);
  }
  changes.insert(changes.end(), {value, ~value});
  return changes;
}

// Whether it runs only `places` for a while.
bool StaysIn(Board& board, const std::set<uint32_t>& places) {
  for (int i = 0; i < kSteps; ++i) {
    if (board.Step() != Stop::kInstructions || !places.contains(board.pc())) return false;
  }
  return true;
}

std::string LineFor(uint32_t address, const StubRegister& stub, uint32_t value, uint32_t change) {
  const uint32_t ones = (stub.ones & ~change) | (change & ~value);
  const uint32_t zeros = (stub.zeros & ~change) | (change & value);
  std::string line = absl::StrFormat("{ address = 0x%08x", address);
  if ((ones | zeros) == UINT32_MAX) return line + absl::StrFormat(", value = 0x%x }", ones);
  if (stub.reset != 0) absl::StrAppendFormat(&line, ", reset = 0x%x", stub.reset);
  if (ones != 0) absl::StrAppendFormat(&line, ", ones = 0x%x", ones);
  if (zeros != 0) absl::StrAppendFormat(&line, ", zeros = 0x%x", zeros);
  return line + " }";
}

}  // namespace

std::unique_ptr<Board> Board::Copy() const {
  auto copy = std::make_unique<Board>(image_);
  copy->cpu_->bus.memory.CopyFrom(cpu_->bus.memory);
  copy->stubs_->CopyFrom(*stubs_);
  // Twice, since some choose what others mean.
  const auto count = static_cast<int>(RegisterNames().size());
  for (int i = 0; i < 2 * count; ++i) copy->WriteRegister(i % count, ReadRegister(i % count));
  return copy;
}

std::string Board::DescribePolling() const {
  if (asleep()) return "";
  const std::unique_ptr<Board> loop = Copy();
  std::set<uint32_t> places;
  for (int i = 0; i < kSteps && loop->Step() == Stop::kInstructions; ++i) places.insert(loop->pc());
  loop->stubs_->TakeLastRead();
  if (!StaysIn(*loop, places)) return "";
  const std::optional<uint32_t> address = loop->stubs_->TakeLastRead();
  if (!address) return "";

  const StubRegister& stub = *image_->board().stubs.Find(*address);
  const uint32_t value = loop->stubs_->ValueAt(*address);
  std::string text = absl::StrFormat("it polls 0x%08x%s, a stub that reads 0x%x", *address,
                                     stub.name.empty() ? "" : " (" + stub.name + ")", value);
  for (const uint32_t change : ChangesToTry(value)) {
    const std::unique_ptr<Board> trial = loop->Copy();
    trial->stubs_->Force(*address, value ^ change);
    if (StaysIn(*trial, places)) continue;
    return text + "; this line in the board's `registers` would end that: " +
           LineFor(*address, stub, value, change);
  }
  return text;
}

std::string Board::DescribeHang() const {
  const auto place = [&] { return "in " + image_->Locate(pc()) + ", "; };
  if (const std::string polling = DescribePolling(); !polling.empty()) return place() + polling;
  if (!cpu_->IsDeafFor(cpu_->bus.clock_hz) || (asleep() && !cpu_->spins_alone())) return "";
  const std::unique_ptr<Board> copy = Copy();
  const bool spins = copy->Run({.instructions = kStepsToFindASpin}) == Stop::kAsleep;
  return spins && copy->cpu_->spins_alone() ? place() + "it spins with interrupts off" : "";
}

}  // namespace dejanet::hw

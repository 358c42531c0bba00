#include "dejanet/hw_models/cpu/bus.h"

#include <bit>
#include <utility>

#include "dejanet/core/base/check.h"

namespace dejanet::hw {
namespace {

constexpr uint64_t kRepeatsOfAPoll = 2;

uint32_t LowBytes(uint32_t value, int size) { return value & (UINT32_MAX >> (32 - 8 * size)); }

}  // namespace

[[gnu::flatten]] void Peripheral::SetAlarm(Cycle cycle) { bus_->SetAlarm(slot_, cycle); }

void Peripheral::Toggle(size_t output) {
  levels_ ^= 1U << output;
  if (output < line_count_) bus_->Drive(lines_[output], (levels_ >> output & 1) != 0);
}

void Bus::Add(std::unique_ptr<Peripheral> peripheral, Range range,
              const std::vector<uint16_t>& lines) {
  DEJANET_CHECK(slots_.size() < kMostPeripherals);
  peripheral->bus_ = this;
  peripheral->now_ = &now;
  peripheral->range_ = range;
  peripheral->slot_ = static_cast<int>(slots_.size());
  peripheral->line_count_ = std::min(lines.size(), peripheral->lines_.size());
  std::copy_n(lines.begin(), peripheral->line_count_, peripheral->lines_.begin());
  slots_.push_back({.range = range, .peripheral = std::move(peripheral)});
}

void Bus::ResetPeripherals() {
  drivers_ = {};
  armed_ = 0;
  next_alarm_ = kNoCycle;
  for (Slot& slot : slots_) {
    slot.alarm = kNoCycle;
    slot.peripheral->levels_ = 0;
  }
  for (Slot& slot : slots_) slot.peripheral->Reset();
}

void Bus::WrapCountersAt(Cycle cycle) {
  for (Slot& slot : slots_) slot.peripheral->WrapAt(cycle);
}

void Bus::SetClock(uint32_t hz) {
  const uint32_t old_hz = std::exchange(clock_hz, hz);
  if (old_hz == hz) return;
  for (Slot& slot : slots_) slot.peripheral->OnClockChange(old_hz);
  RequestStop(Stop::kClockChanged);
}

Bus::Slot* Bus::SlotAt(uint32_t address) {
  for (Slot& slot : slots_) {
    if (slot.range.Contains(address)) return &slot;
  }
  return nullptr;
}

bool Bus::Read(uint32_t address, int size, uint32_t& value) {
  if ((address & (size - 1)) != 0) {
    value = 0;
    for (int i = 0; i < size; ++i) {
      uint32_t byte = 0;
      if (!Read(address + i, 1, byte)) return false;
      value |= byte << 8 * i;
    }
    return true;
  }
  if (memory.Read(address, size, value)) {
    NoteAccess(address, size, Access::kRead);
    return true;
  }
  const Slot* slot = SlotAt(address);
  if (slot == nullptr) return false;
  if (slot->peripheral->IsSteady(address - slot->range.base)) {
    NoteSteadyRead(address);
  } else {
    contact = Contact::kOther;
  }
  value = LowBytes(slot->peripheral->Read(address - slot->range.base, size), size);
  return !std::exchange(refused_, false);
}

void Bus::NoteAccess(uint32_t address, uint32_t size, Access access) {
  const Watchpoint* watchpoint = memory.WatchpointAt({address, size}, access);
  if (watchpoint == nullptr) return;
  watched = *watchpoint;
  RequestStop(Stop::kWatchpoint);
}

std::optional<uint32_t> Bus::Inspect(uint32_t address) {
  const Slot* slot = SlotAt(address);
  if (slot == nullptr || !slot->peripheral->ReadsQuietly(address - slot->range.base)) {
    return std::nullopt;
  }
  is_inspected_ = true;
  const uint32_t value = slot->peripheral->Read(address - slot->range.base, 4);
  is_inspected_ = false;
  return std::exchange(refused_, false) ? std::nullopt : std::optional(value);
}

// A wait for a UART is too short for the CPU to find by its usual looks.
void Bus::NoteSteadyRead(uint32_t address) {
  contact = std::max(contact, Contact::kSteadyRead);
  const std::pair wait(address, next_alarm_);
  repeats_ = std::exchange(last_wait_, wait) == wait ? repeats_ + 1 : 0;
  if (repeats_ != kRepeatsOfAPoll) return;
  next_probe = 0;
  attention = true;
}

bool Bus::Write(uint32_t address, int size, uint32_t value) {
  if ((address & (size - 1)) != 0) [[unlikely]]
    return WriteBytes(address, size, value);
  if (!last_written_range_.Contains(address)) {
    if (memory.Write(address, size, value)) {
      attention |= memory.code_changed();
      NoteAccess(address, size, Access::kWrite);
      return true;
    }
    const Slot* slot = SlotAt(address);
    if (slot == nullptr) return false;
    // Eight bytes cover both halves of a 64-bit register.
    const Range near = {address & ~7U, 8};
    const bool is_within = SlotAt(address ^ 4) == slot;
    last_written_range_ = is_within ? near : Range{};
    last_written_ = slot->peripheral.get();
  }
  contact = Contact::kOther;
  last_written_->Write(address - last_written_->range_.base, LowBytes(value, size), size);
  return !std::exchange(refused_, false);
}

[[gnu::noinline]] bool Bus::WriteBytes(uint32_t address, int size, uint32_t value) {
  for (int i = 0; i < size; ++i) {
    if (!Write(address + i, 1, value >> 8 * i)) return false;
  }
  return true;
}

void Bus::SetAlarm(int slot, Cycle cycle) {
  if (slots_[slot].alarm == cycle) return;
  attention |= cycle < busy_until;
  slots_[slot].alarm = cycle;
  armed_ = (armed_ & ~(uint64_t{1} << slot)) | uint64_t{cycle != kNoCycle} << slot;
  next_alarm_ = kNoCycle;
  for (uint64_t rest = armed_; rest != 0; rest &= rest - 1) {
    const int other = std::countr_zero(rest);
    if (slots_[other].alarm < next_alarm_) {
      next_alarm_ = slots_[other].alarm;
      next_slot_ = other;
    }
  }
}

[[gnu::flatten]] void Bus::RingAlarms() {
  while (next_alarm_ <= now) {
    const int slot = next_slot_;
    SetAlarm(slot, kNoCycle);
    slots_[slot].peripheral->OnAlarm();
  }
}

void Bus::Drive(int line, bool level) {
  const bool changes = level ? drivers_[line]++ == 0 : --drivers_[line] == 0;
  if (changes) (line < kExternalLines ? controller : cpu_)->SetLine(line, level);
}

}  // namespace dejanet::hw

#include "dejanet/hw_models/boards/board.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_format.h"
#include "dejanet/core/base/check.h"

namespace dejanet::hw {

Board::Board(std::shared_ptr<const Image> image, const BoardOptions& options)
    : image_(std::move(image)), crystal_(image_->board().clock_hz, options.start) {
  const BoardSpec& spec = image_->board();
  cpu_ = Cpu::Create({.isa = spec.isa,
                      .start = IsArm(spec.isa) ? spec.vector_table : image_->entry(),
                      .clock_hz = spec.clock_hz,
                      .stack = image_->stack(),
                      .heap = image_->heap(),
                      .handle_faults = options.handle_faults,
                      .arm = spec.arm},
                     image_->contents_, *image_->traces_);
  rtos_ = std::make_unique<Rtos>(image_->rtos(), *cpu_, options.handle_faults);
  if (image_->rtos().current_task || !image_->contents_.marks.empty())
    cpu_->set_supervisor(rtos_.get());
  uarts_.reserve(spec.peripherals.size());
  for (const PeripheralSpec& part : spec.peripherals) {
    std::unique_ptr<Peripheral> peripheral = part.kind->create(part);
    if (part.kind->is_uart) uarts_.push_back(static_cast<Uart*>(peripheral.get()));
    if (part.kind->is_ethernet && ethernet_ == nullptr) {
      ethernet_ = static_cast<EthernetMac*>(peripheral.get());
    }
    if (auto* flash = part.kind->is_flash ? dynamic_cast<NorFlash*>(peripheral.get()) : nullptr) {
      flashes_.push_back(flash);
    }
    cpu_->bus.Add(std::move(peripheral), part.range, part.lines);
  }
  auto stubs = std::make_unique<Stubs>(spec.stubs);
  stubs_ = stubs.get();
  cpu_->bus.Add(std::move(stubs), Stubs::kEverywhere, {});
  cpu_->Reset();
}

Stop Board::Run(const RunLimits& limits) {
  const uint64_t last = instructions() + std::min(limits.instructions, UINT64_MAX - instructions());
  Stop stop = Stop::kClockChanged;
  while (stop == Stop::kClockChanged) {
    stop = cpu_->Run(crystal_.CycleAt(limits.until), last, limits.stop_asleep);
    FollowClock();
  }
  if (stop == Stop::kSoftwareReset) Restart(ResetCause::kSoftware);
  if (stop == Stop::kWatchdogReset) Restart(ResetCause::kWatchdog);
  return stop;
}

void Board::FollowClock() {
  if (crystal_.hz() == cpu_->bus.clock_hz) return;
  crystal_.SetRate(cpu_->bus.now, cpu_->bus.clock_hz);
  SetInterruptLatency(interrupt_latency_);
}

void Board::SetClockError(int32_t ppm) {
  DEJANET_CHECK(ppm >= -500'000 && ppm <= 500'000);
  crystal_.SetError(cpu_->bus.now, ppm);
}

void Board::SetInterruptLatency(Duration latency) {
  interrupt_latency_ = latency;
  cpu_->set_interrupt_latency(crystal_.CyclesIn(latency));
}

void Board::WrapCountersAfter(Duration delay) {
  cpu_->WrapCountersAt(cpu_->bus.now + crystal_.CyclesIn(delay));
}

void Board::InterruptFlash(uint64_t tear) {
  for (NorFlash* flash : flashes_) flash->Interrupt(tear);
}

void Board::Reset(uint64_t tear) {
  InterruptFlash(tear);
  Restart(ResetCause::kWatchdog);
}

void Board::Restart(ResetCause cause) {
  InterruptFlash(0);
  if (cause != ResetCause::kPower) cpu_->bus.memory.ReloadImage();
  cpu_->bus.last_reset = cause;
  rtos_->Reset();
  cpu_->Reset();
  FollowClock();
}

void Board::PowerCycle(uint64_t tear, Time power_returns, uint32_t garbage) {
  InterruptFlash(tear);
  peak_heap_ = memory_use().peak_heap;
  cpu_->bus.memory.LosePower(garbage);
  cpu_->IdleUntil(crystal_.CycleAt(power_returns));
  Restart(ResetCause::kPower);
}

uint32_t Board::ReadRegister(int number) const {
  DEJANET_CHECK(static_cast<size_t>(number) < RegisterNames().size());
  return cpu_->ReadRegister(number);
}

void Board::WriteRegister(int number, uint32_t value) {
  DEJANET_CHECK(static_cast<size_t>(number) < RegisterNames().size());
  cpu_->WriteRegister(number, value);
}

bool Board::ReadMemory(uint32_t address, std::span<uint8_t> bytes) const {
  return cpu_->bus.memory.Peek(address, bytes);
}

bool Board::WriteMemory(uint32_t address, std::span<const uint8_t> bytes) {
  return cpu_->bus.memory.Poke(address, bytes);
}

std::string Board::DescribeFailure() const {
  if (!failure()) return "";
  std::string text = failure()->cause + "\nin " + image_->Locate(pc());
  if (const std::string task = rtos_->CurrentTask(); !task.empty())
    text += "\nlast running " + task;
  // After a wild jump, only the return address tells where it came from.
  if (image_->contents_.CodeAt(cpu_->ReturnAddress() - 1) != nullptr) {
    text += "\nlast call from " + image_->Locate(cpu_->ReturnAddress() - 1);
  }
  int number = 0;
  for (const std::string_view name : RegisterNames()) {
    if (name == "s0") break;  // The FPU's would double the text.
    absl::StrAppendFormat(&text, "%s%9s %08x", number % 4 == 0 ? "\n" : " ", std::string(name),
                          ReadRegister(number));
    ++number;
  }
  return text;
}

MemoryUse Board::memory_use() const {
  const Memory& memory = cpu_->bus.memory;
  return {.peak_stack = cpu_->peak_stack(),
          .peak_heap = std::max(peak_heap_, memory.UsedPartOf(image_->heap())),
          .flash = image_->flash_bytes(),
          .written = memory.written_bytes()};
}

}  // namespace dejanet::hw

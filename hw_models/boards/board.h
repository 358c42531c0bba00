// One emulated device. It knows nothing of the simulator, and only moves when it is run.
//
//   auto image = Image::Load("sensor.elf", *BuiltInBoard("mps2-an385"));
//   Board board(*image);
//   board.uart(0).Attach(&console);
//   board.Run({.until = now});  // Catches up, through any sleep.
//   switch (board.Run({.until = deadline, .stop_asleep = true})) {
//     case Stop::kAsleep: WakeAt(board.NextWork()); break;
//     case Stop::kFailed: Report(board.failure()->rule(), board.DescribeFailure()); break;
//     ...
//   }
//
// How a run is cut into calls, and its breakpoints and steps, never change what the firmware does.
// Before acting on a sleeping board from outside, run it up to the present.

#ifndef DEJANET_HW_MODELS_BOARDS_BOARD_H_
#define DEJANET_HW_MODELS_BOARDS_BOARD_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "dejanet/core/base/time.h"
#include "dejanet/hw_models/boards/crystal.h"
#include "dejanet/hw_models/boards/image.h"
#include "dejanet/hw_models/cpu/cpu.h"
#include "dejanet/hw_models/peripherals/ethernet.h"
#include "dejanet/hw_models/peripherals/nor_flash.h"
#include "dejanet/hw_models/peripherals/uart.h"

namespace dejanet::hw {

struct BoardOptions {
  Time start{};  // When power first comes on.
  // Faults go to the firmware's handlers, as on hardware. By default each is a Failure.
  bool handle_faults = false;
};

struct RunLimits {
  Time until = kNever;
  uint64_t instructions = UINT64_MAX;  // At most this many more.
  // Returns as soon as the CPU sleeps, so at once if it already does.
  // Without it, Stop::kAsleep comes only when there is no time limit and nothing to wake the CPU,
  // or to end the loop that it spins in.
  bool stop_asleep = false;
};

// In bytes. Each is zero if the image's symbols do not tell where to look.
struct MemoryUse {
  uint32_t peak_stack = 0;
  uint32_t peak_heap = 0;  // Up to the highest byte that has changed since power-up.
  uint32_t flash = 0;
  size_t written = 0;  // The pages of RAM and flash that this device has to itself.
};

class Board {
 public:
  explicit Board(std::shared_ptr<const Image> image, const BoardOptions& options = {});

  // After Stop::kSoftwareReset or kWatchdogReset the board has been reset, and can run on. After
  // kExited or kFailed it stays as it is until it is reset.
  Stop Run(const RunLimits& limits = {});
  Stop Step() { return Run({.instructions = 1}); }
  // From a callback: the run returns Stop::kRequested after the current instruction.
  void RequestStop() { cpu_->bus.RequestStop(Stop::kRequested); }

  // Exact within a callback too. A run ends on a cycle, so up to one cycle after its limit.
  Time now() const { return crystal_.TimeOf(cpu_->bus.now); }
  // now() while the CPU is busy; otherwise the next timer or UART event, or kNever.
  Time NextWork() const { return crystal_.TimeOf(cpu_->NextWork()); }
  // A branch to itself counts as sleep.
  bool asleep() const { return cpu_->asleep(); }
  uint64_t instructions() const { return cpu_->instructions(); }

  // In the order of the board's description.
  std::span<Uart* const> uarts() const { return uarts_; }
  Uart& uart(size_t index) const { return *uarts_.at(index); }
  // The first NOR flash, or null.
  NorFlash* flash() const { return flashes_.empty() ? nullptr : flashes_.front(); }
  // The first Ethernet controller, or null.
  EthernetMac* ethernet() const { return ethernet_; }
  void AttachSemihostingConsole(SerialDevice* console) { cpu_->bus.console = console; }

  // Its unique id and its Ethernet address follow from this, from the next reset on.
  void set_serial_number(uint32_t number) { cpu_->bus.serial_number = number; }
  // For its random number generator.
  void Seed(uint64_t entropy) { cpu_->bus.entropy = entropy; }
  void CollectEdges(std::vector<bool>& taken) { cpu_->CollectEdges(taken); }

  // Both last through resets. `ppm` is within half a million either way.
  void SetClockError(int32_t ppm);
  void SetInterruptLatency(Duration latency);
  // Free-running counters (mtime, mcycle, the MPS2's) wrap their low 32 bits after this long. Call
  // it after a reset, before running.
  void WrapCountersAfter(Duration delay);
  // The same for the tick of FreeRTOS or Zephyr, counting from when the RTOS starts.
  void WrapRtosTickAfter(Duration delay) { rtos_->WrapTickAfter(delay); }

  // Flash keeps its contents through both. `tear` is as in NorFlash::Interrupt(). Reset() keeps
  // RAM too; PowerCycle() fills it as Memory::LosePower() does, and starts the board again at
  // `power_returns`, or now.
  void Reset(uint64_t tear = 0);
  void PowerCycle(uint64_t tear = 0, Time power_returns = {}, uint32_t garbage = 0);

  // In gdb's order, followed by the special registers.
  std::span<const std::string_view> RegisterNames() const { return cpu_->RegisterNames(); }
  uint32_t ReadRegister(int number) const;
  void WriteRegister(int number, uint32_t value);
  uint32_t pc() const { return cpu_->pc; }
  // False outside RAM, ROM and flash: reading a peripheral could change the run.
  bool ReadMemory(uint32_t address, std::span<uint8_t> bytes) const;
  bool WriteMemory(uint32_t address, std::span<const uint8_t> bytes);
  // The word at a multiple of 4, if reading it changes nothing.
  std::optional<uint32_t> ReadPeripheral(uint32_t address) const {
    return cpu_->bus.Inspect(address);
  }
  // A run that starts where a breakpoint last stopped it goes on past that breakpoint.
  void SetBreakpoint(uint32_t address, bool on = true) { cpu_->SetBreakpoint(address, on); }
  // On memory only. After Stop::kWatchpoint, watched() is the one that was set off.
  void SetWatchpoint(const Watchpoint& watchpoint, bool on = true) {
    cpu_->bus.memory.SetWatchpoint(watchpoint, on);
  }
  const Watchpoint& watched() const { return cpu_->bus.watched; }

  int exit_status() const { return cpu_->bus.exit_status; }
  const std::optional<Failure>& failure() const { return cpu_->failure(); }
  // Several lines: the cause, the function and source line, and the registers.
  std::string DescribeFailure() const;
  // If the firmware is in a loop that waits on a stub register: which, and what line of the board's
  // description would end the wait. Otherwise nothing. It tries that out on copies of the board.
  std::string DescribePolling() const;
  // The same, or else that it has spun with interrupts off for a second.
  std::string DescribeHang() const;
  MemoryUse memory_use() const;
  Rtos& rtos() const { return *rtos_; }
  const Image& image() const { return *image_; }

 private:
  void InterruptFlash(uint64_t tear);
  void Restart(ResetCause cause);
  void FollowClock();
  // Its CPU's registers, memory and stubs. The other peripherals are as after a reset.
  std::unique_ptr<Board> Copy() const;

  std::shared_ptr<const Image> image_;
  Crystal crystal_;
  std::unique_ptr<Cpu> cpu_;
  std::unique_ptr<Rtos> rtos_;
  std::vector<Uart*> uarts_;
  std::vector<NorFlash*> flashes_;
  EthernetMac* ethernet_ = nullptr;
  Stubs* stubs_ = nullptr;
  Duration interrupt_latency_{};
  uint32_t peak_heap_ = 0;  // Before the last loss of power.
};

}  // namespace dejanet::hw

#endif  // DEJANET_HW_MODELS_BOARDS_BOARD_H_

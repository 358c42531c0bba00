// What an image's symbols tell of FreeRTOS, Zephyr and assertions, and what a board makes of that.

#ifndef DEJANET_HW_MODELS_BOARDS_RTOS_H_
#define DEJANET_HW_MODELS_BOARDS_RTOS_H_

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "dejanet/core/base/time.h"
#include "dejanet/hw_models/boards/elf_file.h"
#include "dejanet/hw_models/cpu/cpu.h"

namespace dejanet::hw {

struct RtosSymbols {
  // Where a task's control block has these.
  struct Layout {
    uint32_t stack_floor = 0;
    Range name;
    bool starts_with_stack_pointer = false;
  };

  RtosSymbols() = default;
  explicit RtosSymbols(const ElfFile& elf);

  std::optional<uint32_t> current_task;  // Of the pointer to its control block.
  std::optional<Layout> layout;          // FreeRTOS's is worked out from a live block instead.
  Range tick;
  uint32_t ticks_per_second = 1000;
  std::set<uint32_t> tick_setters;  // Where start-up has just given the tick its first value.
  std::map<uint32_t, std::string_view> assert_handlers;
};

class Rtos final : public Supervisor {
 public:
  // With `handles_faults`, assert handlers run. Both references must outlive it.
  Rtos(const RtosSymbols& symbols, Cpu& cpu, bool handles_faults)
      : symbols_(&symbols),
        cpu_(&cpu),
        bus_(&cpu.bus),
        handles_faults_(handles_faults),
        layout_(symbols.layout) {}

  void Reset();
  // Until the next reset, start-up leaves the tick this long before 2^32 ms, where it wraps.
  void WrapTickAfter(Duration delay) { wrap_after_ = delay; }
  // Such as `task "idle"`, or empty if there is none.
  std::string CurrentTask() const;

  // For a debugger. A task is known by the address of its control block.
  using Registers = std::vector<uint32_t>;
  void KeepTasks() { keeps_tasks_ = true; }
  // Each that has been interrupted since KeepTasks(), with its registers when it last was.
  const std::map<uint32_t, Registers>& tasks() const { return tasks_; }
  uint32_t running_task() const { return layout_ ? task_ : 0; }
  std::string NameOf(uint32_t block) const;

 private:
  void OnMark(uint32_t address) override;
  uint32_t OnTaskResumed() override;
  void OnTaskInterrupted() override;
  void OnTaskFloor(uint32_t from, uint32_t to) override;

  uint32_t WordAt(uint32_t address) const;
  std::optional<RtosSymbols::Layout> FindFreeRtosLayout(uint32_t block) const;
  void FailOverflow(uint32_t block, uint32_t bytes) const;

  const RtosSymbols* symbols_;
  Cpu* cpu_;
  Bus* bus_;
  bool handles_faults_;
  bool keeps_tasks_ = false;
  std::map<uint32_t, Registers> tasks_;
  std::optional<RtosSymbols::Layout> layout_;
  std::optional<Duration> wrap_after_;
  uint32_t task_ = 0;  // The control block of the one that was last resumed.
};

}  // namespace dejanet::hw

#endif  // DEJANET_HW_MODELS_BOARDS_RTOS_H_

#include "dejanet/hw_models/boards/rtos.h"

#include <algorithm>
#include <chrono>
#include <initializer_list>
#include <utility>

#include "absl/strings/str_cat.h"

namespace dejanet::hw {
namespace {

// FreeRTOS's, Zephyr's, newlib's and picolibc's, and that of ST's HAL.
constexpr std::string_view kAssertHandlers[] = {
    "vAssertCalled",      "vApplicationStackOverflowHook",
    "assert_post_action", "z_fatal_error",
    "__assert_func",      "assert_failed"};

constexpr uint32_t kLongestName = 32;
constexpr uint32_t kLargestBlock = 2048;
// With the floating-point registers.
constexpr uint32_t kLargestContext = 256;

void FindTick(const ElfFile& elf, std::string_view tick,
              std::initializer_list<std::string_view> setters, RtosSymbols& symbols) {
  symbols.tick = elf.Find(tick).value_or(Range());
  for (const std::string_view name : setters) {
    const std::optional<Range> setter = elf.Find(name);
    // If the compiler has inlined one, the tick would start in two places.
    if (!setter || symbols.tick.size == 0 || symbols.tick.size > 8) {
      return symbols.tick_setters.clear();
    }
    symbols.tick_setters.insert(setter->base);
  }
}

void FindZephyr(const ElfFile& elf, uint32_t kernel, RtosSymbols& symbols) {
  if (const std::optional<Range> rate = elf.Find("CONFIG_SYS_CLOCK_TICKS_PER_SEC")) {
    symbols.ticks_per_second = rate->base;
    FindTick(elf, "curr_tick", {"z_cstart"}, symbols);
  }
  const std::optional<Range> cpus = elf.FindMember("z_kernel", "cpus");
  const std::optional<Range> current = elf.FindMember("_cpu", "current");
  const std::optional<Range> stack = elf.FindMember("k_thread", "stack_info");
  const std::optional<Range> start = elf.FindMember("_thread_stack_info", "start");
  if (!cpus || !current || !stack || !start) return;
  symbols.current_task = kernel + cpus->base + current->base;
  symbols.layout = {stack->base + start->base,
                    elf.FindMember("k_thread", "name").value_or(Range())};
}

}  // namespace

RtosSymbols::RtosSymbols(const ElfFile& elf) {
  for (const std::string_view name : kAssertHandlers) {
    const std::optional<Range> handler = elf.Find(name);
    if (handler && elf.FunctionAt(handler->base) != nullptr) assert_handlers[handler->base] = name;
  }
  if (const std::optional<Range> current = elf.Find("pxCurrentTCB")) {
    current_task = current->base;
    FindTick(elf, "xTickCount", {"main", "xPortStartScheduler"}, *this);
  } else if (const std::optional<Range> kernel = elf.Find("_kernel")) {
    FindZephyr(elf, kernel->base, *this);
  }
}

void Rtos::Reset() {
  wrap_after_.reset();
  tasks_.clear();
  task_ = 0;
}

uint32_t Rtos::WordAt(uint32_t address) const {
  uint32_t word = 0;
  if (address % 4 == 0) bus_->memory.Read(address, 4, word);
  return word;
}

void Rtos::OnMark(uint32_t address) {
  if (wrap_after_ && symbols_->tick_setters.contains(address)) {
    const auto before = std::chrono::duration_cast<std::chrono::milliseconds>(*wrap_after_);
    const uint64_t tick =
        ((uint64_t{1} << 32) - before.count()) * symbols_->ticks_per_second / 1000;
    bus_->memory.Poke(symbols_->tick.base,
                      {reinterpret_cast<const uint8_t*>(&tick), symbols_->tick.size});
  }
  const auto handler = symbols_->assert_handlers.find(address);
  if (handler == symbols_->assert_handlers.end() || handles_faults_) return;
  bus_->Fail({FailureKind::kAssertion, absl::StrCat("it reached ", std::string(handler->second))});
}

// A block has two list items that each point back at it, and then a priority, the stack and the
// name. What comes before them, and whether they have check words, depends on the configuration.
std::optional<RtosSymbols::Layout> Rtos::FindFreeRtosLayout(uint32_t block) const {
  constexpr uint32_t kItemSize = 20;
  constexpr uint32_t kFirstOwner = 16;
  for (uint32_t owner = kFirstOwner; owner < kLargestBlock; owner += 4) {
    for (const uint32_t check : {0, 4}) {
      const uint32_t second = owner + kItemSize + 2 * check;
      if (WordAt(block + owner) != block || WordAt(block + second) != block) continue;
      const uint32_t stack = second + check + 12;
      return RtosSymbols::Layout{stack, {stack + 4, kLongestName}, owner == kFirstOwner + check};
    }
  }
  return std::nullopt;
}

uint32_t Rtos::OnTaskResumed() {
  if (!symbols_->current_task) return 0;
  const uint32_t previous = std::exchange(task_, WordAt(*symbols_->current_task));
  if (!layout_ && task_ != previous) layout_ = FindFreeRtosLayout(task_);
  if (!layout_ || task_ == 0) return 0;
  // A context switch saves registers on the stack without moving the stack pointer.
  if (layout_->starts_with_stack_pointer && previous != 0 && previous != task_) {
    const uint32_t beyond = WordAt(previous + layout_->stack_floor) - WordAt(previous);
    if (beyond > 0 && beyond <= kLargestContext) FailOverflow(previous, beyond);
  }
  return WordAt(task_ + layout_->stack_floor);
}

void Rtos::OnTaskInterrupted() {
  if (!keeps_tasks_ || running_task() == 0) return;
  Registers& registers = tasks_[task_];
  registers.resize(cpu_->RegisterNames().size());
  for (int i = 0; i < std::ssize(registers); ++i) registers[i] = cpu_->ReadRegister(i);
}

void Rtos::OnTaskFloor(uint32_t from, uint32_t to) {
  // Some ports switch tasks without an exception, so the CPU's floor may be another's.
  const uint32_t block = WordAt(symbols_->current_task.value());
  const uint32_t floor = WordAt(block + layout_.value().stack_floor);
  if (block == task_ && from >= floor && to < floor) FailOverflow(block, floor - to);
}

void Rtos::FailOverflow(uint32_t block, uint32_t bytes) const {
  bus_->Fail({FailureKind::kStackOverflow,
              absl::StrCat("the stack of ", NameOf(block), " needs ", bytes, " more bytes")});
}

std::string Rtos::NameOf(uint32_t block) const {
  const Range place = layout_.value().name;
  std::string name(std::min(place.size, kLongestName), '\0');
  bus_->memory.Peek(block + place.base, {reinterpret_cast<uint8_t*>(name.data()), name.size()});
  name.erase(std::ranges::find_if(name, [](char c) { return c < ' ' || c > '~'; }), name.end());
  return name.empty() ? absl::StrCat("the task at 0x", absl::Hex(block)) : "task \"" + name + "\"";
}

std::string Rtos::CurrentTask() const { return layout_ && task_ != 0 ? NameOf(task_) : ""; }

}  // namespace dejanet::hw

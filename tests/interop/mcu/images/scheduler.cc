// A small preemptive scheduler. Its tasks never yield, and finish only if the tick switches
// between them. What it prints does not depend on how fast the CPU is.

#include "tests/interop/mcu/images/scheduler.h"

#include "dejanet/hw_models/firmware/runtime/runtime.h"
#include "tests/interop/mcu/images/show.h"

namespace {

constexpr uint32_t kTasks = 3;
constexpr uint32_t kStackWords = 256;

alignas(16) uint32_t stacks[kTasks][kStackWords];
uint32_t* saved[kTasks + 1];  // The last is main()'s, which never runs again.
uint32_t current = kTasks;
volatile uint32_t turn = 0;

void Task(uint32_t id) {
  uint32_t hash = id + 1;
  for (uint32_t round = 0; round < 3; ++round) {
    // Long enough to be preempted with live registers and flags.
    for (uint32_t i = 0; i < 20'000; ++i) hash = hash > i * 99'991 ? hash * 33 + i : hash * 5 - id;
    while (turn % kTasks != id) {
    }
    Show("task", id);
    Show("hash", hash);
    Show("system call", SystemCall(round));
    if (id == round) RaiseNestedInterrupts();
    turn = turn + 1;
  }
  if (id == kTasks - 1) Exit(0);
  while (true) WaitForInterrupt();
}

}  // namespace

uint32_t* SwitchTask(uint32_t* stack) {
  saved[current] = stack;
  current = current + 1 >= kTasks ? 0 : current + 1;
  return saved[current];
}

int main() {
  for (uint32_t id = 0; id < kTasks; ++id)
    saved[id] = PrepareTask(stacks[id] + kStackWords, Task, id);
  StartTasks();
  while (true) WaitForInterrupt();
}

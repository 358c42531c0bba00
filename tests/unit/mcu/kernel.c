// A stand-in with the names and the shapes by which FreeRTOS or Zephyr is known. It starts one
// task, which does what `order` says.

#include "dejanet/hw_models/firmware/runtime/runtime.h"

#define KEEP __attribute__((noinline, used))

// NOLINTBEGIN(readability-identifier-naming): the names are what is under test.
volatile char order __attribute__((section(".noinit")));
static uint32_t memory[256] __attribute__((aligned(8)));
static uint32_t* const floor = memory + 128;

#ifdef ZEPHYR
struct _thread_stack_info {
  uint32_t size;
  uint32_t* start;
};
struct k_thread {
  uint32_t other[5];
  char name[8];
  struct _thread_stack_info stack_info;
};
struct _cpu {
  uint32_t nested;
  struct k_thread* volatile current;
};
struct z_kernel {
  uint32_t other;
  struct _cpu cpus[1];
} _kernel;
struct k_thread thread;
volatile uint64_t curr_tick;
__asm__(".global CONFIG_SYS_CLOCK_TICKS_PER_SEC\n .set CONFIG_SYS_CLOCK_TICKS_PER_SEC, 2000");

KEEP void assert_post_action(void) { Exit(3); }
KEEP void z_cstart(void) {
  thread = (struct k_thread){.name = "worker", .stack_info = {512, floor}};
  _kernel.cpus[0].current = &thread;
}
#define FAIL assert_post_action
#define START z_cstart
#define MILLISECONDS (curr_tick / 2)
#else
struct Item {
  uint32_t links[3];
  void* owner;
  void* list;
};
struct Block {
  uint32_t* top;
  struct Item items[2];
  uint32_t priority;
  uint32_t* stack;
  char name[8];
} block;
struct Block* volatile pxCurrentTCB;
volatile uint32_t xTickCount;

KEEP void vAssertCalled(void) { Exit(3); }
KEEP void xPortStartScheduler(void) {
  block = (struct Block){0, {{.owner = &block}, {.owner = &block}}, 1, floor, "worker"};
  pxCurrentTCB = &block;
}
#ifdef __arm__
// Makes another task of the one that calls it.
void SVC_Handler(void) {
  static struct Block other;
  other = (struct Block){0, {{.owner = &other}, {.owner = &other}}, 1, memory, "other"};
  pxCurrentTCB = &other;
}
#endif
#define FAIL vAssertCalled
#define START() (xTickCount = 0, xPortStartScheduler())
#define MILLISECONDS xTickCount
#endif
// NOLINTEND(readability-identifier-naming)

KEEP static uint32_t Recurse(volatile uint32_t depth) {
  return depth == 0 ? 0 : Recurse(depth - 1) + depth;
}

KEEP static void Task(void) {
  if (order == 'a') FAIL();
#if defined(__arm__) && !defined(ZEPHYR)
  if (order != 'o') __asm__ volatile("svc 0");
#endif
  Recurse(order == 'o' ? 40 : 3);
  PrintHex(MILLISECONDS);
  Exit(0);
}

int main(void) {
  START();
#ifdef __riscv
  __asm__ volatile("mv sp, %0\n csrw mepc, %1\n mret" ::"r"(floor + 64), "r"(Task) : "memory");
#else
  __asm__ volatile("msr psp, %0\n msr control, %2\n isb\n bx %1" ::"r"(floor + 64), "r"(Task),
                   "r"(2)
                   : "memory");
#endif
  return 1;
}

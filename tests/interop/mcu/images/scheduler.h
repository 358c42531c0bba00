// Between the scheduler and its port to each architecture.

#ifndef DEJANET_TESTS_INTEROP_MCU_IMAGES_SCHEDULER_H_
#define DEJANET_TESTS_INTEROP_MCU_IMAGES_SCHEDULER_H_

#include <cstdint>

// Takes the stack of the task that was running, and gives that of the next.
extern "C" uint32_t* SwitchTask(uint32_t* stack);

uint32_t* PrepareTask(uint32_t* top, void (*task)(uint32_t), uint32_t argument);
void StartTasks();
// Returns its argument plus 100.
extern "C" uint32_t SystemCall(uint32_t argument);
void RaiseNestedInterrupts();

#endif  // DEJANET_TESTS_INTEROP_MCU_IMAGES_SCHEDULER_H_

// The little that every image gets, in C or C++. Start-up prepares memory, runs constructors, calls
// main() and exits with its result. All of it works on QEMU too.

#ifndef DEJANET_HW_MODELS_FIRMWARE_RUNTIME_RUNTIME_H_
#define DEJANET_HW_MODELS_FIRMWARE_RUNTIME_RUNTIME_H_

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

// To the first UART.
void PutChar(char c);
void Print(const char* text);
void PrintNumber(uint32_t number);
void PrintHex(uint32_t number);

__attribute__((noreturn)) void Exit(int status);
__attribute__((noreturn)) void ResetBoard(void);
uintptr_t Semihost(uintptr_t operation, const void* argument);

// The RAM that neither data nor the stack uses.
char* HeapStart(void);
char* HeapEnd(void);

// The first returns whether they were on, which is what to give the second.
uint32_t DisableInterrupts(void);
void RestoreInterrupts(uint32_t on);

// A pending interrupt ends the wait even while interrupts are disabled.
static inline void WaitForInterrupt(void) { __asm__ volatile("wfi" ::: "memory"); }

#ifdef __cplusplus
}

// A peripheral's register.
template <class T = uint32_t>
[[gnu::always_inline]] inline volatile T& Register(uintptr_t address) {
  return *reinterpret_cast<volatile T*>(address);
}
#endif

#endif  // DEJANET_HW_MODELS_FIRMWARE_RUNTIME_RUNTIME_H_

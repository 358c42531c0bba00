#include "dejanet/hw_models/firmware/runtime/runtime.h"

#include <cstring>

#include "dejanet/core/base/check.h"

// From the linker script.
extern char data_load[] asm("__data_load");
extern char data_start[] asm("__data_start");
extern char data_end[] asm("__data_end");
extern char bss_start[] asm("__bss_start");
extern char bss_end[] asm("__bss_end");
extern char heap_start[] asm("__heap_start");
extern char heap_end[] asm("__heap_end");
extern void (*constructors_start[])() asm("__init_array_start");
extern void (*constructors_end[])() asm("__init_array_end");

// C++ forbids calling main() by its own name.
int Main() asm("main");

extern "C" [[noreturn]] void StartProgram() {
  std::memcpy(data_start, data_load, &data_end[0] - &data_start[0]);
  std::memset(bss_start, 0, &bss_end[0] - &bss_start[0]);
  for (auto* constructor = constructors_start; constructor != constructors_end; ++constructor) {
    (*constructor)();
  }
  Exit(Main());
}

char* HeapStart() { return heap_start; }
char* HeapEnd() { return heap_end; }

void Print(const char* text) {
  while (*text != '\0') PutChar(*text++);
}

void PrintNumber(uint32_t number) {
  if (number >= 10) PrintNumber(number / 10);
  PutChar(static_cast<char>('0' + number % 10));
}

void PrintHex(uint32_t number) {
  for (int shift = 28; shift >= 0; shift -= 4) PutChar("0123456789abcdef"[number >> shift & 15]);
}

[[gnu::weak]] void dejanet::CheckFailed(const char* file, int line, const char* condition) {
  Print(file);
  Print(":");
  PrintNumber(line);
  Print(": check failed: ");
  Print(condition);
  Print("\n");
  __builtin_trap();
}

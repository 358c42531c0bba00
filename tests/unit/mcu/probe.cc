// Firmware that does what the letters on its first UART tell it to. It polls for them, so that a
// test decides when it sleeps.

#include "dejanet/hw_models/firmware/runtime/runtime.h"

namespace {

#ifdef __riscv
constexpr uintptr_t kFlash = 0x20000000;
constexpr uintptr_t kCounter = 0x0200BFF8;

char GetChar() {
  while (true) {
    const uint8_t status = Register<uint8_t>(0x10000005);
    if ((status & 2) != 0) PutChar('!');
    if ((status & 1) != 0) return Register<char>(0x10000000);
  }
}

void StartTimer() {
  Register(0x02004000) = Register(kCounter) + 10'000;
  asm volatile("csrs mie, %0" ::"r"(1 << 7));
  RestoreInterrupts(1);
}

extern "C" [[gnu::interrupt, gnu::aligned(4)]] void Trap_Handler() { Exit(7); }

void LockUp() { asm volatile("csrw mtvec, %0\n ecall" ::"r"(0x4000)); }
#else
constexpr uintptr_t kFlash = 0x60000000;
constexpr uintptr_t kCounter = 0x40028018;

char GetChar() {
  Register(0x40004010) = 217;
  Register(0x40004008) = 3;
  while (true) {
    const uint32_t state = Register(0x40004004);
    if ((state & 8) != 0) PutChar('!');
    Register(0x40004004) = state & 8;
    if ((state & 2) != 0) return Register<char>(0x40004000);
  }
}

void StartTimer() {
  Register(0xE000E014) = 25'000 - 1;
  Register(0xE000E010) = 7;
}

extern "C" void SysTick_Handler() { Exit(7); }

// Ignores the watchdog, and faults otherwise.
extern "C" void NMI_Handler() {
  if (Register(0x40008010) == 0) __builtin_trap();
}

void LockUp() { Register(0xE000ED04) = 1U << 31; }
#endif

[[gnu::section(".noinit")]] volatile uint32_t boots;

[[gnu::noinline]] uint32_t Recurse(uint32_t depth) {
  volatile uint32_t frame[16] = {depth};
  return depth == 0 ? 0 : Recurse(depth - 1) + frame[0];
}

[[gnu::noinline]] void WriteNowhere() {
  Register(0x30000000) = 1;  // board_test.cc has the number of this line.
}

void ChangeFlash(uint32_t command, uint32_t data) {
  Register(kFlash) = command;
  Register(kFlash) = data;
  while ((Register(kFlash) & 0x80) == 0) {
  }
  Register(kFlash) = 0xFF;
}

void Obey(char letter) {
  // clang-format off
  switch (letter) {
    case 'b': return PrintNumber(boots);
    case 'c': return PrintHex(Register(kCounter));
    case 'd': Recurse(10); return;
    case 'e': return ChangeFlash(0x20, 0xD0);
    case 'f': return PrintHex(Register(kFlash));
    case 'h': HeapStart()[999] = 1; return;
    case 'i': asm volatile(".word 0xFFFFFFFF"); return;
    case 'j': return reinterpret_cast<void (*)()>(0x30000001)();
    case 'l': return LockUp();
    case 'n': return WriteNowhere();
    case 'o': Recurse(1000); return;
    case 'p': return ChangeFlash(0x40, 0x12345678);
    case 'r': ResetBoard();
    case 's': while (true) WaitForInterrupt();
    case 't': return StartTimer();
    case 'w': Register(0x40008000) = 25'000; Register(0x40008008) = 3; return;
    case 'x': Exit(5);
    case 'z': __builtin_trap();
    default: return PutChar(letter);
  }
  // clang-format on
}

}  // namespace

extern "C" [[gnu::noinline]] int Answer() {
  asm volatile("");
  return 1;
}

int main() {
  boots = boots + 1;
  int (*volatile answer)() = Answer;
  while (true) {
    const char letter = GetChar();
    if (letter == 'a') {
      PrintNumber(answer());
    } else {
      Obey(letter);
    }
  }
}

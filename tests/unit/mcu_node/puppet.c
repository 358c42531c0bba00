// Does what its host name says, since that is all that tells one device from another.

#include "dejanet/hw_models/firmware/runtime/runtime.h"

#define REGISTER(address) (*(volatile uint32_t*)(uintptr_t)(address))

enum { kConsole = 0x40004000, kModem = 0x40005000, kWatchdog = 0x40008000, kFlash = 0x60000000 };

// Garbage after a loss of power, unless the second is the complement of the first.
static uint32_t boots __attribute__((section(".noinit")));
static uint32_t check __attribute__((section(".noinit")));

static void Send(const char* text) {
  while (*text != '\0') {
    if ((REGISTER(kModem + 4) & 1) == 0) REGISTER(kModem) = (uint8_t)*text++;
  }
}

static char Receive(void) {
  while ((REGISTER(kModem + 4) & 2) == 0) {
  }
  return REGISTER(kModem);
}

static void SkipPast(char wanted) {
  while (Receive() != wanted) {
  }
}

static uint32_t Recurse(volatile uint32_t depth) {
  return depth == 0 ? 0 : Recurse(depth + 1) + depth;
}

static void ClearWord(uint32_t address) {
  REGISTER(address) = 0x40;
  REGISTER(address) = 0;
  while ((REGISTER(address) & 0x80) == 0) {
  }
  REGISTER(address) = 0xFF;
}

// Reports each command as a failure of its own.
static void EchoCommands(void) {
  REGISTER(kConsole + 8) = 3;
  for (char c = '\n';;) {
    const int begins_line = c == '\n';
    while ((REGISTER(kConsole + 4) & 2) == 0) {
    }
    c = REGISTER(kConsole);
    if (begins_line) Print("dejanet: fail rule=");
    PutChar(c);
  }
}

void NMI_Handler(void) {}

int main(void) {
  boots = check == ~boots ? boots + 1 : 1;
  check = ~boots;
  Print("boot ");
  PrintNumber(boots);
  Print(", flash ");
  PrintHex(REGISTER(kFlash));
  Print("\n");
  REGISTER(kModem + 16) = 25000000 / 115200;
  REGISTER(kModem + 8) = 3;
  SkipPast('y');  // Of "ready".
  Send("AT+CWHOSTNAME?\r\n");
  SkipPast(':');
  const char task = Receive();
  if (task == 'u') REGISTER(0x30000000) = 1;
  if (task == 's') Recurse(1);
  if (task == 'c') EchoCommands();
  if (task == 'e') return 7;
  if (task == 'f') ClearWord(kFlash);
  if (task == 'r' && boots < 3) ResetBoard();
  if (task == 'l') ResetBoard();
  if (task == 'd') {
    DisableInterrupts();
    while (boots != 0) __asm__ volatile("nop");
  }
  while (task == 'p' && (REGISTER(0x40010000) & 4) == 0) {
  }
  if (task == 'm') {
    DisableInterrupts();
    SkipPast(0);
  }
  if (task == 'w' && boots < 2) {
    REGISTER(kWatchdog) = 25000;
    REGISTER(kWatchdog + 8) = 3;
  }
  for (;;) WaitForInterrupt();
}

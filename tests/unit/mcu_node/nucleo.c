// Firmware for the Nucleo-F429ZI, in the manner of a vendor's: it raises its clock, and then polls
// many things in a loop that never sleeps. It prints each second, and never feeds its watchdog.

#include <stdint.h>

#define WORD(address) (*(volatile uint32_t*)(address))
#define RCC(offset) WORD(0x40023800 + (offset))
#define USART(offset) WORD(0x40004800 + (offset))
#define RNG(offset) WORD(0x50060800 + (offset))
#define WATCHDOG(offset) WORD(0x40003000 + (offset))

static volatile uint32_t milliseconds;

static void Print(const char* text, uint32_t number) {
  for (int shift = 28; *text != '\0' || shift >= -4;) {
    while ((USART(0) & 0x80) == 0) {
    }
    if (*text != '\0') {
      USART(4) = (uint8_t)*text++;
    } else {
      USART(4) = shift < 0 ? '\n' : "0123456789abcdef"[number >> shift & 15];
      shift -= 4;
    }
  }
}

static void SetUp(void) {
  WATCHDOG(0) = 0xCCCC;
  WATCHDOG(0) = 0x5555;
  WATCHDOG(4) = 3;
  WATCHDOG(8) = 2500;  // Milliseconds, with that prescaler.
  WATCHDOG(0) = 0xAAAA;
  RCC(4) = 180 << 6 | 8;
  RCC(0) |= 1 << 24;
  RCC(8) = 5 << 10 | 2;
  RCC(0x34) = 1 << 6;
  RCC(0x40) = 1 << 18;
  RNG(0) = 4;
  USART(8) = 45000000 / 115200;
  USART(12) = 1 << 13 | 8;
  // SysTick counts an eighth of the CPU's clock.
  WORD(0xE000E014) = 180000 / 8 - 1;
  WORD(0xE000E010) = 3;
}

__attribute__((noinline)) static uint32_t Now(void) { return milliseconds; }

void SysTick_Handler(void) { ++milliseconds; }

void Reset_Handler(void) {
  milliseconds = 0;
  SetUp();
  Print("flags ", RCC(0x74));
  RCC(0x74) = 1 << 24;
  Print("random ", RNG(8));
  Print("id ", WORD(0x1FFF7A10));
  for (uint32_t seconds = 0;;) {
    for (int i = 0; i < 100; ++i) {
      if (Now() / 1000 > seconds) Print("second ", ++seconds);
    }
  }
}

__attribute__((section(".vectors"), used)) static void (*const kVectors[16])(void) = {
    (void (*)(void))0x20001000, Reset_Handler, [15] = SysTick_Handler};

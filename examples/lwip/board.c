#include "examples/lwip/board.h"

#include "dejanet/hw_models/firmware/runtime/runtime.h"
#include "lwip/sys.h"

#define SYSTICK_CONTROL REGISTER(0xE000E010)
#define SYSTICK_RELOAD REGISTER(0xE000E014)
#define NVIC_ENABLE REGISTER(0xE000E100)
#define MAC_COMMAND REGISTER(LAN_BASE + 0xA4)
#define MAC_DATA REGISTER(LAN_BASE + 0xA8)
#define MAC_BUSY 0x80000000U
#define MAC_READ 0x40000000U

enum { kCyclesPerMs = 25000, kMsPerTick = 50 };

static volatile uint32_t now_ms;
static uint32_t random_state;

void SysTick_Handler(void) { now_ms += kMsPerTick; }

u32_t sys_now(void) { return now_ms; }

void StartBoard(void) {
  // The board has no other source of chance than what its RAM holds at power-up.
  random_state = REGISTER(HeapStart()) ^ SerialNumber();
  SYSTICK_RELOAD = kCyclesPerMs * kMsPerTick - 1;
  SYSTICK_CONTROL = 7;
}

void EnableInterrupt(int number) { NVIC_ENABLE = 1U << number; }

uint32_t ReadMac(enum MacRegister number) {
  MAC_COMMAND = MAC_BUSY | MAC_READ | number;
  while ((MAC_COMMAND & MAC_BUSY) != 0) {
  }
  return MAC_DATA;
}

void WriteMac(enum MacRegister number, uint32_t value) {
  MAC_DATA = value;
  MAC_COMMAND = MAC_BUSY | number;
  while ((MAC_COMMAND & MAC_BUSY) != 0) {
  }
}

uint16_t SerialNumber(void) { return lwip_ntohs((uint16_t)ReadMac(kMacHigh)); }

uint32_t Random(void) {
  random_state = random_state * 1664525 + 1013904223;
  return random_state >> 16 | random_state << 16;
}

void Panic(const char* message) {
  Print(message);
  Print("\n");
  __builtin_trap();
}

// lwIP's own SLIP interface on the second UART. The address is fixed.

#include "examples/lwip/board.h"
#include "lwip/dns.h"
#include "lwip/ip.h"
#include "lwip/sio.h"
#include "netif/slipif.h"

#define UART_DATA REGISTER(0x40005000)
#define UART_STATE REGISTER(0x40005004)
#define UART_CONTROL REGISTER(0x40005008)
#define UART_INTERRUPTS REGISTER(0x4000500C)
#define UART_DIVIDER REGISTER(0x40005010)

enum { kInterrupt = 2, kTxFull = 1, kRxFull = 2, kOnWithRxInterrupt = 0xB };

static volatile uint8_t input[2048];
static volatile uint32_t stored;
static volatile uint32_t taken;

void Interrupt2_Handler(void) {
  UART_INTERRUPTS = kRxFull;
  if ((UART_STATE & kRxFull) == 0) return;
  const uint8_t byte = UART_DATA;
  if (stored - taken < sizeof(input)) input[stored++ % sizeof(input)] = byte;
}

sio_fd_t sio_open(u8_t devnum) {
  (void)devnum;
  UART_DIVIDER = 25000000 / 115200;
  UART_CONTROL = kOnWithRxInterrupt;
  EnableInterrupt(kInterrupt);
  return (sio_fd_t)&UART_DATA;
}

void sio_send(u8_t c, sio_fd_t fd) {
  (void)fd;
  while ((UART_STATE & kTxFull) != 0) {
  }
  UART_DATA = c;
}

u32_t sio_tryread(sio_fd_t fd, u8_t* data, u32_t len) {
  (void)fd;
  u32_t count = 0;
  while (count < len && LinkHasInput()) data[count++] = input[taken++ % sizeof(input)];
  return count;
}

void StartLink(struct netif* netif) {
  ip_addr_t address;
  ip_addr_t netmask;
  ip_addr_t router;
  IP4_ADDR(&address, 192, 168, SerialNumber() >> 8, SerialNumber() & 255);
  IP4_ADDR(&netmask, 255, 255, 0, 0);
  IP4_ADDR(&router, 192, 168, 255, 254);
  netif_add(netif, &address, &netmask, &router, NULL, slipif_init, ip_input);
  dns_setserver(0, &router);
  netif_set_up(netif);
  netif_set_link_up(netif);
}

int LinkHasInput(void) { return taken != stored; }

void PollLink(struct netif* netif) { slipif_poll(netif); }

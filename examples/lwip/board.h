// The MPS2 as the meter needs it, and its link to the network: ethernet.c or slip.c.

#ifndef DEJANET_EXAMPLES_LWIP_BOARD_H_
#define DEJANET_EXAMPLES_LWIP_BOARD_H_

#include <stdint.h>

#include "lwip/netif.h"

#define REGISTER(address) (*(volatile uint32_t*)(address))

// The LAN9118's MAC has registers of its own, behind two of the controller's.
#define LAN_BASE 0x40200000
enum MacRegister { kMacControl = 1, kMacHigh = 2, kMacLow = 3, kMiiAccess = 6, kMiiData = 7 };
uint32_t ReadMac(enum MacRegister number);
void WriteMac(enum MacRegister number, uint32_t value);

void StartBoard(void);
void EnableInterrupt(int number);
// The end of its Ethernet address.
uint16_t SerialNumber(void);

void StartLink(struct netif* netif);
// Passes what has arrived to lwIP.
void PollLink(struct netif* netif);
// Whether there is something for PollLink().
int LinkHasInput(void);

#endif  // DEJANET_EXAMPLES_LWIP_BOARD_H_

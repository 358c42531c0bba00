// A driver for the LAN9118. The address comes from DHCP.

#include <string.h>

#include "examples/lwip/board.h"
#include "lwip/dhcp.h"
#include "lwip/etharp.h"
#include "netif/ethernet.h"

#define RX_DATA REGISTER(LAN_BASE + 0x00)
#define TX_DATA REGISTER(LAN_BASE + 0x20)
#define RX_STATUS REGISTER(LAN_BASE + 0x40)
#define IRQ_CONFIG REGISTER(LAN_BASE + 0x54)
#define IRQ_STATUS REGISTER(LAN_BASE + 0x58)
#define IRQ_ENABLE REGISTER(LAN_BASE + 0x5C)
#define TX_CONFIG REGISTER(LAN_BASE + 0x70)
#define RX_FIFO REGISTER(LAN_BASE + 0x7C)
#define TX_FIFO REGISTER(LAN_BASE + 0x80)

enum { kInterrupt = 13, kFrameArrived = 1 << 3, kChecksumSize = 4 };

static uint32_t frame[400];

// It only wakes the CPU.
void Interrupt13_Handler(void) { IRQ_STATUS = kFrameArrived; }

static err_t Send(struct netif* netif, struct pbuf* buffer) {
  enum { kFirstAndLast = 3 << 12 };
  (void)netif;
  const uint32_t size = pbuf_copy_partial(buffer, frame, sizeof(frame), 0);
  if ((TX_FIFO & 0xFFFF) < size + 12) return ERR_MEM;
  TX_DATA = kFirstAndLast | size;
  TX_DATA = size;
  for (uint32_t i = 0; 4 * i < size; ++i) TX_DATA = frame[i];
  return ERR_OK;
}

static err_t SetUp(struct netif* netif) {
  enum { kReceiveAndTransmit = 0xC, kOnAndDropStatus = 6, kPushPullAndOn = 0x111 };
  const uint32_t address[] = {ReadMac(kMacLow), ReadMac(kMacHigh)};
  memcpy(netif->hwaddr, address, ETH_HWADDR_LEN);
  netif->hwaddr_len = ETH_HWADDR_LEN;
  netif->mtu = 1500;
  netif->flags = NETIF_FLAG_BROADCAST | NETIF_FLAG_ETHARP;
  netif->output = etharp_output;
  netif->linkoutput = Send;
  WriteMac(kMacControl, kReceiveAndTransmit);
  TX_CONFIG = kOnAndDropStatus;
  IRQ_ENABLE = kFrameArrived;
  IRQ_CONFIG = kPushPullAndOn;
  EnableInterrupt(kInterrupt);
  return ERR_OK;
}

static int HasLink(void) {
  enum { kReadPhyStatus = 1 << 11 | 1 << 6 | 1, kLinkIsUp = 4 };
  WriteMac(kMiiAccess, kReadPhyStatus);
  while ((ReadMac(kMiiAccess) & 1) != 0) {
  }
  return (ReadMac(kMiiData) & kLinkIsUp) != 0;
}

void StartLink(struct netif* netif) {
  netif_add_noaddr(netif, NULL, SetUp, ethernet_input);
  netif_set_up(netif);
  dhcp_start(netif);
}

int LinkHasInput(void) { return (RX_FIFO >> 16 & 0xFF) != 0; }

void PollLink(struct netif* netif) {
  if (HasLink()) {
    netif_set_link_up(netif);
  } else {
    netif_set_link_down(netif);
  }
  while (LinkHasInput()) {
    const uint16_t size = RX_STATUS >> 16 & 0x3FFF;
    for (uint32_t i = 0; 4 * i < size; ++i) frame[i % LWIP_ARRAYSIZE(frame)] = RX_DATA;
    if (size > sizeof(frame)) continue;
    struct pbuf* buffer = pbuf_alloc(PBUF_RAW, size - kChecksumSize, PBUF_POOL);
    if (buffer == NULL) continue;
    pbuf_take(buffer, frame, buffer->tot_len);
    if (netif->input(buffer, netif) != ERR_OK) pbuf_free(buffer);
  }
}

// lwIP with no operating system. Its TCP and its MQTT client keep their own defaults.

#ifndef DEJANET_EXAMPLES_LWIP_LWIPOPTS_H_
#define DEJANET_EXAMPLES_LWIP_LWIPOPTS_H_

#define NO_SYS 1
#define SYS_LIGHTWEIGHT_PROT 0
#define LWIP_NETCONN 0
#define LWIP_SOCKET 0
#define LWIP_STATS 0

#define LWIP_DHCP 1
#define LWIP_DNS 1
#define DHCP_DOES_ARP_CHECK 0
#define LWIP_DHCP_DOES_ACD_CHECK 0  // The same, since lwIP 2.2.

#define MEM_ALIGNMENT 4
#define MEM_SIZE 8192
// One more than lwIP's own, for the MQTT client.
#define MEMP_NUM_SYS_TIMEOUT (LWIP_NUM_SYS_TIMEOUT_INTERNAL + 1)

#endif  // DEJANET_EXAMPLES_LWIP_LWIPOPTS_H_

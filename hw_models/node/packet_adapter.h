// The adapters for firmware with a TCP/IP stack of its own: Ethernet, and SLIP on a UART. Each is a
// link to a Gateway. The trace has each frame as the board sends it or is given it.

#ifndef DEJANET_HW_MODELS_NODE_PACKET_ADAPTER_H_
#define DEJANET_HW_MODELS_NODE_PACKET_ADAPTER_H_

#include <memory>

#include "dejanet/hw_models/network/gateway.h"
#include "dejanet/hw_models/node/network_adapter.h"
#include "dejanet/hw_models/peripherals/ethernet.h"
#include "dejanet/hw_models/peripherals/uart.h"
#include "dejanet/sim/node.h"

namespace dejanet::hw {

std::unique_ptr<NetworkAdapter> MakeEthernetAdapter(Node& node, EthernetMac& mac,
                                                    GatewayOptions options);
std::unique_ptr<NetworkAdapter> MakeSlipAdapter(Node& node, Uart& uart, Uart::Peer wiring,
                                                GatewayOptions options);

}  // namespace dejanet::hw

#endif  // DEJANET_HW_MODELS_NODE_PACKET_ADAPTER_H_

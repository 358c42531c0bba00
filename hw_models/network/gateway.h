// All that a board's own IP stack finds beyond its link. The gateway answers DHCP, DNS, SNTP and
// ping itself, and carries TCP and UDP over the sockets of the board's node. It lasts for one boot.

#ifndef DEJANET_HW_MODELS_NETWORK_GATEWAY_H_
#define DEJANET_HW_MODELS_NETWORK_GATEWAY_H_

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "dejanet/hw_models/network/dhcp_server.h"
#include "dejanet/hw_models/network/packet.h"
#include "dejanet/hw_models/network/services.h"
#include "dejanet/hw_models/network/tcp_flow.h"
#include "dejanet/sim/node.h"

namespace dejanet::hw {

struct GatewayOptions {
  // Where a name or an address leads that is no node's. May be empty.
  std::string default_host;
  std::vector<uint16_t> listens;  // The board's TCP and UDP ports that other nodes can reach.
};

class Gateway {
 public:
  Gateway(Node& node, Downlink& link, GatewayOptions options);

  // These three take IP packets, and are as in TcpFlow.
  void OnLeaving(std::string_view bytes);
  void OnPacket(std::string_view bytes);
  void OnDelivered(std::string_view bytes);
  // Acts on its sockets and its timers. Returns the time of its next deadline.
  Time Poll();

  // Frames are lost or late until then.
  void HoldUpUntil(Time time);
  void ReadDelivered();
  void Heal();
  // Says on the timeline, once for each kind, that the board has sent something that goes nowhere.
  void Drop(std::string_view what);

  bool connected() const;
  Time last_traffic() const;

 private:
  struct UdpPort {
    Socket socket;
    IpAddress alias = 0;  // The address by which the firmware last reached the default host.
  };

  Host* Route(IpAddress destination) const;
  Lookup LookUp(const std::string& name);
  void OnPing(const IpPacket& packet);
  void OnUdp(const IpPacket& packet, const UdpDatagram& datagram);
  void Relay(const IpPacket& packet, const UdpDatagram& datagram);
  void OnTcp(const IpPacket& packet, const TcpSegment& segment);
  void Connect(const FlowId& id, const TcpSegment& syn);
  void AcceptConnections();
  void ReceiveDatagrams();
  void ExpireLease();
  void RemoveClosedFlows();

  Node* node_;
  Downlink* link_;
  GatewayOptions options_;
  DhcpServer dhcp_;
  IpAddress board_address_ = 0;  // As it last used or was given.
  std::map<FlowId, TcpFlow> flows_;
  std::map<uint16_t, Socket> listeners_;
  std::map<uint16_t, UdpPort> udp_ports_;
  std::set<std::string, std::less<>> dropped_;
  Time last_traffic_;  // Of the flows that are gone.
};

}  // namespace dejanet::hw

#endif  // DEJANET_HW_MODELS_NETWORK_GATEWAY_H_

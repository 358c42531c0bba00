// Leases one board an address: its node's own, so that its peers see the address that it has. Once
// a lease has run out, the next is for another.

#ifndef DEJANET_HW_MODELS_NETWORK_DHCP_SERVER_H_
#define DEJANET_HW_MODELS_NETWORK_DHCP_SERVER_H_

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "dejanet/hw_models/network/packet.h"
#include "dejanet/sim/node.h"

namespace dejanet::hw {

IpAddress Ipv4Of(const Address& address);
IpAddress Ipv4Of(NodeIndex node);

class DhcpServer {
 public:
  static constexpr uint16_t kPort = 67;
  static constexpr uint16_t kClientPort = 68;

  struct Reply {
    IpAddress destination;
    std::string payload;
  };

  explicit DhcpServer(Node& node) : node_(&node), address_(Ipv4Of(node.index())) {}

  std::optional<Reply> Answer(std::string_view request);
  // Call it at lease_end().
  void Expire();
  // A brief lease becomes a usual one, and an address that has expired works again.
  void Heal();

  IpAddress address() const { return address_; }
  Time lease_end() const { return lease_end_; }
  bool HasExpired(IpAddress address) const { return expired_ == address; }

 private:
  enum class Type : uint8_t { kDiscover = 1, kOffer = 2, kRequest = 3, kAck = 5, kNak = 6 };

  // It is drawn once for each address, so that repeated requests get the same answer.
  Duration LeaseLength();
  Reply Compose(Type type, std::string_view request);

  Node* node_;
  IpAddress address_;
  std::optional<IpAddress> expired_;
  std::optional<Duration> lease_length_;
  Time lease_end_ = kNever;
};

}  // namespace dejanet::hw

#endif  // DEJANET_HW_MODELS_NETWORK_DHCP_SERVER_H_

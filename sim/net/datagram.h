// Simulated UDP: sockets, and datagrams that may be lost, duplicated or overtaken.

#ifndef DEJANET_SIM_NET_DATAGRAM_H_
#define DEJANET_SIM_NET_DATAGRAM_H_

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "dejanet/core/base/buffer.h"
#include "dejanet/core/base/error.h"
#include "dejanet/sim/choices.h"
#include "dejanet/sim/net/endpoint.h"
#include "dejanet/sim/scheduler.h"

namespace dejanet {

struct DatagramSocket : Endpoint {
  DatagramSocket() : Endpoint{.kind = Kind::kDatagram}, inbox(Heap()) {}

  Error SendTo(std::string_view bytes, const Address& to) const;
  Result<size_t> ReceiveFrom(std::span<char> out, Address& from);

  Address peer;  // Port 0 unless it is connected.
  Buffer inbox;  // A header and the bytes, for each datagram.
};

// One datagram on its way. The network keeps them for use again.
class Datagram final : public Schedulable {
 public:
  void Launch(const DatagramSocket& from, Host& to, uint16_t port, std::string_view bytes,
              Duration delay);
  void OnDue() override;

 private:
  Host* from_ = nullptr;
  Host* to_ = nullptr;
  uint16_t from_port_ = 0;
  uint16_t to_port_ = 0;
  Cause cause_;
  std::string bytes_;
};

}  // namespace dejanet

#endif  // DEJANET_SIM_NET_DATAGRAM_H_

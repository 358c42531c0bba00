// The simulator's side of a guest's sockets: it keeps their views in the mailbox true, and does on
// the node's Host what the guest asks for or has done.

#ifndef DEJANET_SIM_GUEST_SOCKET_SERVER_H_
#define DEJANET_SIM_GUEST_SOCKET_SERVER_H_

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "dejanet/sim/guest/mailbox.h"
#include "dejanet/sim/net/host.h"

namespace dejanet::guest {

class SocketServer {
 public:
  SocketServer(Host& host, Mailbox& mailbox) : host_(&host), mailbox_(&mailbox) {}

  static uint32_t AddressOf(const Host& host);

  // Gives the answer, or nothing if the request makes no sense.
  std::optional<int64_t> Serve(const Request& request, std::string_view bytes);
  // Call it before each turn. True if there is news that the guest may be waiting for.
  bool Publish();
  // If so, the Host will not tell when more bytes come to join them.
  bool has_unread_bytes() const { return has_unread_bytes_; }

 private:
  struct Entry {
    bool open = false;
    bool listens = false;
    bool stale = false;
  };

  std::optional<int64_t> ServeStream(const Request& request, std::string_view bytes);
  int64_t Resolve(std::string_view name) const;
  int64_t Connect(uint32_t address, uint16_t port);
  int64_t Adopt(Result<Socket> socket, Entry entry, bool connected);
  void MarkStale(uint16_t number);
  bool Refresh(uint16_t number);

  Host* host_;
  Mailbox* mailbox_;
  std::vector<Entry> entries_;
  std::vector<uint16_t> stale_;
  std::vector<uint16_t> refreshing_;
  bool has_unread_bytes_ = false;
};

}  // namespace dejanet::guest

#endif  // DEJANET_SIM_GUEST_SOCKET_SERVER_H_

// The simulator's side of a guest's sockets: it keeps their views in the mailbox true, and does on
// the node's Host what the guest asks for or has done.

#ifndef DEJANET_SIM_GUEST_SOCKET_SERVER_H_
#define DEJANET_SIM_GUEST_SOCKET_SERVER_H_

#include <cstdint>
#include <map>
#include <optional>
#include <string_view>
#include <vector>

#include "dejanet/sim/guest/mailbox.h"
#include "dejanet/sim/guest/shared_memory.h"
#include "dejanet/sim/net/host.h"

namespace dejanet::guest {

class SocketServer {
 public:
  SocketServer(Host& host, SharedMemory& memory) : host_(&host), memory_(&memory) {}

  static uint32_t AddressOf(const Host& host);

  // Gives the answer, or nothing if the request makes no sense.
  std::optional<int64_t> Serve(const Request& request, std::string_view bytes);
  // Call it before each turn. True if there is news that the guest may be waiting for.
  bool Publish();
  // The guest has ended, and the Host is about to close its sockets.
  void Forget();
  void OnPowerLoss() { held_until_.clear(); }

 private:
  enum class Kind : uint8_t { kClosed, kListener, kDatagrams, kDialled, kAccepted };
  struct Entry {
    Kind kind = Kind::kClosed;
    bool stale = false;
    bool met_end = false;
  };

  std::optional<int64_t> ServeStream(const Request& request, std::string_view bytes);
  std::optional<int64_t> ServeDatagrams(const Request& request, std::string_view bytes);
  bool IsPortHeld(uint16_t port) const;
  void MeetEnd(uint16_t number);
  void NoteEnding(uint16_t number);
  int64_t Resolve(std::string_view name) const;
  int64_t Connect(const Address& address);
  int64_t Adopt(Result<Socket> socket, Kind kind);
  void MarkStale(uint16_t number);
  uint16_t Refresh(uint16_t number);

  Host* host_;
  SharedMemory* memory_;
  std::vector<Entry> entries_;
  std::vector<uint16_t> stale_;
  std::vector<uint16_t> refreshing_;
  std::map<uint16_t, Time> held_until_;  // By port: the end of the latest TIME_WAIT.
};

}  // namespace dejanet::guest

#endif  // DEJANET_SIM_GUEST_SOCKET_SERVER_H_

// The simulator's mapping of a mailbox's file. It grows with the guest's sockets.

#ifndef DEJANET_SIM_GUEST_SHARED_MEMORY_H_
#define DEJANET_SIM_GUEST_SHARED_MEMORY_H_

#include <cstdint>
#include <vector>

#include "dejanet/sim/guest/mailbox.h"

namespace dejanet::guest {

class SharedMemory {
 public:
  SharedMemory();
  SharedMemory(const SharedMemory&) = delete;
  SharedMemory& operator=(const SharedMemory&) = delete;
  ~SharedMemory();

  int file() const { return file_; }
  Mailbox& mailbox() const { return *mailbox_; }
  SocketView& ViewOf(uint16_t socket);

 private:
  int file_;
  Mailbox* mailbox_;
  std::vector<SocketView*> chunks_;
};

}  // namespace dejanet::guest

#endif  // DEJANET_SIM_GUEST_SHARED_MEMORY_H_

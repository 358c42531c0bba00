// What a Port keeps for each stream to answer SendIsAdvancing().

#ifndef DEJANET_CORE_PORT_SEND_PROGRESS_H_
#define DEJANET_CORE_PORT_SEND_PROGRESS_H_

#include <cstddef>
#include <cstdint>
#include <utility>

namespace dejanet {

class SendProgress {
 public:
  void OnWritten(size_t count) {
    if (outstanding_ != 0) outstanding_ += static_cast<uint32_t>(count);
  }

  // `unacknowledged` is how many written bytes the peer has yet to receive.
  bool HasAdvanced(size_t unacknowledged) {
    return unacknowledged < std::exchange(outstanding_, static_cast<uint32_t>(unacknowledged));
  }

 private:
  // What would be unacknowledged now if nothing had arrived since the last look, or zero if nothing
  // was on its way then.
  uint32_t outstanding_ = 0;
};

}  // namespace dejanet

#endif  // DEJANET_CORE_PORT_SEND_PROGRESS_H_

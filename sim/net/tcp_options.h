// What setsockopt() can change about a simulated TCP connection. See Host::Configure().

#ifndef DEJANET_SIM_NET_TCP_OPTIONS_H_
#define DEJANET_SIM_NET_TCP_OPTIONS_H_

#include <chrono>
#include <cstdint>

namespace dejanet {

// A zero leaves the matter as it is by default.
struct TcpOptions {
  // Each stands for half of the link's buffer, which they cannot enlarge.
  uint32_t send_buffer = 0;
  uint32_t receive_buffer = 0;
  std::chrono::milliseconds user_timeout{};  // How long bytes may go unacknowledged.
  // After this much silence it probes its peer, and gives up when `keepalive_count` go unanswered.
  std::chrono::seconds keepalive_idle{};
  std::chrono::seconds keepalive_interval{};
  uint32_t keepalive_count = 0;
  bool aborts = false;            // Its close is a reset, as with a linger of zero.
  bool finished_reading = false;  // Once it has also finished writing, more bytes reset it.

  bool operator==(const TcpOptions&) const = default;
};

}  // namespace dejanet

#endif  // DEJANET_SIM_NET_TCP_OPTIONS_H_

// A dissector turns a stream's bytes into the packets that a timeline shows, one to a line.

#ifndef DEJANET_HARNESS_DISSECTOR_H_
#define DEJANET_HARNESS_DISSECTOR_H_

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace dejanet {

struct Dissection {
  size_t size = 0;  // Of the packet. At least 1, and at most the bytes given.
  std::string text;
  bool is_ping = false;  // A long run of these is folded.
  // For the plot of window use: the id that enters the sender's window, or leaves the receiver's.
  // Zero for none.
  uint16_t takes_slot = 0;
  uint16_t frees_slot = 0;
};

// Each stream has its own, which may keep state.
class Dissector {
 public:
  virtual ~Dissector() = default;

  // The packet at the front of `bytes`, or nothing if more of it is to come. The client is the end
  // that connected.
  virtual std::optional<Dissection> Next(std::string_view bytes, bool from_client) = 0;
};

// The first write on a stream, from which its protocol is recognised.
struct StreamOpening {
  uint16_t port = 0;  // The server's.
  bool from_client = false;
  std::string_view bytes;  // Not empty, but perhaps less than a packet.
};

// Gives null for a stream in another protocol.
using DissectorFactory = std::function<std::unique_ptr<Dissector>(const StreamOpening&)>;

}  // namespace dejanet

#endif  // DEJANET_HARNESS_DISSECTOR_H_

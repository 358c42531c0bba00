// Reads the TCP segments of a pcap or pcapng file, one at a time.

#ifndef DEJANET_SCENARIOS_CAPTURE_SEGMENTS_H_
#define DEJANET_SCENARIOS_CAPTURE_SEGMENTS_H_

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "dejanet/core/base/time.h"

namespace dejanet::capture {

struct Endpoint {
  std::array<uint8_t, 16> ip{};  // IPv4 is mapped into IPv6.
  uint16_t port = 0;

  std::string HostText() const;
  // "10.0.0.1:1883" or "[::1]:1883".
  std::string Text() const;
  auto operator<=>(const Endpoint&) const = default;
  template <class Hash>
  friend Hash AbslHashValue(Hash hash, const Endpoint& endpoint) {
    return Hash::combine(std::move(hash), endpoint.ip, endpoint.port);
  }
};

// Both ends, the lesser first.
using Flow = std::pair<Endpoint, Endpoint>;

struct Segment {
  Flow flow() const { return from < to ? Flow(from, to) : Flow(to, from); }
  bool Has(uint8_t flag) const { return (flags & flag) != 0; }

  uint64_t frame = 0;  // From 1, as Wireshark counts.
  Time time;           // From the first frame. It never runs back.
  Endpoint from;
  Endpoint to;
  uint32_t sequence = 0;
  uint32_t acknowledged = 0;
  uint8_t flags = 0;         // TH_SYN and the like.
  uint32_t size = 0;         // Of its data on the wire.
  std::string_view payload;  // As much of that as was saved. It lasts until the next segment.
};

struct FileSummary {
  uint64_t frames = 0;
  std::string damage;  // Why the rest of the file could not be read, if it could not.
};

absl::StatusOr<FileSummary> ReadSegments(const std::string& path,
                                         absl::FunctionRef<void(const Segment&)> take);

}  // namespace dejanet::capture

#endif  // DEJANET_SCENARIOS_CAPTURE_SEGMENTS_H_

// A first pass over a capture, for what cannot be known until later in it: where the brokers are,
// when each may have restarted, and how to read a connection whose beginning is missing.

#ifndef DEJANET_SCENARIOS_CAPTURE_SURVEY_H_
#define DEJANET_SCENARIOS_CAPTURE_SURVEY_H_

#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "dejanet/core/mqtt/types.h"
#include "dejanet/scenarios/capture/segments.h"

namespace dejanet::capture {

class Survey {
 public:
  // A server on one of `ports` is a broker, and so is any that is sent a CONNECT.
  explicit Survey(std::vector<uint16_t> ports) : ports_(std::move(ports)) {}

  void Take(const Segment& segment);
  void Finish();

  bool IsBroker(const Endpoint& server) const;
  // Whether the broker was heard from on no connection that spans this frame, a SYN-ACK.
  bool MayHaveRestarted(const Endpoint& broker, uint64_t frame) const;
  // Of a connection with no SYN: the only version in which its first segments are whole packets.
  std::optional<mqtt::Version> VersionOf(const Flow& flow) const;

 private:
  struct Connection {
    std::optional<Endpoint> server;  // If its SYN was seen.
    uint64_t accepted_at = 0;        // A frame, or zero if that came before the capture.
    int segments = 0;                // With data.
    bool fits_311 = true;
    bool fits_5 = true;
    int ends = 0;
  };

  void TakeData(const Segment& segment, Connection& connection);
  void Retire(const Flow& flow, const Connection& connection);

  std::vector<uint16_t> ports_;
  absl::flat_hash_map<Flow, Connection> connections_;
  absl::flat_hash_set<Endpoint> brokers_;
  absl::flat_hash_map<Endpoint, std::vector<uint64_t>> restarts_;  // Rising frames.
  absl::flat_hash_map<Flow, mqtt::Version> versions_;
};

}  // namespace dejanet::capture

#endif  // DEJANET_SCENARIOS_CAPTURE_SURVEY_H_

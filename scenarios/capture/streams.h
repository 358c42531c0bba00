// Puts TCP segments together, and tells what each end of a connection wrote and could have read.
//
// Bytes are written when they are first seen in order. They may be read from then on too, unless
// their acknowledgement is over a second late: they were then lost or held up on the way, and count
// as read a second before it. To know that in time, all is told a second after it is seen.

#ifndef DEJANET_SCENARIOS_CAPTURE_STREAMS_H_
#define DEJANET_SCENARIOS_CAPTURE_STREAMS_H_

#include <array>
#include <chrono>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "dejanet/scenarios/capture/survey.h"

namespace dejanet::capture {

inline constexpr Duration kLongestAckDelay = std::chrono::seconds(1);

struct StreamEvent {
  enum class Kind : uint8_t {
    kOpened,   // By its handshake.
    kJoined,   // It began before the capture.
    kWritten,  // These four are by or at the end that `client` says.
    kRead,
    kFinished,  // It has closed or reset the connection.
    kSawEnd,    // It has learnt that the other has.
    kGap,       // Bytes are missing from the capture. None are told of after it.
    kOver,      // The stream's number may now be used again.
  };

  Kind kind{};
  bool client = false;
  uint32_t stream = 0;
  uint64_t frame = 0;
  Time time;
  std::string bytes;
};

class Streams {
 public:
  using Sink =
      std::function<void(const StreamEvent&, const Endpoint& client, const Endpoint& broker)>;

  // It follows only connections to the survey's brokers.
  Streams(const Survey& survey, Sink sink) : survey_(&survey), sink_(std::move(sink)) {}

  void Take(const Segment& segment);
  // The capture has ended. Connections that are still open are left so.
  void Finish();

 private:
  struct Piece {
    uint64_t end = 0;  // Its place in the direction, in which the FIN counts as a byte.
    uint64_t frame = 0;
    std::string bytes;  // Empty for the FIN.
  };
  struct Direction {
    std::optional<uint32_t> start;  // The sequence number of its first byte.
    uint64_t seen = 0;              // In order. These two count from `start`.
    uint64_t acknowledged = 0;
    std::map<uint64_t, Piece> early;  // By where each begins.
    size_t early_bytes = 0;
    std::deque<Piece> unread;  // Told of as written.
    bool finished = false;
  };
  struct Connection {
    Endpoint client;
    Endpoint broker;
    std::array<Direction, 2> from;  // The broker, and the client.
    bool opened = false;
    bool has_gap = false;
  };
  struct Pending {
    StreamEvent event;
    uint64_t end = 0;  // Of written bytes or a FIN.
  };

  static int64_t PlaceOf(const Direction& direction, uint32_t sequence);
  std::optional<uint32_t> StreamFor(const Segment& segment);
  uint32_t Begin(const Endpoint& client, const Endpoint& broker);
  void End(uint32_t stream, const Segment& segment);
  void TakeAcknowledgement(uint32_t stream, const Segment& segment);
  void TakeData(uint32_t stream, const Segment& segment);
  void Append(uint32_t stream, bool client, const Segment& segment, Piece piece);
  void NoteGap(uint32_t stream, const Segment& segment);
  void Queue(StreamEvent::Kind kind, uint32_t stream, bool client, const Segment& segment,
             std::string bytes = {}, uint64_t end = 0);
  void TellUntil(Time time);
  void Tell(Pending pending);
  void TellRead(uint32_t stream, bool writer_is_client, uint64_t end);

  const Survey* survey_;
  Sink sink_;
  absl::flat_hash_map<Flow, uint32_t> open_;
  std::deque<Connection> connections_;  // By stream.
  std::vector<uint32_t> free_streams_;
  std::deque<Pending> queue_;
  size_t queued_bytes_ = 0;
  Time told_until_;
  Time seen_until_;
};

}  // namespace dejanet::capture

#endif  // DEJANET_SCENARIOS_CAPTURE_STREAMS_H_

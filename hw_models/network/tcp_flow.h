// One of the firmware's TCP connections, joined to a simulated stream. The flow speaks TCP in the
// peer's name, and acknowledges bytes only once they are at the peer, so the firmware feels the
// faults of the whole path.
//
// The judge sees the stream, which is therefore used as the wire shows the firmware to use it.
// Bytes are written when they get here in order. They are read when the firmware acknowledges them,
// and wait in the socket until then. While frames are lost or late the wire lags behind the
// firmware: the flow is then *held up*, and says so in the trace around all that it does.

#ifndef DEJANET_HW_MODELS_NETWORK_TCP_FLOW_H_
#define DEJANET_HW_MODELS_NETWORK_TCP_FLOW_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "dejanet/hw_models/network/packet.h"
#include "dejanet/sim/node.h"

namespace dejanet::hw {

// The way to the board.
class Downlink {
 public:
  virtual void Send(const IpPacket& packet) = 0;
  // When all that has been sent will have got through, on a link that is slow.
  virtual Time busy_until() const = 0;

 protected:
  ~Downlink() = default;
};

// As the firmware sees it.
struct FlowId {
  auto operator<=>(const FlowId&) const = default;

  IpAddress board = 0;
  IpAddress peer = 0;
  uint16_t board_port = 0;
  uint16_t peer_port = 0;
};

class TcpFlow {
 public:
  // The firmware has sent `syn`, and `socket` is connecting to `peer`.
  TcpFlow(Node& node, Downlink& link, const FlowId& id, Socket socket, const Host& peer,
          const TcpSegment& syn);
  // `socket` has been accepted from `peer`.
  TcpFlow(Node& node, Downlink& link, const FlowId& id, Socket socket, const Host& peer);

  // A segment leaves the board, whatever becomes of it.
  void OnLeaving(const TcpSegment& segment);
  // One gets here.
  void OnSegment(const TcpSegment& segment);
  // One of the flow's own gets to the board.
  void OnDelivered(const TcpSegment& segment);
  // Acts on its socket and its timers. Returns the time of its next deadline.
  Time Poll();

  void HoldUpUntil(Time time);
  // Reads all that has reached the board, as the firmware may have acted on it already.
  void ReadDelivered();
  // The firmware opens another connection to the same peer, and may have left this one unseen.
  void NoteSuccessor();
  // Sends again what is unacknowledged, or else asks whether the firmware still knows the flow.
  void Prod();
  // The board cannot be reached any more. The peer is not told.
  void Abandon();

  bool is_open() const { return stage_ == Stage::kOpen && !board_finished_; }
  // Its socket is closed.
  bool is_over() const { return stage_ == Stage::kOver; }
  bool BeganWith(const TcpSegment& syn) const { return syn.sequence == board_syn_; }
  // When it last carried bytes or changed its state. It is now while either side is missing some,
  // unless the board has long stopped answering, which must not keep it from being judged.
  Time last_traffic() const;

 private:
  enum class Stage : uint8_t {
    kConnecting,  // The firmware's SYN waits for the peer's answer.
    kAnswering,   // Its own SYN-ACK is unacknowledged.
    kCalling,     // Its own SYN is.
    kOpen,
    kResetting,  // The stream has failed, and no RST has reached the board yet.
    kOver,
  };

  // One that came ahead of its turn.
  struct EarlySegment {
    uint32_t sequence;
    std::string payload;
    bool is_last;
  };

  Host& host() const { return node_->host(); }
  Time now() const;
  void Synchronize(const TcpSegment& syn);
  void OnHandshake(const TcpSegment& segment);
  void OnReset(const TcpSegment& segment);
  void TakeAcknowledgement(const TcpSegment& segment);
  void TakeBytes(const TcpSegment& segment);
  void PassBytesOn();
  void Acknowledge();
  void SendNewBytes();
  void OnTimeout();
  void Retransmit();
  void Send(uint8_t flags, uint32_t sequence, std::string_view payload = {});
  void RestartTimer();
  uint32_t next_sequence() const;
  uint16_t window() const;

  // For the judge.
  void ReadUpTo(size_t count);
  void ShowEnd();
  void NoteLag() const;
  bool lacks_bytes() const;
  void LoseSightIfBehind();
  void LoseSight();
  void Close(bool aborts);

  Node* node_;
  Downlink* link_;
  FlowId id_;
  Socket socket_;
  Duration latency_;  // To the peer.
  Stage stage_;
  Time last_traffic_;

  // From the board.
  uint32_t board_syn_ = 0;
  uint32_t expected_ = 0;      // The sequence number of the next byte.
  uint32_t furthest_ = 0;      // The end of all that has left the board.
  uint32_t acknowledged_ = 0;  // As last sent.
  uint16_t window_sent_ = 0;
  std::vector<EarlySegment> early_;
  std::string unwritten_;  // In order, and waiting for room in the socket.
  Time withheld_since_ = kNever;
  bool owes_ack_ = false;
  bool board_finished_ = false;  // Its FIN is here.
  bool finished_writing_ = false;

  // To the board.
  uint32_t oldest_;        // The first sequence number that it has not acknowledged.
  std::string in_flight_;  // The bytes from there on that have been sent.
  size_t delivered_ = 0;   // How many of them may have reached it.
  size_t read_ = 0;        // How many of them have been read from the socket.
  uint32_t board_window_ = 0;
  uint32_t segment_size_ = 0;
  enum class Fin : uint8_t { kUnsent, kSent, kDelivered, kAcknowledged } fin_ = Fin::kUnsent;
  Time retransmit_at_ = kNever;
  int timeouts_ = 0;  // Since the board was last heard.

  Time trouble_until_;
  bool held_up_ = false;
  bool end_shown_ = false;
  bool in_sight_ = true;
};

}  // namespace dejanet::hw

#endif  // DEJANET_HW_MODELS_NETWORK_TCP_FLOW_H_

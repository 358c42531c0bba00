#include "dejanet/hw_models/network/tcp_flow.h"

#include <algorithm>
#include <chrono>
#include <utility>

#include "dejanet/core/base/check.h"
#include "dejanet/sim/sim.h"

namespace dejanet::hw {
namespace {

using std::chrono::milliseconds;
using std::chrono::seconds;

constexpr uint8_t kAck = TcpSegment::kAck;
constexpr uint16_t kLargestSegment = 1460;
constexpr uint16_t kDefaultSegment = 536;
constexpr size_t kWindow = 16 << 10;  // Each way.
constexpr size_t kMostEarlySegments = 32;
constexpr Duration kFirstTimeout = seconds(1);
constexpr int kMostDoublings = 4;
constexpr int kMostTimeouts = 60;      // A quarter of an hour, as on Linux.
constexpr int kTimeoutsOfTheDeaf = 5;  // Half a minute.
// A sender that waits this long for an acknowledgement may be holding more bytes back.
constexpr Duration kLongWait = milliseconds(500);

// Sequence numbers wrap.
int32_t Distance(uint32_t from, uint32_t to) { return static_cast<int32_t>(to - from); }

}  // namespace

TcpFlow::TcpFlow(Node& node, Downlink& link, const FlowId& id, Socket socket, const Host& peer,
                 const TcpSegment& syn)
    : TcpFlow(node, link, id, socket, peer) {
  stage_ = Stage::kConnecting;
  Synchronize(syn);
}

TcpFlow::TcpFlow(Node& node, Downlink& link, const FlowId& id, Socket socket, const Host& peer)
    : node_(&node),
      link_(&link),
      id_(id),
      socket_(socket),
      latency_(host().network().LinkBetween(host(), &peer).latency),
      stage_(Stage::kCalling),
      last_traffic_(now()),
      oldest_(Mix(node.id().hash() + id.board_port, Nanos(now()))) {}

Time TcpFlow::now() const { return node_->sim().now(); }

void TcpFlow::Synchronize(const TcpSegment& syn) {
  board_syn_ = syn.sequence;
  expected_ = furthest_ = acknowledged_ = syn.sequence + 1;
  board_window_ = syn.window;
  segment_size_ =
      syn.max_segment_size == 0 ? kDefaultSegment : std::min(syn.max_segment_size, kLargestSegment);
}

void TcpFlow::OnLeaving(const TcpSegment& segment) {
  const bool carries_something = !segment.payload.empty() || segment.has(TcpSegment::kFin);
  if (carries_something && Distance(furthest_, segment.end()) > 0) furthest_ = segment.end();
}

void TcpFlow::OnSegment(const TcpSegment& segment) {
  timeouts_ = 0;
  if (segment.has(TcpSegment::kReset)) return OnReset(segment);
  if (stage_ == Stage::kResetting) {
    return link_->Send({id_.peer, id_.board, Protocol::kTcp, Serialize(ResetFor(segment))});
  }
  if (stage_ != Stage::kOpen) OnHandshake(segment);
  if (stage_ != Stage::kOpen || !segment.has(kAck)) return;
  TakeAcknowledgement(segment);
  // A probe, or a repeated SYN-ACK, lies just before the next byte.
  owes_ack_ |= Distance(expected_, segment.sequence) < 0;
  if (!segment.has(TcpSegment::kSyn) && segment.end() != segment.sequence) TakeBytes(segment);
}

void TcpFlow::OnHandshake(const TcpSegment& segment) {
  const bool is_syn = segment.has(TcpSegment::kSyn);
  if (stage_ == Stage::kAnswering && is_syn) return Retransmit();
  if (stage_ == Stage::kConnecting || !segment.has(kAck)) return;
  if (segment.acknowledgement != oldest_ + 1) {
    return link_->Send({id_.peer, id_.board, Protocol::kTcp, Serialize(ResetFor(segment))});
  }
  if (stage_ == Stage::kCalling && !is_syn) return;
  if (stage_ == Stage::kCalling) Synchronize(segment);
  ++oldest_;
  stage_ = Stage::kOpen;
  retransmit_at_ = kNever;
}

void TcpFlow::OnReset(const TcpSegment& segment) {
  // An answer to an older segment carries that one's acknowledgement.
  const bool fits = stage_ == Stage::kCalling
                        ? segment.acknowledgement == oldest_ + 1
                        : std::abs(int64_t{Distance(expected_, segment.sequence)}) <= UINT16_MAX;
  if (!fits) return;
  ReadDelivered();
  LoseSightIfBehind();
  Close(/*aborts=*/true);
}

void TcpFlow::TakeAcknowledgement(const TcpSegment& segment) {
  const int32_t advance = Distance(oldest_, segment.acknowledgement);
  if (advance < 0 || Distance(segment.acknowledgement, next_sequence()) < 0) return;
  board_window_ = segment.window;
  if (advance == 0) return;
  const size_t count = std::min<size_t>(advance, in_flight_.size());
  ReadUpTo(count);
  in_flight_.erase(0, count);
  read_ -= count;
  delivered_ -= std::min(delivered_, count);
  oldest_ = segment.acknowledgement;
  last_traffic_ = now();
  if (count < static_cast<size_t>(advance)) {
    fin_ = Fin::kAcknowledged;
    ShowEnd();
  }
  retransmit_at_ = kNever;
  if (next_sequence() != oldest_) RestartTimer();
}

void TcpFlow::TakeBytes(const TcpSegment& segment) {
  owes_ack_ = true;
  if (board_finished_ || Distance(expected_, segment.sequence) > window()) return;
  if (early_.size() == kMostEarlySegments) early_.pop_back();
  early_.push_back({segment.sequence, std::string(segment.payload), segment.has(TcpSegment::kFin)});
  const uint32_t before = expected_;
  const auto is_due = [&](const EarlySegment& each) {
    return !board_finished_ && Distance(each.sequence, expected_) >= 0;
  };
  for (auto due = std::ranges::find_if(early_, is_due); due != early_.end();
       due = std::ranges::find_if(early_, is_due)) {
    const size_t known = Distance(due->sequence, expected_);
    if (known <= due->payload.size()) {
      const size_t count = std::min<size_t>(due->payload.size() - known, window());
      unwritten_.append(due->payload, known, count);
      board_finished_ = due->is_last && known + count == due->payload.size();
      expected_ += count + (board_finished_ ? 1 : 0);
    }
    early_.erase(due);
  }
  if (expected_ == before) return;
  last_traffic_ = now();
  PassBytesOn();
  // News has got through, with nothing behind it.
  const bool was_waiting = withheld_since_ != kNever;
  if (now() > trouble_until_ && !lacks_bytes() && !was_waiting) held_up_ = false;
}

void TcpFlow::PassBytesOn() {
  while (!unwritten_.empty() && host().Inspect(socket_).room > 0) {
    NoteLag();
    const Result<size_t> count = host().Write(socket_, unwritten_);
    DEJANET_CHECK(count.ok());
    unwritten_.erase(0, *count);
    last_traffic_ = now();
    NoteLag();
  }
  if (!unwritten_.empty()) return HoldUpUntil(now());
  if (!board_finished_ || std::exchange(finished_writing_, true)) return;
  NoteLag();
  host().FinishWriting(socket_);
  // When the firmware lets go of its socket does not show. Nothing that it did is in doubt.
  if (std::exchange(in_sight_, false)) host().TraceLostSight(socket_);
  NoteLag();
}

Time TcpFlow::Poll() {
  if (stage_ == Stage::kOver) return kNever;
  const SocketState state = host().Inspect(socket_);
  if (stage_ == Stage::kConnecting && state.failure == Error::kNone && state.writable) {
    stage_ = Stage::kAnswering;
  }
  const bool greets = stage_ == Stage::kAnswering || stage_ == Stage::kCalling;
  if (greets && retransmit_at_ == kNever) {
    Retransmit();
    RestartTimer();
  }
  if (stage_ == Stage::kOpen) {
    PassBytesOn();
    Acknowledge();
  }
  if (state.failure != Error::kNone && stage_ != Stage::kResetting) {
    const bool was_answered = stage_ == Stage::kAnswering;
    if (was_answered) ++oldest_;
    stage_ = Stage::kResetting;
    retransmit_at_ = kNever;
    Retransmit();
  }
  if (now() >= retransmit_at_) OnTimeout();
  if (stage_ != Stage::kOpen) return retransmit_at_;
  if (finished_writing_ && acknowledged_ == expected_ && fin_ == Fin::kAcknowledged) {
    Close(/*aborts=*/false);
    return kNever;
  }
  if (withheld_since_ == kNever) return retransmit_at_;
  // Nothing wakes the node when its bytes arrive at the peer, so it looks now and then.
  const Duration waited = now() - withheld_since_;
  const Duration gap = std::max<Duration>({latency_ - waited, waited / 4, milliseconds(1)});
  return std::min(retransmit_at_, now() + gap);
}

// Sends new bytes too, which carry the acknowledgement.
void TcpFlow::Acknowledge() {
  const size_t on_their_way = host().Inspect(socket_).unacknowledged;
  const size_t withheld =
      on_their_way == 0 ? 0 : on_their_way + unwritten_.size() + (board_finished_ ? 1 : 0);
  const bool advances = Distance(acknowledged_, expected_ - withheld) > 0;
  if (advances) acknowledged_ = expected_ - withheld;
  if (withheld_since_ != kNever && now() - withheld_since_ > kLongWait) HoldUpUntil(now());
  withheld_since_ = withheld == 0 ? kNever : std::min(withheld_since_, now());
  // A peer that is out of reach would not answer a repeat or a probe.
  owes_ack_ = advances || window() > window_sent_ ||
              (owes_ack_ && withheld == 0 && host().HasPath(socket_));
  SendNewBytes();
  if (owes_ack_) Send(kAck, next_sequence());
}

void TcpFlow::SendNewBytes() {
  if (fin_ != Fin::kUnsent) return;
  const SocketState state = host().Inspect(socket_);
  std::string_view unsent = state.unread.substr(in_flight_.size() - read_);
  const size_t limit = std::min<size_t>(board_window_, kWindow);
  while (!unsent.empty() && in_flight_.size() < limit) {
    const std::string_view piece =
        unsent.substr(0, std::min<size_t>(segment_size_, limit - in_flight_.size()));
    Send(kAck | TcpSegment::kPush, next_sequence(), piece);
    in_flight_ += piece;
    unsent.remove_prefix(piece.size());
  }
  if (unsent.empty() && state.finished) {
    Send(kAck | TcpSegment::kFin, next_sequence());
    fin_ = Fin::kSent;
  }
  // With the window closed, the timer is for probing it.
  if (retransmit_at_ == kNever && (next_sequence() != oldest_ || !unsent.empty())) RestartTimer();
}

void TcpFlow::OnTimeout() {
  if (link_->busy_until() > now()) return RestartTimer();
  if (++timeouts_ > kMostTimeouts) {
    LoseSight();
    return Close(/*aborts=*/true);
  }
  retransmit_at_ = kNever;
  const bool is_stuck = next_sequence() != oldest_ || !host().Inspect(socket_).unread.empty();
  if (stage_ == Stage::kOpen && !is_stuck) return;
  Retransmit();
  RestartTimer();
}

void TcpFlow::Retransmit() {
  switch (stage_) {
    case Stage::kAnswering:
      return Send(TcpSegment::kSyn | kAck, oldest_);
    case Stage::kCalling:
      return Send(TcpSegment::kSyn, oldest_);
    case Stage::kResetting:
      return Send(TcpSegment::kReset | kAck, next_sequence());
    case Stage::kOpen:
      break;
    default:
      return;
  }
  if (next_sequence() == oldest_) return Send(kAck, oldest_ - 1);  // A probe.
  for (size_t at = 0; at < in_flight_.size(); at += segment_size_) {
    Send(kAck | TcpSegment::kPush, oldest_ + at,
         std::string_view(in_flight_).substr(at, segment_size_));
  }
  if (fin_ != Fin::kUnsent) Send(kAck | TcpSegment::kFin, next_sequence() - 1);
}

void TcpFlow::Send(uint8_t flags, uint32_t sequence, std::string_view payload) {
  const bool is_syn = (flags & TcpSegment::kSyn) != 0;
  window_sent_ = window();
  owes_ack_ = false;
  link_->Send(
      {id_.peer, id_.board, Protocol::kTcp,
       Serialize(TcpSegment{id_.peer_port, id_.board_port, sequence, acknowledged_, flags,
                            window_sent_, is_syn ? kLargestSegment : uint16_t{0}, payload})});
}

void TcpFlow::RestartTimer() {
  const Duration timeout = kFirstTimeout * (1 << std::min(timeouts_, kMostDoublings));
  retransmit_at_ = std::max(now(), link_->busy_until()) + timeout;
}

uint32_t TcpFlow::next_sequence() const {
  return oldest_ + in_flight_.size() + (fin_ == Fin::kSent || fin_ == Fin::kDelivered ? 1 : 0);
}

uint16_t TcpFlow::window() const { return kWindow - unwritten_.size(); }

void TcpFlow::OnDelivered(const TcpSegment& segment) {
  if (segment.has(TcpSegment::kReset)) {
    if (stage_ != Stage::kResetting) return;
    ReadDelivered();
    // A stream that never opened has shown its failure already.
    if (host().Inspect(socket_).writable) {
      if (held_up_) ReadUpTo(in_flight_.size());
      ShowEnd();
      LoseSightIfBehind();
    }
    return Close(/*aborts=*/true);
  }
  if (segment.has(TcpSegment::kFin) && fin_ == Fin::kSent) fin_ = Fin::kDelivered;
  if (segment.payload.empty()) return;
  const auto reach = std::clamp<int64_t>(Distance(oldest_, segment.end()), 0,
                                         static_cast<int64_t>(in_flight_.size()));
  delivered_ = std::max<size_t>(delivered_, reach);
}

void TcpFlow::Prod() {
  if (stage_ == Stage::kOver) return;
  timeouts_ = 0;
  Retransmit();
  if (retransmit_at_ != kNever) RestartTimer();
}

void TcpFlow::Abandon() {
  if (stage_ == Stage::kOver) return;
  LoseSight();
  host().Sever(socket_);
  Close(/*aborts=*/true);
}

void TcpFlow::Close(bool aborts) {
  if (aborts) host().Configure(socket_, {.aborts = true});
  NoteLag();
  host().Close(socket_);
  NoteLag();
  stage_ = Stage::kOver;
  retransmit_at_ = kNever;
  last_traffic_ = now();
}

Time TcpFlow::last_traffic() const {
  const bool is_deaf = timeouts_ >= kTimeoutsOfTheDeaf;
  const bool is_behind = !is_deaf && (lacks_bytes() || next_sequence() != oldest_);
  return stage_ == Stage::kOpen && in_sight_ && is_behind ? now() : last_traffic_;
}

void TcpFlow::HoldUpUntil(Time time) {
  trouble_until_ = std::max(trouble_until_, time);
  if (std::exchange(held_up_, true) || !in_sight_) return;
  node_->sim().trace().CountNotJudged(node_->index(), "its deadlines, while frames were held up");
  NoteLag();
}

void TcpFlow::NoteLag() const {
  if (!held_up_) return;
  node_->sim().trace().Add({.kind = TraceEvent::Kind::kHeldUp, .node = node_->index()});
}

void TcpFlow::ReadDelivered() {
  if (stage_ == Stage::kOver) return;
  NoteLag();
  ReadUpTo(delivered_);
  if (fin_ == Fin::kDelivered && read_ == in_flight_.size()) ShowEnd();
}

void TcpFlow::ReadUpTo(size_t count) {
  if (count <= read_) return;
  std::string bytes(count - read_, '\0');
  NoteLag();
  const Result<size_t> got = host().Read(socket_, bytes);
  DEJANET_CHECK(got.ok() && *got == bytes.size());
  NoteLag();
  read_ = count;
}

void TcpFlow::ShowEnd() {
  if (std::exchange(end_shown_, true)) return;
  NoteLag();
  host().TraceEnd(socket_);
  NoteLag();
}

bool TcpFlow::lacks_bytes() const {
  return Distance(expected_, furthest_) > 0 || !unwritten_.empty();
}

void TcpFlow::NoteSuccessor() {
  if (stage_ != Stage::kOver) LoseSightIfBehind();
}

// Nagle's algorithm keeps bytes in the firmware while earlier ones are unacknowledged.
void TcpFlow::LoseSightIfBehind() {
  if (held_up_ || lacks_bytes() || acknowledged_ != expected_) LoseSight();
}

void TcpFlow::LoseSight() {
  if (!std::exchange(in_sight_, false)) return;
  // A late frame may yet reach the board, even behind a reset.
  ReadUpTo(in_flight_.size());
  node_->sim().trace().CountNotJudged(node_->index(),
                                      "the end of a connection, which the wire may not show whole");
  host().TraceLostSight(socket_);
  NoteLag();
}

}  // namespace dejanet::hw

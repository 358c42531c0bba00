#include "dejanet/sim/net/stream.h"

#include <algorithm>
#include <chrono>
#include <cstring>
#include <utility>

#include "dejanet/core/base/check.h"
#include "dejanet/os/text.h"
#include "dejanet/sim/net/host.h"
#include "dejanet/sim/net/network.h"
#include "dejanet/sim/prefetch.h"
#include "dejanet/sim/world.h"

namespace dejanet {
namespace {

using std::chrono::microseconds;
using EventKind = TraceEvent::Kind;

// Linux's defaults.
constexpr Duration kRetransmissionTimeout = std::chrono::milliseconds(200);
constexpr Duration kLongestRetransmissionGap = std::chrono::minutes(2);
constexpr Duration kSynRetry = std::chrono::seconds(1);
constexpr Duration kConnectTimeout = std::chrono::seconds(127);
constexpr Duration kUnacknowledgedTimeout = std::chrono::minutes(15);

constexpr uint32_t kSegmentSize = 1460;
constexpr size_t kSmallestWindow = 64 << 10;

// On a fast link, so many arrivals a second stand for all of its segments.
constexpr uint64_t kMostArrivalsPerSecond = 100;
constexpr uint64_t kMostLossesInARow = 4;
constexpr Duration kSplitGap = microseconds(50);

}  // namespace

void StreamEnd::Renew(StreamEnd& far, uint32_t stream, Host* owner, const LinkOptions& link) {
  static_cast<Endpoint&>(*this) = {.host = owner};
  far_ = &far;
  link_ = &link;
  stream_ = stream;
  node_ = far.peer_ = owner != nullptr ? owner->index() : kNoNode;
  tuning_.reset();
  capacity_ = link.buffer;
  link_free_at_ = {};
  active_at_ = world_->now();
  failure_ = Error::kNone;
  progress_ = {};
  finished_ = sent_fin_ = severed_ = forgotten_ = tapped_ = false;
}

void StreamEnd::Connect(StreamEnd& far, uint32_t stream, Host& from, Host* target,
                        std::string_view name, uint16_t target_port) {
  const LinkOptions& link = from.network().LinkBetween(from, target);
  world_ = far.world_ = &from.world();
  Renew(far, stream, &from, link);
  far.Renew(*this, stream, target, link);
  port = from.NextEphemeralPort();
  far.port = target_port;
  stage_ = Stage::kConnecting;
  visible_ = true;
  Trace(EventKind::kConnect, target_port, name);
  Enqueue(world_->now() + link.latency, Signal::kLookedUp, 0);
}

void StreamEnd::Accept() {
  visible_ = true;
  Trace(EventKind::kAccept, port);
}

inline void StreamEnd::Unblock() {
  if (state.writable || stage_ != Stage::kOpen || far_->bytes_.size() >= capacity_) return;
  state.writable = true;
  host->Notify(*this);
}

Result<size_t> StreamEnd::Read(std::span<char> out) {
  if (arrived_ == 0) {
    if (failure_ != Error::kNone && !finished_) return ReportBroken(failure_);
    return finished_ ? ReportBroken(Error::kEndOfStream) : Error::kWouldBlock;
  }
  const size_t count = std::min<size_t>(arrived_, out.size());
  std::memcpy(out.data(), bytes_.view().data(), count);
  bytes_.Consume(count);
  arrived_ -= static_cast<uint32_t>(count);
  state.readable = arrived_ > 0 || finished_ || failure_ != Error::kNone;
  far_->Unblock();
  Trace(EventKind::kRead, 0, {out.data(), count});
  return count;
}

size_t StreamEnd::room() const {
  if (stage_ != Stage::kOpen || failure_ != Error::kNone) return 0;
  return capacity_ - std::min<size_t>(far_->bytes_.size(), capacity_);
}

// Within a node all bytes arrive at once, but half of the buffer still counts as the sender's.
size_t StreamEnd::unacknowledged() const {
  return far_->bytes_.size() -
         (is_local() ? std::min(far_->arrived_, capacity_ / 2) : far_->arrived_);
}

Result<size_t> StreamEnd::Write(std::string_view bytes) {
  if (failure_ != Error::kNone) return ReportBroken(failure_);
  if (sent_fin_) return ReportBroken(Error::kReset);
  const size_t room = this->room();
  if (room == 0) {
    Trace(EventKind::kWrite, static_cast<int64_t>(bytes.size()));
    return Error::kWouldBlock;
  }
  auto count = static_cast<uint32_t>(std::min(bytes.size(), room));
  const auto divide = [&](Fault fault) {
    return world_->MayStrike(fault) && !is_local() ? world_->Roll(fault, host->id(), count - 1) : 0;
  };
  if (const uint64_t cut = divide(Fault::kShortWrite)) {
    world_->Struck(Fault::kShortWrite, node_, peer_);
    count = static_cast<uint32_t>(cut);
  }
  const auto left_over = static_cast<int64_t>(bytes.size() - count);
  bytes = bytes.substr(0, count);
  DEJANET_CHECK(far_->bytes_.Append(bytes));
  progress_.OnWritten(count);
  state.writable = count < room;
  Trace(EventKind::kWrite, left_over, bytes);

  Duration gap{};
  while (const uint64_t piece = divide(Fault::kSplit)) {
    world_->Struck(Fault::kSplit, node_, peer_);
    Transmit(Signal::kData, static_cast<uint32_t>(piece), gap);
    count -= static_cast<uint32_t>(piece);
    gap = kSplitGap;
  }
  Transmit(Signal::kData, count, gap);
  return bytes.size();
}

bool StreamEnd::FinishWriting() {
  if (stage_ != Stage::kOpen) return false;
  const bool works = failure_ == Error::kNone;
  if (std::exchange(sent_fin_, true)) return works;
  // Even after a reset, this shows that the node is done with the connection.
  Trace(EventKind::kFinishWriting);
  if (works) Transmit(Signal::kFin);
  return works;
}

bool StreamEnd::SendIsAdvancing() {
  // A guest is given the count, and cannot tell why it has fallen.
  const bool advancing =
      progress_.HasAdvanced(unacknowledged()) && (established() || host->emulates_linux());
  if (advancing) Trace(EventKind::kSendAdvanced);
  return advancing;
}

const TcpOptions& StreamEnd::options() const {
  static constexpr TcpOptions kUsual;
  return tuning_ != nullptr ? tuning_->options : kUsual;
}

void StreamEnd::Configure(const TcpOptions& options) {
  tuning_ = std::make_shared<Tuning>(Tuning{options, world_->now()});
  const auto share = [&](uint32_t wanted) {
    return wanted != 0 ? wanted : link_->buffer - link_->buffer / 2;
  };
  for (StreamEnd* end : {this, far_}) {
    end->capacity_ = std::min(link_->buffer, share(end->options().send_buffer) +
                                                 share(end->far_->options().receive_buffer));
    if (!end->established()) continue;
    if (end->room() == 0) end->state.writable = false;
    end->Unblock();
    // A guest writes without asking, so it must hear that its room has changed.
    if (!end->host->emulates_linux()) continue;
    end->state.connected = true;
    end->host->Notify(*end);
  }
  if (options.keepalive_idle > Duration::zero())
    ScheduleProbe(world_->now() + options.keepalive_idle);
}

void StreamEnd::ScheduleProbe(Time time) {
  world_->scheduler().Post(time, [this, tuning = std::weak_ptr(tuning_)] {
    if (!tuning.expired() && stage_ != Stage::kIdle && failure_ == Error::kNone) Probe();
  });
}

// A probe and its answer take no time.
void StreamEnd::Probe() {
  const TcpOptions& options = tuning_->options;
  if (stage_ == Stage::kConnecting || unacknowledged() > 0) tuning_->last_heard = world_->now();
  const Time due = tuning_->last_heard + options.keepalive_idle;
  if (due > world_->now()) {
    tuning_->probes_unanswered = 0;
    return ScheduleProbe(due);
  }
  PassMiddlebox();
  const Network& network = host->network();
  if (severed_ || !network.CanReach(*host, *far_->host) || !network.CanReach(*far_->host, *host)) {
    if (tuning_->probes_unanswered++ >= options.keepalive_count) return Break(Error::kTimedOut);
    return ScheduleProbe(world_->now() + std::max<Duration>(options.keepalive_interval, kSynRetry));
  }
  if (far_->stage_ == Stage::kIdle && inbound_.empty()) return Break(Error::kReset);
  tuning_->last_heard = world_->now();
  Probe();
}

void StreamEnd::Close() {
  const bool accepted = std::exchange(visible_, false);
  if (accepted) Trace(EventKind::kClose);
  const bool unread = arrived_ > 0;
  stage_ = Stage::kIdle;
  bytes_.Consume(std::exchange(arrived_, 0));
  if (far_->stage_ == Stage::kIdle) {
    for (StreamEnd* end : {this, far_}) {
      end->DropInTransit();
      if (end->bytes_.capacity() > 4096) end->bytes_.Release();
    }
    return (initiator_ ? host : far_->host)->network().Recycle(stream_);
  }
  if (!host->powered()) {
    far_->forgotten_ = true;
    // Bytes that had not yet arrived may never have left the dead host.
    if (far_->stage_ == Stage::kOpen) far_->DropInTransit();
    // As TCP's window probes would, a blocked writer finds out when the host is back.
    if (unread) far_->Unblock();
  } else if (finished_ && far_->finished_) {
    return;  // Both ends are done, so there is nothing left to reset.
  } else if (failure_ == Error::kNone && (unread || !accepted || options().aborts)) {
    SendReset();
  } else if (failure_ == Error::kNone && !sent_fin_) {
    Transmit(Signal::kFin);
  }
}

void StreamEnd::SendReset() {
  const bool already_reset =
      !far_->inbound_.empty() && far_->inbound_.back().signal == Signal::kRst;
  if (far_->established() && !already_reset) {
    if (const size_t lost = LoseUnsent()) Trace(EventKind::kDiscard, static_cast<int64_t>(lost));
  }
  Transmit(Signal::kRst);
}

// A reset purges the kernel's send queue: what waits for the link, for a retransmission, or for
// room in the peer's window. Half of the link's buffer counts as that window.
size_t StreamEnd::LoseUnsent() {
  Deque<Segment>& segments = far_->inbound_;
  const Time on_its_way_by = world_->now() + link_->latency + link_->jitter + kSplitGap;
  const size_t window = std::max<size_t>(link_->buffer / 2, kSmallestWindow);
  const size_t written = far_->bytes_.size();
  size_t kept = written;
  // The first segment is scheduled already, so a lost one stays in place, empty.
  for (size_t i = segments.size(); i-- > 0;) {
    Segment& segment = segments[i];
    const bool waits = far_->held_ || segment.arrival > on_its_way_by;
    if (!waits && kept <= window) break;
    const auto lost =
        static_cast<uint32_t>(waits ? segment.size : std::min<size_t>(segment.size, kept - window));
    kept -= lost;
    segment.size -= lost;
    if (segment.size > 0) break;
    if (i > 0) {
      segments.PopBack();
    } else {
      segment.signal = Signal::kRst;
      segment.arrival = std::min(segment.arrival, world_->now() + link_->latency);
      if (!far_->held_)
        world_->scheduler().Schedule(*far_, std::max(segment.arrival, world_->now()));
    }
  }
  kept = std::min(kept, window);
  if (kept < written) far_->finished_ = false;
  far_->bytes_.Truncate(kept);
  far_->arrived_ = std::min(far_->arrived_, static_cast<uint32_t>(kept));
  link_free_at_ = {};
  return written - kept;
}

void StreamEnd::PassMiddlebox() {
  if (link_->idle_timeout == kForever || severed_) return;
  const Duration silence = world_->now() - std::exchange(active_at_, world_->now());
  far_->active_at_ = active_at_;
  if (silence <= link_->idle_timeout || stage_ != Stage::kOpen) return;
  world_->Struck(Fault::kHalfOpen, node_, peer_, "as it was idle for " + DurationText(silence));
  Sever();
}

void StreamEnd::Transmit(Signal signal, uint32_t size, Duration extra_delay) {
  PassMiddlebox();
  const Duration travel = link_->latency + DrawDelay();
  do {
    Time sent = world_->now();
    uint32_t piece = size;
    // Over a slow link, a long write arrives bit by bit.
    if (const uint64_t bandwidth = link_->bandwidth; bandwidth != 0) {
      const uint64_t most = std::max<uint64_t>(kSegmentSize, bandwidth / kMostArrivalsPerSecond);
      piece = static_cast<uint32_t>(std::min<uint64_t>(size, most));
      const Duration on_the_wire(uint64_t{piece} * 1'000'000'000 / bandwidth);
      sent = link_free_at_ = std::max(sent, link_free_at_) + on_the_wire;
    }
    Time arrival = sent + travel;
    if (!far_->inbound_.empty()) arrival = std::max(arrival, far_->inbound_.back().arrival);
    far_->Enqueue(arrival + std::exchange(extra_delay, {}), signal, piece);
    size -= piece;
  } while (size > 0);
}

Duration StreamEnd::DrawDelay() {
  if (link_->jitter == Duration::zero() && !link_->loss.possible() &&
      !world_->MayStrike(Fault::kDelay) && !world_->MayStrike(Fault::kLoss)) {
    return {};
  }
  if (is_local()) return {};
  Duration delay = host->network().DrawLateness(*host, peer_, *link_);
  if (const uint64_t losses = host->network().DrawLosses(*host, peer_, *link_, kMostLossesInARow)) {
    delay += kRetransmissionTimeout * ((1 << losses) - 1);
  }
  return delay;
}

void StreamEnd::Enqueue(Time arrival, Signal signal, uint32_t size) {
  if (inbound_.empty()) {
    if (is_local() && arrival == world_->now()) return Receive(signal, size);
    world_->AddWork(1);
    world_->scheduler().ScheduleSoon(*this, arrival);
  }
  Segment* segment = inbound_.Extend();
  DEJANET_CHECK(segment != nullptr);
  segment->arrival = arrival;
  segment->cause = world_->choices().cause();
  segment->size = size;
  segment->signal = signal;
}

void StreamEnd::Prefetch(int hops) const {
  if (hops == 0) return PrefetchObject(*this);
  if (hops > 2 || host == nullptr || inbound_.empty()) return;
  if (hops == 1) PrefetchObject(inbound_.front());
  host->PrefetchForNotify(hops - 1);
}

void StreamEnd::PrefetchForUse(const Network& network, int hops) const {
  if (hops > 0) {
    const StreamPrefetcher* judge = network.prefetcher();
    if (judge != nullptr) judge->Prefetch(node_, stream_, initiator_, hops - 1);
    return;
  }
  // Enough to span the Stream, whichever end this is.
  constexpr size_t kBefore = sizeof(NearbyMemory) + sizeof(StreamEnd);
  PrefetchBytes(reinterpret_cast<const char*>(this) - kBefore, sizeof(Stream) + sizeof(StreamEnd));
}

void StreamEnd::OnDue() {
  const Signal signal = inbound_.front().signal;
  const uint32_t size = inbound_.front().size;
  const Network& network = host->network();
  if (signal != Signal::kLookedUp &&
      (severed_ || (network.has_obstacles() && !network.CanReach(*far_->host, *host)))) {
    return Hold();
  }
  world_->choices().set_cause(inbound_.front().cause);
  inbound_.PopFront();
  if (inbound_.empty()) {
    world_->AddWork(-1);
  } else {
    world_->scheduler().ScheduleSoon(*this, std::max(inbound_.front().arrival, world_->now()));
  }
  Receive(signal, size);
}

void StreamEnd::Receive(Signal signal, uint32_t size) {
  if (signal == Signal::kSyn) return AnswerSyn();
  if (stage_ == Stage::kIdle || failure_ != Error::kNone) {
    bytes_.Consume(arrived_ == 0 ? size : 0);
    const bool wants_answer = signal == Signal::kData || signal == Signal::kSynAck;
    if (wants_answer && far_->failure_ == Error::kNone) SendReset();
    return;
  }
  if (tuning_ != nullptr) {
    tuning_->last_heard = world_->now();
    if (signal == Signal::kData && sent_fin_ && tuning_->options.finished_reading) {
      Break(Error::kReset);
      return Receive(signal, size);
    }
  }
  switch (signal) {
    case Signal::kData:
      arrived_ += size;
      state.readable = true;
      break;
    case Signal::kLookedUp:
      return FinishLookup();
    case Signal::kSynAck:
      stage_ = Stage::kOpen;
      state.connected = state.writable = true;
      Trace(EventKind::kConnected);
      break;
    case Signal::kRefused:
      return FailConnect(Error::kRefused);
    case Signal::kFin:
      finished_ = state.readable = true;
      break;
    case Signal::kRst:
    case Signal::kSyn:
      return Break(Error::kReset);
  }
  host->Notify(*this);
}

void StreamEnd::FinishLookup() {
  if (far_->host == nullptr || (!is_local() && host->network().LookupFails(*host)))
    return FailConnect(Error::kNameNotFound);
  state.resolved = true;
  host->Notify(*this);
  Transmit(Signal::kSyn);
}

void StreamEnd::AnswerSyn() {
  Listener* listener = host->FindListener(port);
  if (listener != nullptr && !is_local() && world_->Roll(Fault::kRefusal, far_->host->id()) != 0) {
    world_->Struck(Fault::kRefusal, peer_, node_);
    listener = nullptr;
  }
  if (listener == nullptr) return Transmit(Signal::kRefused);
  if (listener->backlog.size() >= listener->limit.value_or(host->network().backlog_limit())) {
    if (far_->stage_ == Stage::kIdle) return;
    return Enqueue(world_->now() + kSynRetry, Signal::kSyn, 0);
  }
  stage_ = Stage::kOpen;
  state.writable = true;
  DEJANET_CHECK(listener->backlog.PushBack(this));
  listener->state.readable = true;
  host->Notify(*listener);
  Transmit(Signal::kSynAck);
}

void StreamEnd::FailConnect(Error error) {
  failure_ = state.failure = error;
  Trace(EventKind::kConnectFailed, static_cast<int64_t>(error));
  host->Notify(*this);
}

// Held bytes are no longer work: the run may be idle until the path heals.
void StreamEnd::Hold() {
  held_ = true;
  held_since_ = world_->now();
  world_->AddWork(-1);
  if (!severed_) host->network().Hold(*this);
  StreamEnd& waiter = stage_ == Stage::kConnecting ? *this : *far_;
  Duration patience = waiter.options().user_timeout;
  if (patience == Duration::zero()) {
    patience = waiter.stage_ == Stage::kConnecting ? kConnectTimeout : kUnacknowledgedTimeout;
  }
  world_->scheduler().Post(world_->now() + patience, [this, &waiter, hold = ++hold_] {
    if (!held_ || hold != hold_) return;
    DropInTransit();
    severed_ = far_->severed_ = true;
    waiter.Break(Error::kTimedOut);
  });
}

void StreamEnd::Resume() {
  held_ = false;
  world_->AddWork(1);
  world_->scheduler().ScheduleSoon(*this, NextRetransmission() + link_->latency);
}

Time StreamEnd::NextRetransmission() const {
  if (!far_->host->emulates_linux()) return world_->now();
  const bool opens = stage_ == Stage::kConnecting || far_->stage_ == Stage::kConnecting;
  Time next = held_since_;
  Duration gap = opens ? kSynRetry : kRetransmissionTimeout;
  for (; next < world_->now(); gap = std::min(2 * gap, kLongestRetransmissionGap)) next += gap;
  return next;
}

void StreamEnd::DropInTransit() {
  if (!inbound_.empty() && !held_) world_->AddWork(-1);
  held_ = false;
  world_->scheduler().Cancel(*this);
  while (!inbound_.empty()) inbound_.PopFront();
  bytes_.Truncate(arrived_);
}

void StreamEnd::Break(Error error) {
  if (stage_ == Stage::kIdle || failure_ != Error::kNone) return;
  if (stage_ == Stage::kConnecting) return FailConnect(error);
  failure_ = error;
  state.readable = state.writable = true;
  host->Notify(*this);
}

void StreamEnd::Reset() {
  severed_ = far_->severed_ = false;
  for (StreamEnd* end : {this, far_}) {
    end->DropInTransit();
    // Each end hears of it one latency later, and can write in vain until then.
    if (end->stage_ != Stage::kIdle) end->Enqueue(world_->now() + link_->latency, Signal::kRst, 0);
  }
}

void StreamEnd::Sever() { severed_ = far_->severed_ = true; }

void StreamEnd::Heal() {
  if (stage_ != Stage::kIdle && (severed_ || forgotten_)) Reset();
}

Error StreamEnd::ReportBroken(Error error) {
  Trace(EventKind::kBroken, static_cast<int64_t>(error));
  return error;
}

void StreamEnd::Trace(EventKind event_kind, int64_t value, std::string_view bytes) const {
  world_->trace().Add({event_kind, initiator_, node_, peer_, stream_, value, bytes});
}

}  // namespace dejanet

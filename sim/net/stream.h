// A simulated TCP connection: two ends, each holding the bytes on their way to it.

#ifndef DEJANET_SIM_NET_STREAM_H_
#define DEJANET_SIM_NET_STREAM_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>

#include "dejanet/core/base/buffer.h"
#include "dejanet/core/base/deque.h"
#include "dejanet/core/base/error.h"
#include "dejanet/core/port/send_progress.h"
#include "dejanet/sim/choices.h"
#include "dejanet/sim/link.h"
#include "dejanet/sim/memory_pool.h"
#include "dejanet/sim/net/endpoint.h"
#include "dejanet/sim/net/tcp_options.h"
#include "dejanet/sim/scheduler.h"
#include "dejanet/sim/trace.h"

namespace dejanet {

class Network;
class World;

class StreamEnd final : public Schedulable, public Endpoint {
 public:
  StreamEnd(Allocator& allocator, bool initiator)
      : bytes_(allocator), inbound_(allocator), initiator_(initiator) {}

  // Begins the life of this end and `far`, which must both be idle. `target` is null if the name
  // is unknown.
  void Connect(StreamEnd& far, uint32_t stream, Host& from, Host* target, std::string_view name,
               uint16_t target_port);
  void Accept();
  Result<size_t> Read(std::span<char> out);
  Result<size_t> Write(std::string_view bytes);
  bool FinishWriting();
  bool SendIsAdvancing();
  void Configure(const TcpOptions& options);
  // As a kernel would close it. If the host is off, the peer hears nothing.
  void Close();

  // Faults. Both lose what is in transit.
  void Reset();
  void Sever();
  // Whether a partition or a dead host holds up the bytes for this end. Resume() sends them on.
  bool held_up() const { return held_ && !severed_; }
  void Resume();
  // Ends a severed or forgotten connection, as the peer's keepalive would in the end.
  void Heal();

  bool established() const {
    return stage_ == Stage::kOpen && failure_ == Error::kNone && !severed_;
  }
  // Of a node with itself. No link delays it and no fault strikes it.
  bool is_local() const { return peer_ == node_; }
  bool finished() const { return finished_; }
  Error failure() const { return failure_; }
  bool tapped() const { return tapped_; }
  void set_tapped() { tapped_ = true; }
  std::string_view unread() const { return bytes_.view().substr(0, arrived_); }
  size_t room() const;
  size_t unacknowledged() const;
  const StreamEnd& far() const { return *far_; }
  StreamEnd& far() { return *far_; }

  void Trace(TraceEvent::Kind event_kind, int64_t value = 0, std::string_view bytes = {}) const;
  void OnDue() override;
  void Prefetch(int hops) const override;
  // For a read or a write.
  void PrefetchForUse(const Network& network, int hops) const;

 private:
  enum class Stage : uint8_t { kIdle, kConnecting, kOpen };
  enum class Signal : uint8_t { kData, kLookedUp, kSyn, kSynAck, kRefused, kFin, kRst };
  struct Segment {
    Time arrival;
    Cause cause;
    uint32_t size = 0;
    Signal signal = Signal::kData;
  };

  struct Tuning {
    TcpOptions options;
    Time last_heard;
    uint32_t probes_unanswered = 0;
  };

  const TcpOptions& options() const;
  void PassMiddlebox();
  void ScheduleProbe(Time time);
  void Probe();
  Time NextRetransmission() const;
  void Renew(StreamEnd& far, uint32_t stream, Host* owner, const LinkOptions& link);
  void Transmit(Signal signal, uint32_t size = 0, Duration extra_delay = {});
  void SendReset();
  size_t LoseUnsent();
  Duration DrawDelay();
  void Enqueue(Time arrival, Signal signal, uint32_t size);
  void Receive(Signal signal, uint32_t size);
  void FinishLookup();
  void AnswerSyn();
  void FailConnect(Error error);
  void Unblock();
  void Hold();
  void DropInTransit();
  void Break(Error error);
  Error ReportBroken(Error error);

  World* world_ = nullptr;
  StreamEnd* far_ = nullptr;
  const LinkOptions* link_ = nullptr;
  Buffer bytes_;  // The first `arrived_` can be read; the rest are in transit.
  Deque<Segment> inbound_;
  std::shared_ptr<Tuning> tuning_;  // Null until it is configured.
  Time link_free_at_;
  Time held_since_;
  Time active_at_;         // When either end last sent anything. Kept only under an idle timeout.
  uint32_t capacity_ = 0;  // For what it writes.
  uint32_t arrived_ = 0;
  uint32_t stream_ = 0;
  NodeIndex node_ = kNoNode;
  NodeIndex peer_ = kNoNode;
  uint32_t hold_ = 0;  // Numbers the times that delivery was held up.
  SendProgress progress_;
  Stage stage_ = Stage::kIdle;
  Error failure_ = Error::kNone;
  const bool initiator_;
  bool finished_ = false;  // The peer's FIN has arrived.
  bool sent_fin_ = false;
  bool severed_ = false;
  bool forgotten_ = false;  // The peer lost power, and said nothing.
  bool held_ = false;
  bool tapped_ = false;
  bool visible_ = false;  // Its node's code has a socket for it.
};

// Both ends, and room for a short packet each way.
struct Stream {
  explicit Stream(Allocator& overflow) : memory({&bytes[0], sizeof(bytes)}, overflow) {}

  NearbyMemory memory;
  StreamEnd initiator{memory, /*initiator=*/true};
  StreamEnd acceptor{memory, /*initiator=*/false};
  alignas(std::max_align_t) char bytes[304];
};

}  // namespace dejanet

#endif  // DEJANET_SIM_NET_STREAM_H_

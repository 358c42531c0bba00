// Everything that happens in a run passes through its Trace, which hashes it and shows it to
// observers (monitors, the timeline). Nothing is stored, so a long run costs no memory.

#ifndef DEJANET_SIM_TRACE_H_
#define DEJANET_SIM_TRACE_H_

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "dejanet/core/base/time.h"
#include "dejanet/sim/name.h"

namespace dejanet {

using NodeIndex = uint32_t;
inline constexpr NodeIndex kNoNode = UINT32_MAX;

enum class Framing : uint8_t { kEthernet, kIp };

struct TraceEvent {
  enum class Kind : uint8_t {
    kBoot,
    kCrash,      // Its sockets close next.
    kStall,      // value: nanoseconds for which it lasts.
    kClockStep,  // value: nanoseconds by which the monotonic clock moved.
    kStep,       // bytes: the step's kind. value: its ordinal.
    kFault,      // value: the Fault. bytes: details in words.
    kNote,       // bytes: text from the node's code or the scenario.
    kHeal,
    kConnect,  // bytes: the host's name. value: the port.
    kConnected,
    kConnectFailed,  // value: the Error.
    kAccept,         // value: the port.
    kWrite,          // bytes: what the socket took, if any. value: how many it left.
    kRead,           // bytes: what the node's code was given.
    kBroken,         // value: the Error that a read or write returned.
    kClose,
    kSendDatagram,
    kReceiveDatagram,
    // A plaintext tap shows what one end of a stream carries inside TLS or WebSocket. See
    // Host::TraceTap().
    kTapped,         // Comes before the end's first read or write.
    kPlainWrite,     // bytes: plaintext. Comes after the kWrite that first offers its wrapping.
    kPlainRead,      // bytes: what the node's code was given.
    kPlainEnd,       // The peer ended the inner stream, or the wrapping failed.
    kGauge,          // Only for a report. bytes: the plot and the label, on a line each.
    kFinishWriting,  // The node has ended its stream, and may go on reading.
    kDiscard,        // value: written bytes that a reset by this closed end has lost.
    kSendAdvanced,   // The node was told that its bytes are getting through.
    kUnknownName,    // bytes: a name that the node looked up, and that no node has.
    kReport,         // bytes: what a program said of itself, as a Line (sim/console/line.h).
    kCommand,        // bytes: a Line that a program has just taken from its input.
    kTlsKeys,        // bytes: the keys of a server's TLS connection. See scenarios/tls_tap.h.
    // These come from a node with a TCP of its own, whose streams are seen from the wire.
    kFrame,      // bytes: what it sent or was given. value: the Framing.
    kHeldUp,     // What it does next may have left it long ago, as frames have been lost or late.
    kLostSight,  // Nothing more is known of what it does with the stream, which it may have left.
  };

  Kind kind{};
  // Whether `node` is the end of the stream that connected, and not the one that accepted.
  bool initiator = false;
  NodeIndex node = kNoNode;
  NodeIndex peer = kNoNode;
  // Shared by both ends of a stream. Small, and used again once both have closed.
  uint32_t stream = 0;
  int64_t value = 0;
  std::string_view bytes;
};

// Another event at the same end of the same stream.
inline TraceEvent Like(TraceEvent event, TraceEvent::Kind kind, std::string_view bytes = {}) {
  event.kind = kind;
  event.value = 0;
  event.bytes = bytes;
  return event;
}

class TraceObserver {
 public:
  // `now` is true time, not the node's clock.
  virtual void OnTrace(Time now, const TraceEvent& event) = 0;

 protected:
  ~TraceObserver() = default;
};

class Trace {
 public:
  explicit Trace(const Time& now) : now_(&now) {}

  // The observer must outlive the run.
  void Observe(TraceObserver& observer) {
    Watch(observer);
    reads_may_have_effects_ = true;
  }
  // For one that does nothing to the run when a node reads, short of ending it. Guests run faster
  // if all are of this kind.
  void Watch(TraceObserver& observer) { observers_.push_back(&observer); }
  bool reads_may_have_effects() const { return reads_may_have_effects_; }
  void DropObservers() { observers_.clear(); }

  void Add(const TraceEvent& event);
  // Goes into the hash alone: each time that a node's code runs, for a timer or anything else.
  void AddPoll(NodeIndex node) { hash_ = Mix(hash_ + node, static_cast<uint64_t>(Nanos(*now_))); }

  // Notes on the timeline why a judge cannot read a connection, and counts it for the summary.
  // The note is "not judged: " and the reason.
  void AddNotJudged(NodeIndex node, std::string_view note);
  // For the summary alone, and for anything that is not judged. `node` may be kNoNode.
  void CountNotJudged(NodeIndex node, std::string_view reason);

  uint64_t not_judged() const { return not_judged_; }  // Connections only.
  using Reasons = std::map<std::pair<NodeIndex, std::string>, uint64_t>;
  const Reasons& reasons_not_judged() const { return reasons_not_judged_; }
  uint64_t hash() const { return hash_; }
  uint64_t size() const { return size_; }

 private:
  const Time* now_;
  uint64_t hash_ = 0;
  uint64_t size_ = 0;
  uint64_t not_judged_ = 0;
  std::vector<TraceObserver*> observers_;
  Reasons reasons_not_judged_;
  bool reads_may_have_effects_ = false;
};

}  // namespace dejanet

#endif  // DEJANET_SIM_TRACE_H_

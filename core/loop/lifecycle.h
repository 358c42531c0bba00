// Where a connection is between OPEN and CLOSE, and so what the loop may do with it. A value with
// no I/O, which the model checker can copy.

#ifndef DEJANET_CORE_LOOP_LIFECYCLE_H_
#define DEJANET_CORE_LOOP_LIFECYCLE_H_

#include <cstdint>

#include "dejanet/core/base/state_encoder.h"

namespace dejanet {

enum class CloseCause : uint8_t {
  kNone,
  kRequested,
  kFailure,      // ERROR was dispatched.
  kEndOfStream,  // The peer closed, or a read or write failed.
  kDrained,      // All was written, and the peer has closed too if it could be waited for.
  kDrainTimeout,
  kShutdown,
};

class Lifecycle {
 public:
  enum class Phase : uint8_t { kResolving, kConnecting, kOpen, kListening, kClosed };

  explicit Lifecycle(Phase phase) : phase_(phase) {}

  Phase phase() const { return phase_; }
  CloseCause close_cause() const { return cause_; }
  bool closing() const { return cause_ != CloseCause::kNone; }
  bool draining() const { return draining_; }
  // A drain has written everything and ended the stream, and waits for the peer to end its own.
  bool lingering() const { return lingering_; }
  bool full() const { return paused_ || at_cap_; }
  bool MayRead() const {
    return (phase_ == Phase::kOpen || phase_ == Phase::kListening) && !closing() &&
           (lingering_ || !full());
  }
  bool MayWrite() const { return phase_ == Phase::kOpen && !closing(); }
  bool MayBeKeptOpen() const { return cause_ == CloseCause::kFailure && phase_ != Phase::kClosed; }

  void Advance(Phase phase) { phase_ = phase; }
  void SetPaused(bool paused) { paused_ = paused; }
  void SetAtCap(bool at_cap) { at_cap_ = at_cap; }
  void Drain() { draining_ = true; }
  void Linger() { lingering_ = true; }

  // The first cause stands, except that a failure, which can be overruled, yields to any other.
  void Close(CloseCause cause) {
    if (!closing() || cause_ == CloseCause::kFailure) cause_ = cause;
  }
  void OverruleFailure() {
    if (MayBeKeptOpen()) cause_ = CloseCause::kNone;
  }

  void Encode(StateEncoder& out) const {
    out.Add(phase_, cause_, draining_, lingering_, paused_, at_cap_);
  }

 private:
  Phase phase_;
  CloseCause cause_ = CloseCause::kNone;
  bool draining_ = false;
  bool lingering_ = false;
  bool paused_ = false;
  bool at_cap_ = false;
};

}  // namespace dejanet

#endif  // DEJANET_CORE_LOOP_LIFECYCLE_H_

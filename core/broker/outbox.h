// A session's outbound window, with extra room for retained messages.
//
// One SUBSCRIBE can match far more retained messages than the queue holds. They wait in the same
// queue, so that nothing newer overtakes them, but they do not count against its limits.

#ifndef DEJANET_CORE_BROKER_OUTBOX_H_
#define DEJANET_CORE_BROKER_OUTBOX_H_

#include <cstddef>
#include <cstdint>

#include "dejanet/core/base/state_encoder.h"
#include "dejanet/core/mqtt/outbound_window.h"

namespace dejanet::mqtt {

class Outbox {
 public:
  // A message's tag also says which shared subscription brought it, or zero.
  static uint64_t TagForShare(uint64_t fingerprint) { return fingerprint << 1; }
  static uint64_t ShareOf(const Outgoing& outgoing) { return outgoing.tag >> 1; }

  explicit Outbox(const WindowLimits& limits) : window_(Heap(), limits), limits_(limits) {}

  OutboundWindow& window() { return window_; }
  const OutboundWindow& window() const { return window_; }
  void set_limits(const WindowLimits& limits);

  // Only while online.
  void PushExempt(Outgoing outgoing, WindowLog* log);
  // After the window has been restored.
  void Recount();
  size_t exempt() const { return exempt_; }
  // The memory that it takes besides its messages.
  size_t overhead() const { return (window_.queued() + window_.unacknowledged()) * kBytesPerEntry; }
  // With its messages, though others may share them.
  size_t bytes() const { return overhead() + window_.held_bytes(); }
  size_t exempt_bytes() const { return exempt_bytes_; }
  // To be told of each message that is about to be sent or has expired in the queue.
  void OnLeaving(const Outgoing& outgoing) {
    if ((outgoing.tag & kExemptTag) != 0 && !outgoing.dup) Count(outgoing, -1);
  }

  void Encode(StateEncoder& out) const { out.Add(window_); }

 private:
  static constexpr uint64_t kExemptTag = 1;
  static constexpr size_t kBytesPerEntry = 64;

  void Count(const Outgoing& outgoing, int change);

  OutboundWindow window_;
  WindowLimits limits_;
  int32_t exempt_ = 0;
  int64_t exempt_payloads_ = 0;  // At QoS 1 and 2.
  int64_t exempt_bytes_ = 0;
};

}  // namespace dejanet::mqtt

#endif  // DEJANET_CORE_BROKER_OUTBOX_H_

#include "dejanet/core/broker/outbox.h"

#include <algorithm>
#include <utility>

#include "dejanet/core/base/check.h"

namespace dejanet::mqtt {
namespace {

uint32_t Widen(uint32_t limit, int64_t extra) {
  return limit == 0 ? 0 : static_cast<uint32_t>(std::min<int64_t>(limit + extra, UINT32_MAX));
}

}  // namespace

void Outbox::set_limits(const WindowLimits& limits) {
  limits_ = limits;
  WindowLimits widened = limits;
  widened.max_queued_messages = Widen(limits.max_queued_messages, exempt_);
  widened.max_queued_bytes = Widen(limits.max_queued_bytes, exempt_payloads_);
  window_.set_limits(widened);
}

void Outbox::PushExempt(Outgoing outgoing, WindowLog* log) {
  outgoing.tag = kExemptTag;
  Count(outgoing, 1);
  window_.set_limits({.max_queued_messages = 0});
  DEJANET_CHECK(window_.Push(std::move(outgoing), log) == Error::kNone);
  set_limits(limits_);
}

void Outbox::Recount() {
  window_.ForEach([&](const Outgoing& outgoing) {
    if ((outgoing.tag & kExemptTag) != 0 && !outgoing.dup) Count(outgoing, 1);
  });
}

void Outbox::Count(const Outgoing& outgoing, int change) {
  exempt_ += change;
  exempt_bytes_ += change * static_cast<int64_t>(outgoing.message.size());
  if (outgoing.qos != Qos::kAtMostOnce) {
    exempt_payloads_ += change * static_cast<int64_t>(outgoing.message.payload().size());
  }
  set_limits(limits_);
}

}  // namespace dejanet::mqtt

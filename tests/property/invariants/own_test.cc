// dejanet's own classes, under the properties that it offers for anybody's.

#include <chrono>
#include <functional>
#include <map>
#include <string>

#include "dejanet/core/client/backoff.h"
#include "dejanet/core/loop/timer_queue.h"
#include "dejanet/core/mqtt/inbound_window.h"
#include "dejanet/core/mqtt/outbound_window.h"
#include "dejanet/testing/invariants.h"
#include "gtest/gtest.h"
#include "rapidcheck.h"
#include "rapidcheck/gtest.h"

namespace dejanet::mqtt {
namespace {

using std::chrono::seconds;

RC_GTEST_PROP(InboundWindow, KeepsItsQuota, (bool exactly_once)) {
  const auto slots = *rc::gen::inRange<uint16_t>(0, 9);
  InboundWindow window(Heap());
  window.Resume(slots);
  const auto acquire = [&](uint32_t request, uint64_t /*size*/) {
    return window.Admit(exactly_once ? Qos::kExactlyOnce : Qos::kAtLeastOnce, request) ==
           InboundWindow::Verdict::kNew;
  };
  const auto release = [&](uint32_t request, uint64_t /*size*/) {
    if (!exactly_once) return window.OnPubackSent();
    RC_ASSERT(window.Release(request));
  };
  CheckQuota({acquire, release, [&] { window.Resume(slots); }}, {.max_count = slots});
}

// A message is granted if it goes out at once.
RC_GTEST_PROP(OutboundWindow, KeepsItsQuotaOfBytes, ()) {
  const WindowLimits limits{.max_inflight_messages = *rc::gen::inRange<uint16_t>(0, 9),
                            .max_inflight_bytes = *rc::gen::inRange<uint32_t>(0, 200)};
  OutboundWindow window(Heap(), limits);
  window.Resume({});
  std::map<uint32_t, uint16_t> ids;
  const auto acquire = [&](uint32_t request, uint64_t size) {
    Outgoing outgoing{.message = *Message::Create(Heap(), "t", std::string(size, 'x')),
                      .qos = Qos::kAtLeastOnce,
                      .expiry = Time(seconds(1))};
    RC_ASSERT(window.Push(std::move(outgoing)) == Error::kNone);
    ids[request] = window.next_id();
    Buffer bytes(Heap());
    window.WriteNext({}, bytes);
    window.TakeExpired(Time(seconds(5)));  // So that a refused one does not wait.
    return !bytes.empty();
  };
  const auto release = [&](uint32_t request, uint64_t /*size*/) {
    RC_ASSERT(window.OnPuback(ids[request]).has_value());
  };
  CheckQuota({acquire, release}, {limits.max_inflight_messages, limits.max_inflight_bytes,
                                  QuotaPolicy::Bytes::kBelowLimit});
}

RC_GTEST_PROP(TimerQueue, KeepsTime, ()) {
  TimerQueue queue(Heap());
  std::map<uint32_t, TimerId> ids;
  std::map<TimerId, std::function<void()>> callbacks;
  const auto add = [&](uint32_t timer, Time, Duration period, bool repeats, const auto& fire) {
    ids[timer] = *queue.Add(period, {.repeat = repeats, .autodelete = true});
    callbacks[ids[timer]] = fire;
  };
  const auto fire = [&](const TimerQueue::Firing& firing) { callbacks[firing.id](); };
  CheckTimers({.add = add,
               .cancel = [&](uint32_t timer) { queue.Cancel(ids[timer]); },
               .poll = [&](Time now) { queue.Poll(now, fire); }});
}

RC_GTEST_PROP(Backoff, KeepsToItsCurveAndStartsAgain, (bool quadratic, bool doubling)) {
  const BackoffOptions options{.base_seconds = *rc::gen::inRange<uint32_t>(1, 10),
                               .max_seconds = *rc::gen::inRange<uint32_t>(0, 600),
                               .quadratic = quadratic && !doubling,
                               .jitter = true,
                               .doubling = doubling,
                               .jitter_below_percent = *rc::gen::element<uint8_t>(0, 20, 50, 100),
                               .jitter_above_percent = *rc::gen::element<uint8_t>(0, 20)};
  Backoff backoff(options);
  CheckBackoff({.next = [&](uint32_t entropy) { return backoff.Next(entropy); },
                .reset = [&] { backoff.Reset(); }},
               {.base = seconds(options.base_seconds),
                .max = seconds(options.max_seconds),
                .quadratic = options.quadratic,
                .jitter_below_percent = options.jitter_below_percent,
                .jitter_above_percent = options.jitter_above_percent,
                .doubling = doubling});
}

}  // namespace
}  // namespace dejanet::mqtt

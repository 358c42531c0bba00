// Ready RapidCheck properties for a quota, a timer queue, an event loop's connections and a backoff
// of your own. Each drives a fresh object through drawn steps, under a checker of
// model/invariants/checkers.h. docs/invariants.md has an example of each.
//
//   RC_GTEST_PROP(Window, KeepsItsQuota, ()) {
//     Window window(/*slots=*/3);
//     CheckQuota({.acquire = [&](uint32_t, uint64_t) { return window.TryAcquire(); },
//                 .release = [&](uint32_t, uint64_t) { window.Release(); }},
//                {.max_count = 3});
//   }

#ifndef DEJANET_TESTING_INVARIANTS_H_
#define DEJANET_TESTING_INVARIANTS_H_

#include <cstdint>
#include <functional>

#include "dejanet/model/invariants/checkers.h"

namespace dejanet {

// Each request has a number of its own, from 1.
struct QuotaUnderTest {
  std::function<bool(uint32_t request, uint64_t size)> acquire;
  std::function<void(uint32_t request, uint64_t size)> release;
  std::function<void()> release_all;  // Optional, as for a new connection.
};
void CheckQuota(const QuotaUnderTest& quota, const QuotaPolicy& policy);

// Each timer has a number of its own, from 0. Times are whole milliseconds, and never go back.
struct TimersUnderTest {
  // `fire` is for the timer to call.
  std::function<void(uint32_t timer, Time now, Duration period, bool repeats,
                     const std::function<void()>& fire)>
      add;
  std::function<void(uint32_t timer)> cancel;  // Optional.
  std::function<void(Time now)> poll;
};
void CheckTimers(const TimersUnderTest& timers, const TimerPolicy& policy = {});

// Each connection has a number of its own, from 0. Only those that are open are acted on.
struct ConnectionsUnderTest {
  using Event = CloseOrderChecker::Event;

  // `handler` is for each of the connection's events after its opening. It may call `close`.
  std::function<void(uint32_t connection, const std::function<void(Event)>& handler)> open;
  std::function<void(uint32_t connection)> receive;  // Bytes come from its peer.
  std::function<void(uint32_t connection)> fail;     // Its socket breaks.
  std::function<void(uint32_t connection)> close;    // The application closes it.
  std::function<void()> poll;
  std::function<void()> shut_down;  // Optional. It must close all that are left.
};
void CheckCloseOrder(const ConnectionsUnderTest& loop, const CloseOrderPolicy& policy = {});

struct BackoffUnderTest {
  std::function<Duration(uint32_t entropy)> next;  // The wait after a failure.
  std::function<void()> reset;                     // After a success.
};
void CheckBackoff(const BackoffUnderTest& backoff, const BackoffPromise& policy);

}  // namespace dejanet

#endif  // DEJANET_TESTING_INVARIANTS_H_

// The four ready properties pass small classes that are sound, and name each bug planted in them.

#include <algorithm>
#include <chrono>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "dejanet/testing/invariants.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "rapidcheck.h"

namespace dejanet {
namespace {

using std::chrono::seconds;
using testing::HasSubstr;

// Empty if the property holds.
std::string FailureOf(const std::function<void()>& property) {
  const auto result = rc::detail::checkTestable([&] { property(); });
  rc::detail::FailureResult failure;
  return result.match(failure) ? failure.description : "";
}

std::string CheckCounter(uint32_t slots, bool frees) {
  return FailureOf([=] {
    uint32_t used = 0;
    CheckQuota({.acquire = [&](uint32_t, uint64_t) { return used < slots && ++used > 0; },
                .release = [&](uint32_t, uint64_t) { used -= frees ? 1 : 0; }},
               {.max_count = 3});
  });
}

TEST(PlantedBugs, InAQuota) {
  EXPECT_EQ(CheckCounter(3, /*frees=*/true), "");
  EXPECT_THAT(CheckCounter(4, /*frees=*/true), HasSubstr("quota-exceeded"));
  const std::string leak = CheckCounter(3, /*frees=*/false);
  EXPECT_THAT(leak, HasSubstr("quota-leak"));
  EXPECT_THAT(leak, HasSubstr("releases request"));
  EXPECT_THAT(leak, HasSubstr("Saved as"));
}

// Its timers arm when they are added, and fire oldest first.
std::string CheckList(TimerPolicy::Late does, TimerPolicy::Late claims) {
  using Late = TimerPolicy::Late;
  struct Timer {
    Time due;
    Duration period;
    bool repeats;
    std::function<void()> fire;
  };
  return FailureOf([=] {
    std::vector<Timer> timers;
    const auto add = [&](uint32_t, Time now, Duration period, bool repeats, const auto& fire) {
      timers.push_back({now + period, period, repeats, fire});
    };
    const auto poll = [&](Time now) {
      for (Timer& timer : timers) {
        while (timer.due <= now) {
          timer.fire();
          const Duration late = now - timer.due;
          timer.due = !timer.repeats              ? kNever
                      : does == Late::kCatchUp    ? timer.due + timer.period
                      : does == Late::kFromFiring ? now + timer.period
                                                  : now + timer.period - late % timer.period;
        }
      }
    };
    CheckTimers({.add = add, .poll = poll},
                {TimerPolicy::Order::kOldest, claims, TimerPolicy::Arms::kWhenAdded});
  });
}

TEST(PlantedBugs, TimersPassUnderTheirOwnPolicyAlone) {
  using enum TimerPolicy::Late;
  for (const auto does : {kSkip, kCatchUp, kFromFiring}) {
    for (const auto claims : {kResync, kSkip, kCatchUp, kFromFiring}) {
      const std::string failure = CheckList(does, claims);
      EXPECT_EQ(failure.empty(), does == claims) << failure;
    }
  }
}

enum class LoopBug : uint8_t { kNone, kClosesTwice, kReadsAfterError, kKeepsAFailedConnection };

std::string CheckLoop(LoopBug bug) {
  using Event = CloseOrderChecker::Event;
  struct Connection {
    std::function<void(Event)> handler;
    bool readable = false;
    bool failed = false;
    bool closing = false;
  };
  return FailureOf([=] {
    std::map<uint32_t, Connection> open;
    const auto serve = [&](const auto& entry) {
      Connection& c = open[entry.first];
      const bool failed = std::exchange(c.failed, false);
      if (failed) c.handler(Event::kError);
      if (std::exchange(c.readable, false) && (!failed || bug == LoopBug::kReadsAfterError)) {
        c.handler(Event::kData);
      }
      if (failed && c.closing && bug == LoopBug::kClosesTwice) c.handler(Event::kClose);
      c.closing |= failed && bug != LoopBug::kKeepsAFailedConnection;
      if (c.closing) c.handler(Event::kClose);
      return c.closing;
    };
    CheckCloseOrder({.open = [&](uint32_t id, const auto& handler) { open[id] = {handler}; },
                     .receive = [&](uint32_t id) { open[id].readable = true; },
                     .fail = [&](uint32_t id) { open[id].failed = true; },
                     .close = [&](uint32_t id) { open[id].closing = true; },
                     .poll = [&] { std::erase_if(open, serve); }});
  });
}

TEST(PlantedBugs, InTheOrderOfCloses) {
  EXPECT_EQ(CheckLoop(LoopBug::kNone), "");
  EXPECT_THAT(CheckLoop(LoopBug::kClosesTwice), HasSubstr("close-once-and-last"));
  EXPECT_THAT(CheckLoop(LoopBug::kReadsAfterError), HasSubstr("event-after-error"));
  EXPECT_THAT(CheckLoop(LoopBug::kKeepsAFailedConnection), HasSubstr("close-once-and-last"));
}

std::string CheckDoubler(uint32_t most_shift, bool resets) {
  return FailureOf([=] {
    uint32_t failures = 0;
    const auto next = [&](uint32_t /*entropy*/) -> Duration {
      const auto factor = static_cast<uint32_t>(uint64_t{1} << std::min(failures++, most_shift));
      return seconds(std::min(factor, 60U));
    };
    CheckBackoff({.next = next, .reset = [&] { failures = resets ? 0 : failures; }},
                 {.base = seconds(1), .max = seconds(60), .doubling = true});
  });
}

TEST(PlantedBugs, InABackoff) {
  EXPECT_EQ(CheckDoubler(10, /*resets=*/true), "");
  // Its factor overflows.
  EXPECT_THAT(CheckDoubler(40, /*resets=*/true), HasSubstr("backoff-too-short"));
  EXPECT_THAT(CheckDoubler(10, /*resets=*/false), HasSubstr("backoff-too-long"));
}

}  // namespace
}  // namespace dejanet

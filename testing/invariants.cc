#include "dejanet/testing/invariants.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <deque>
#include <set>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "dejanet/harness/registry.h"
#include "dejanet/os/text.h"
#include "dejanet/testing/rapidcheck_driver.h"

namespace dejanet {
namespace {

using std::chrono::milliseconds;

constexpr uint64_t kMostSteps = 60;

bool RegisterInvariants() {
  Registry registry{.name = "invariants", .order = 80};
  for (const Rule* rule : Checker::Rules()) registry.rules.push_back(*rule);
  return Register(std::move(registry));
}

[[maybe_unused]] const bool kRegistered = RegisterInvariants();

// The steps of one run, on a node that stands for the object under test.
class Driver {
 public:
  Driver(Sim& sim, const char* name, const Checker& checker)
      : node_(&sim.AddNode(name, [](Node& /*node*/) {})), checker_(&checker) {}

  Sim& sim() const { return node_->sim(); }
  uint64_t UpTo(Name purpose, uint64_t most) const {
    return sim().choices().Uniform(purpose, node_->id(), most);
  }
  template <class... Words>
  void Say(const Words&... words) const {
    node_->Note(absl::StrCat(words...));
  }
  template <class Item>
  Item TakeAny(std::vector<Item>& items) const {
    const auto chosen = items.begin() + UpTo("which", items.size() - 1);
    const Item item = *chosen;
    items.erase(chosen);
    return item;
  }

  // Calls `take` with numbers from 1 to `kinds`. A step that shrinks to zero is left out.
  void TakeSteps(uint64_t kinds, const std::function<void(uint64_t)>& take) const {
    for (uint64_t left = UpTo("steps", kMostSteps); left > 0 && !checker_->breach(); --left) {
      if (const uint64_t kind = UpTo("action", kinds); kind != 0) take(kind);
    }
  }

  void Judge() const {
    if (const auto& breach = checker_->breach()) sim().Fail(breach->rule, breach->detail);
  }

 private:
  Node* node_;
  const Checker* checker_;
};

}  // namespace

void CheckQuota(const QuotaUnderTest& quota, const QuotaPolicy& policy) {
  CheckScenario([&](Sim& sim) {
    QuotaChecker checker(policy);
    const Driver driver(sim, "quota", checker);
    std::vector<std::pair<uint32_t, uint64_t>> held;
    uint32_t requests = 0;
    const auto ask = [&] {
      const uint64_t limit = policy.max_bytes;
      const std::array<uint64_t, 7> sizes = {
          1, 0, limit / 4, limit / 2, limit - limit / 2, limit, limit + 1};
      const uint64_t size = sizes.at(driver.UpTo("size", sizes.size() - 1));
      const bool granted = quota.acquire(++requests, size);
      driver.Say(granted ? "grants" : "refuses", " request ", requests, " for ", size, " bytes");
      checker.Asked(size, granted);
      if (granted) held.emplace_back(requests, size);
      return granted;
    };
    driver.TakeSteps(8, [&](uint64_t kind) {
      if (kind <= 3) {
        ask();
      } else if (kind <= 6 && !held.empty()) {
        const auto [request, size] = driver.TakeAny(held);
        driver.Say("releases request ", request);
        quota.release(request, size);
        checker.Released(size);
      } else if (kind == 7) {
        // However large the limit, some runs must reach it.
        for (uint32_t left = policy.max_count + 1; left > 0 && !checker.breach() && ask();) --left;
      } else if (kind == 8 && quota.release_all) {
        driver.Say("releases all");
        quota.release_all();
        checker.ReleasedAll();
        held.clear();
      }
    });
    driver.Judge();
  });
}

void CheckTimers(const TimersUnderTest& timers, const TimerPolicy& policy) {
  CheckScenario([&](Sim& sim) {
    constexpr std::array kPeriods = {10, 20, 30, 1, 1000};
    constexpr std::array kGaps = {10, 0, 1, 5, 9, 11, 20, 21, 35, 100, 2500};
    TimerChecker checker(policy);
    const Driver driver(sim, "timers", checker);
    std::vector<uint32_t> live;
    std::vector<uint32_t> one_shots;
    std::vector<uint32_t> fired;
    std::deque<std::function<void()>> callbacks;
    sim.RunFor(milliseconds(1000));  // Many take a time of zero to mean never.
    const auto poll = [&] {
      timers.poll(sim.now());
      driver.Say("polls, and fires ", fired.empty() ? "nothing" : absl::StrJoin(fired, ", "));
      checker.Polled(sim.now(), fired);
      for (const uint32_t timer : std::exchange(fired, {})) {
        if (std::ranges::count(one_shots, timer) > 0) std::erase(live, timer);
      }
    };
    driver.TakeSteps(8, [&](uint64_t kind) {
      if (kind <= 5) sim.RunFor(milliseconds(kGaps.at(driver.UpTo("gap", kGaps.size() - 1))));
      if (kind <= 4) {
        poll();
      } else if (kind == 6 || kind == 7) {
        const auto timer = static_cast<uint32_t>(callbacks.size());
        const milliseconds period(kPeriods.at(driver.UpTo("period", kPeriods.size() - 1)));
        const bool repeats = driver.UpTo("once", 2) != 2;
        driver.Say("adds timer ", timer, repeats ? ", every " : ", once after ",
                   DurationText(period));
        callbacks.emplace_back([&fired, timer] { fired.push_back(timer); });
        timers.add(timer, sim.now(), period, repeats, callbacks.back());
        checker.Added(timer, sim.now(), period, repeats);
        live.push_back(timer);
        if (!repeats) one_shots.push_back(timer);
      } else if (kind == 8 && timers.cancel && !live.empty()) {
        const uint32_t timer = driver.TakeAny(live);
        driver.Say("cancels timer ", timer);
        timers.cancel(timer);
        checker.Cancelled(timer);
      }
    });
    driver.Judge();
  });
}

void CheckCloseOrder(const ConnectionsUnderTest& loop, const CloseOrderPolicy& policy) {
  using Event = CloseOrderChecker::Event;
  CheckScenario([&](Sim& sim) {
    CloseOrderChecker checker(policy);
    const Driver driver(sim, "loop", checker);
    std::set<uint32_t> open;
    std::deque<std::function<void(Event)>> handlers;
    const auto close = [&](uint32_t connection) {
      driver.Say("is asked to close connection ", connection);
      checker.Ended(connection);
      loop.close(connection);
    };
    const auto handle = [&](uint32_t connection, Event event) {
      constexpr std::array kNames = {"OPEN", "DATA", "ERROR", "CLOSE"};
      driver.Say("gives connection ", connection, " ", kNames.at(static_cast<size_t>(event)));
      checker.Delivered(connection, event);
      if (event == Event::kClose) open.erase(connection);
      // Closing from inside a handler is where the order most often goes wrong.
      if (open.contains(connection) && !checker.breach() && driver.UpTo("closes", 3) == 3)
        close(connection);
    };
    const auto poll = [&] {
      driver.Say("polls");
      loop.poll();
      checker.Polled();
    };
    driver.TakeSteps(7, [&](uint64_t kind) {
      if (kind <= 2) return poll();
      if (kind == 3 || open.empty()) {
        const auto connection = static_cast<uint32_t>(handlers.size());
        handlers.emplace_back([&handle, connection](Event event) { handle(connection, event); });
        driver.Say("opens connection ", connection);
        open.insert(connection);
        checker.Delivered(connection, Event::kOpen);
        return loop.open(connection, handlers.back());
      }
      const uint32_t connection =
          *std::next(open.begin(), static_cast<int>(driver.UpTo("which", open.size() - 1)));
      if (kind == 4) return close(connection);
      driver.Say("connection ", connection, kind == 5 ? " breaks" : " receives bytes");
      (kind == 5 ? loop.fail : loop.receive)(connection);
    });
    if (!checker.breach()) poll();
    if (!checker.breach() && loop.shut_down) {
      driver.Say("shuts down");
      for (const uint32_t connection : open) checker.Ended(connection);
      loop.shut_down();
      checker.Polled();
    }
    driver.Judge();
  });
}

void CheckBackoff(const BackoffUnderTest& backoff, const BackoffPromise& policy) {
  CheckScenario([&](Sim& sim) {
    constexpr int kLongOutage = 70;  // Past the width of any counter that is shifted.
    BackoffChecker checker(policy);
    const Driver driver(sim, "backoff", checker);
    driver.TakeSteps(8, [&](uint64_t kind) {
      if (kind == 6 || kind == 7) {
        driver.Say("succeeds");
        backoff.reset();
        return checker.Succeeded();
      }
      // With no cap, waits soon outgrow any clock.
      const bool long_outage = kind == 8 && policy.max > Duration::zero();
      for (int left = long_outage ? kLongOutage : 1; left > 0 && !checker.breach(); --left) {
        const Duration wait = backoff.next(driver.UpTo("entropy", UINT32_MAX));
        driver.Say("fails, and waits ", DurationText(wait));
        checker.Waits(wait);
        if (wait < std::chrono::years(1)) continue;
        backoff.reset();
        checker.Succeeded();
      }
    });
    driver.Judge();
  });
}

}  // namespace dejanet

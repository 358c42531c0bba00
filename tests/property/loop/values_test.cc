// TimerQueue and the containers, each stepped beside a plain model of itself.

#include <algorithm>
#include <deque>
#include <string>
#include <tuple>
#include <vector>

#include "dejanet/core/base/deque.h"
#include "dejanet/core/loop/timer_queue.h"
#include "gtest/gtest.h"
#include "rapidcheck/gtest.h"

namespace dejanet {
namespace {

// An operation and two operands, which RapidCheck makes and shrinks.
using Command = std::tuple<uint8_t, uint8_t, uint8_t>;

struct ModelTimer {
  // Arms or rearms, and says whether it is due.
  bool Due(int64_t now) {
    if (!live || spent) return false;
    if (!std::exchange(armed, true)) deadline = mode.run_now ? now : now + period;
    if (now + period >= deadline) return now >= deadline;
    deadline = now + period;
    return false;
  }
  void Fire(int64_t now) {
    deadline = (now - deadline > period ? now : deadline) + period;
    spent = !mode.repeat;
    if (spent && mode.autodelete) live = false;
  }

  int64_t period;
  TimerMode mode;
  size_t victim;  // The timer that its callback cancels, if there is such a timer.
  int64_t deadline = 0;
  bool live = true;
  bool armed = false;
  bool spent = false;
};

class TimersAndModel {
 public:
  explicit TimersAndModel(int64_t start) : now_(start) {}

  void Apply(const Command& command) {
    const auto [operation, a, b] = command;
    switch (operation % 8) {
      case 0:
      case 1:
        Add(a % 12, {.repeat = b % 3 != 0, .run_now = (b & 4) != 0, .autodelete = (b & 8) != 0},
            a / 4);
        break;
      case 2:
        if (!ids_.empty()) Cancel(a % ids_.size());
        break;
      case 3:
        Poll(a % 61 - 30);
        break;
      default:
        Poll(a % 13);
    }
    RC_ASSERT(queue_.size() ==
              static_cast<size_t>(std::ranges::count(model_, true, &ModelTimer::live)));
  }

  // Leaves behind used ids and slots, which must not show in the encoding.
  void AddHistory() {
    for (int i = 0; i < 5; ++i) RC_ASSERT(queue_.Add({}, {}).ok());
    queue_.Clear();
  }

  std::string Encoding() const {
    Buffer out(Heap());
    StateEncoder(out, Time(Duration(now_))).Add(queue_);
    return std::string(out.view());
  }
  // Differs whenever what will fire differs.
  std::vector<int64_t> Future() const {
    std::vector<int64_t> future;
    for (const ModelTimer& timer : model_) {
      if (!timer.live || timer.spent) continue;
      future.insert(future.end(),
                    {timer.period, timer.mode.repeat, timer.armed,
                     timer.armed ? timer.deadline - now_ : int64_t{timer.mode.run_now}});
    }
    return future;
  }

 private:
  void Add(int64_t period, TimerMode mode, size_t victim) {
    ids_.push_back(*queue_.Add(Duration(period), mode));
    model_.push_back({period, mode, victim});
  }
  void Cancel(size_t index) {
    const bool cancelled = queue_.Cancel(ids_[index]);
    RC_ASSERT(cancelled == model_[index].live);
    model_[index].live = false;
  }

  void Poll(int64_t step) {
    now_ += step;
    const Time now{Duration(now_)};
    std::vector<size_t> due;
    for (size_t i = 0; i < model_.size(); ++i) {
      if (model_[i].Due(now_)) due.push_back(i);
    }
    std::ranges::sort(due, {}, [&](size_t i) { return std::pair(model_[i].deadline, i); });
    RC_ASSERT(due.empty() || queue_.NextDeadline() <= now);

    const auto skip_cancelled = [&] {
      std::erase_if(due, [&](size_t i) { return !model_[i].live; });
    };
    queue_.Poll(now, [&](const TimerQueue::Firing& firing) {
      RC_ASSERT(!due.empty());
      const size_t index = due.front();
      due.erase(due.begin());
      RC_ASSERT(firing.id == ids_[index]);
      model_[index].Fire(now_);
      if (model_[index].victim < ids_.size()) Cancel(model_[index].victim);
      if (model_[index].period == 5) Add(0, {.run_now = true}, SIZE_MAX);
      skip_cancelled();
    });
    RC_ASSERT(due.empty());
  }

  int64_t now_;
  TimerQueue queue_{Heap()};
  std::vector<TimerId> ids_;
  std::vector<ModelTimer> model_;
};

RC_GTEST_PROP(Timers, FireAsTheModelDoesAndEncodeOnlyTheirFuture,
              (const std::vector<Command>& commands)) {
  TimersAndModel timers(0);
  TimersAndModel twin(1'000'000);
  twin.AddHistory();
  for (const Command& command : commands) {
    const TimersAndModel before = timers;
    timers.Apply(command);
    twin.Apply(command);
    RC_ASSERT(timers.Encoding() == twin.Encoding());
    RC_ASSERT(timers.Future() == before.Future() || timers.Encoding() != before.Encoding());
  }
}

RC_GTEST_PROP(Timers, DoNotDriftAndNeverCatchUpInABurst,
              (const std::vector<uint8_t>& latenesses, uint16_t outage)) {
  constexpr Duration kPeriod(256);
  TimerQueue queue(Heap());
  RC_ASSERT(queue.Add(kPeriod, {.repeat = true}).ok());
  const auto firings_at = [&](Time now) {
    int firings = 0;
    queue.Poll(now, [&](const TimerQueue::Firing&) { ++firings; });
    return firings;
  };
  Time deadline;
  RC_ASSERT(firings_at(deadline) == 0);
  for (const uint8_t lateness : latenesses) {
    deadline += kPeriod;
    RC_ASSERT(queue.NextDeadline() == deadline);
    RC_ASSERT(firings_at(deadline + Duration(lateness)) == 1);
  }
  const Time resumed = deadline + 2 * kPeriod + Duration(1 + outage);
  RC_ASSERT(firings_at(resumed) == 1);
  RC_ASSERT(queue.NextDeadline() == resumed + kPeriod);
}

RC_GTEST_PROP(Containers, MatchTheStandardOnesInOneSmallArena,
              (const std::vector<Command>& commands)) {
  alignas(8) char memory[512];
  ArenaAllocator arena(memory);
  {
    Vector<int> vector(arena);
    Deque<int> deque(arena);
    Buffer buffer(arena);
    std::vector<int> std_vector;
    std::deque<int> std_deque;
    std::string std_string;
    for (const auto& [operation, a, b] : commands) {
      const std::string bytes(a, static_cast<char>(b));
      if (operation % 8 < 5) {
        if (vector.PushBack(a)) std_vector.push_back(a);
        if (deque.PushBack(b)) std_deque.push_back(b);
        if (buffer.Append(bytes)) std_string += bytes;
      } else if (!vector.empty() && !deque.empty()) {
        std_vector.erase(std_vector.begin() + a % vector.size());
        vector.Erase(a % vector.size());
        std_deque.erase(std_deque.begin() + b % deque.size());
        deque.Erase(b % deque.size());
        std_string.erase(0, a);
        buffer.Consume(a);
      }
      RC_ASSERT(std::ranges::equal(vector, std_vector));
      RC_ASSERT(deque.size() == std_deque.size());
      for (size_t i = 0; i < deque.size(); ++i) RC_ASSERT(deque[i] == std_deque[i]);
      RC_ASSERT(std::string(buffer.view()) == std_string);
    }
  }
  const bool whole_again = arena.Allocate(sizeof(memory)) != nullptr;
  RC_ASSERT(whole_again);
}

}  // namespace
}  // namespace dejanet

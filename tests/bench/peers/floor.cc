// A bare binary heap that models nothing: what the event queue alone costs.
// Usage: floor pingpong|timers N
#include <array>
#include <cstdint>
#include <cstdlib>
#include <queue>
#include <string_view>
#include <vector>

#include "tests/bench/peers/meter.h"

namespace dejanet::bench {
namespace {

constexpr std::uint64_t kLatencyMicros = 1000;

class EventQueue {
 public:
  void Post(std::uint64_t delay_micros, std::uint32_t target) {
    heap_.push({now_micros_ + delay_micros, sequence_++, target});
  }

  // Advances to the next event and returns its target.
  std::uint32_t Next() {
    const Event event = heap_.top();
    heap_.pop();
    now_micros_ = event.time_micros;
    return event.target;
  }

  void Count() const {
    meter.Tick([this] { return now_micros_ / 1e6; });
  }

 private:
  struct Event {
    std::uint64_t time_micros;
    std::uint64_t sequence;  // Keeps ties first in, first out.
    std::uint32_t target;

    bool operator<(const Event& other) const {
      return time_micros != other.time_micros ? time_micros > other.time_micros
                                              : sequence > other.sequence;
    }
  };

  std::priority_queue<Event> heap_;
  std::uint64_t now_micros_ = 0;
  std::uint64_t sequence_ = 0;
};

[[noreturn]] void RunTimers(std::uint32_t timers) {
  EventQueue queue;
  for (std::uint32_t i = 0; i < timers; ++i) queue.Post(PeriodMicros(i), i);
  for (;;) {
    const std::uint32_t timer = queue.Next();
    queue.Count();
    queue.Post(PeriodMicros(timer), timer);
  }
}

// Endpoint 2i is client i, and endpoint 2i + 1 its server side.
[[noreturn]] void RunPingPong(std::uint32_t clients) {
  EventQueue queue;
  std::vector<std::array<char, kPayloadBytes>> inbox(2 * clients);
  for (std::uint32_t i = 0; i < clients; ++i) queue.Post(kLatencyMicros, 2 * i + 1);
  for (;;) {
    const std::uint32_t end = queue.Next();
    if (end % 2 == 0) queue.Count();
    inbox[end ^ 1] = inbox[end];
    queue.Post(kLatencyMicros, end ^ 1);
  }
}

}  // namespace
}  // namespace dejanet::bench

int main(int argc, char** argv) {
  const std::string_view mode = argc == 3 ? argv[1] : "";
  const int n = argc == 3 ? std::atoi(argv[2]) : 0;
  dejanet::bench::meter.set_warmup(n);
  if (n > 0 && mode == "timers") dejanet::bench::RunTimers(n);
  if (n > 0 && mode == "pingpong") dejanet::bench::RunPingPong(n);
  std::fputs("Usage: floor pingpong|timers N\n", stderr);
  return 2;
}

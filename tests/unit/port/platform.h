// A port under test, on Linux or in the simulator, and ways to wait on it.

#ifndef DEJANET_TESTS_UNIT_PORT_PLATFORM_H_
#define DEJANET_TESTS_UNIT_PORT_PLATFORM_H_

#include <chrono>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>

#include "dejanet/core/port/port.h"
#include "gtest/gtest.h"

namespace dejanet {

class Platform {
 public:
  virtual ~Platform() = default;
  virtual Port& port() = 0;
  // Lets about a millisecond pass, and gives what the port then reports.
  virtual std::span<const Readiness> Tick() = 0;

  // Ticks until `done`, which sees the reports so far, by token. False if it never came to be.
  using Reports = std::map<uint64_t, Readiness>;
  bool TickUntil(const std::function<bool(Reports&)>& done) {
    Reports reports;
    for (int ticks = 0; ticks < 30'000; ++ticks) {
      for (const Readiness& ready : Tick()) {
        Readiness& sum = reports[ready.token];
        sum.readable |= ready.readable;
        sum.writable |= ready.writable;
        sum.resolved |= ready.resolved;
        sum.connected |= ready.connected;
        if (ready.failure != Error::kNone) sum.failure = ready.failure;
      }
      if (done(reports)) return true;
    }
    return false;
  }

  bool Quiet() {
    for (int ticks = 0; ticks < 10; ++ticks) {
      if (!Tick().empty()) return false;
    }
    return true;
  }

  // How the Connect() with this token ends.
  Readiness Outcome(uint64_t token) {
    Readiness outcome;
    EXPECT_TRUE(TickUntil([&](Reports& reports) {
      outcome = reports[token];
      return outcome.connected || outcome.failure != Error::kNone;
    }));
    return outcome;
  }

  // Leaves the socket unwatched.
  void AwaitReadable(Socket socket) {
    constexpr uint64_t kToken = 99;
    port().Watch(socket, {.read = true}, kToken);
    EXPECT_TRUE(TickUntil([&](Reports& reports) { return reports[kToken].readable; }));
    port().Watch(socket, {}, kToken);
  }
};

template <class T>
T Must(Result<T> result) {
  EXPECT_TRUE(result.ok()) << Describe(result.error());
  return std::move(*result);
}

}  // namespace dejanet

#endif  // DEJANET_TESTS_UNIT_PORT_PLATFORM_H_

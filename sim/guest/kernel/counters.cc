#include "dejanet/sim/guest/kernel/counters.h"

#include <sys/eventfd.h>
#include <sys/timerfd.h>

#include <cstring>
#include <memory>
#include <utility>

#include "dejanet/sim/guest/kernel/clock.h"
#include "dejanet/sim/guest/kernel/descriptors.h"
#include "dejanet/sim/guest/shim/link.h"

namespace dejanet::shim {
namespace {

Word ReadCount(uint64_t& count, uint64_t most, std::span<char> out) {
  if (out.size() < sizeof(count)) return -EINVAL;
  if (count == 0) return -EAGAIN;
  const uint64_t taken = std::min(count, most);
  count -= taken;
  return static_cast<Word>(BytesOf(taken).copy(out.data(), sizeof(taken)));
}

class EventCounter final : public Description {
 public:
  EventCounter(uint64_t count, bool one_at_a_time) : count_(count), one_at_a_time_(one_at_a_time) {}

  uint32_t Events() const override {
    return (count_ < kMost ? POLLOUT : 0) | (count_ > 0 ? POLLIN : 0);
  }

  Word Read(std::span<char> out, Envelope& /*envelope*/) override {
    const Word result = ReadCount(count_, one_at_a_time_ ? 1 : kMost, out);
    if (result > 0) Changed(POLLOUT);
    return result;
  }

  Word Write(std::string_view bytes, Envelope& /*envelope*/) override {
    uint64_t more = 0;
    if (bytes.size() != sizeof(more)) return -EINVAL;
    std::memcpy(&more, bytes.data(), sizeof(more));
    if (more > kMost) return -EINVAL;
    if (more > kMost - count_) return -EAGAIN;
    count_ += more;
    Changed(POLLIN);
    return sizeof(more);
  }

 private:
  static constexpr uint64_t kMost = UINT64_MAX - 1;

  uint64_t count_;
  bool one_at_a_time_;
};

class TimerCounter final : public Description, private Timer {
 public:
  explicit TimerCounter(clockid_t clock) : clock_(clock) {}
  ~TimerCounter() override { Set({}); }

  Kind kind() const override { return Kind::kTimer; }
  uint32_t Events() const override { return count_ > 0 ? POLLIN : 0; }
  Word Read(std::span<char> out, Envelope& /*envelope*/) override {
    return ReadCount(count_, UINT64_MAX, out);
  }

  Word Start(int flags, const itimerspec* value, itimerspec* old) {
    if (value != nullptr) count_ = 0;
    return Exchange(clock_, (flags & TFD_TIMER_ABSTIME) != 0, value, old);
  }

 private:
  void Fire(uint64_t expirations) override {
    count_ += expirations;
    Changed(POLLIN);
  }

  uint64_t count_ = 0;
  clockid_t clock_;
};

Word SetTimer(int descriptor, int flags, const itimerspec* value, itimerspec* old) {
  Description* description = Find(descriptor);
  if (description == nullptr) return -EBADF;
  if (description->kind() != Description::Kind::kTimer) return -EINVAL;
  return static_cast<TimerCounter*>(description)->Start(flags, value, old);
}

Word OpenCounter(unsigned count, int flags) {
  return Install(std::make_shared<EventCounter>(count, (flags & EFD_SEMAPHORE) != 0), flags);
}

}  // namespace

Answer ServeCounters(const Call& call) {
  const auto& [a, b, c, d, e, f] = call.arguments;
  switch (call.number) {
    case SYS_eventfd:
      return OpenCounter(a, 0);
    case SYS_eventfd2:
      return OpenCounter(a, b);
    case SYS_timerfd_create:
      return Install(std::make_shared<TimerCounter>(static_cast<clockid_t>(a)), b);
    case SYS_timerfd_settime:
      return SetTimer(a, b, c, d);
    case SYS_timerfd_gettime:
      return SetTimer(a, 0, nullptr, b);
    default:
      return std::nullopt;
  }
}

}  // namespace dejanet::shim

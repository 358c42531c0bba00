#include "dejanet/sim/guest/shim/pipes.h"

#include <fcntl.h>
#include <sys/eventfd.h>

#include <algorithm>
#include <cstring>
#include <memory>
#include <utility>
#include <vector>

#include "dejanet/sim/guest/shim/clock.h"
#include "dejanet/sim/guest/shim/descriptors.h"
#include "dejanet/sim/guest/shim/link.h"
#include "dejanet/sim/guest/shim/sockets.h"

namespace dejanet::shim {
namespace {

// One end of a socket pair. A pipe is a pair that is used one way.
class PipeEnd final : public Socket {
 public:
  static constexpr size_t kCapacity = 64 << 10;

  ~PipeEnd() override {
    if (other_ == nullptr) return;
    other_->other_ = nullptr;
    other_->Changed();
  }

  void Join(PipeEnd& other) {
    other_ = &other;
    other.other_ = this;
  }

  uint32_t Events() const override {
    if (other_ == nullptr) return POLLIN | POLLOUT | POLLHUP | POLLRDHUP;
    return (Unread() > 0 || other_->finished_ ? POLLIN : 0) |
           (other_->Unread() < kCapacity ? POLLOUT : 0);
  }

  size_t Unread() const override { return bytes_.size() - taken_; }

  Word Read(std::span<char> out, bool peek) override {
    if (Unread() == 0) return other_ == nullptr || other_->finished_ ? 0 : -EAGAIN;
    const size_t count = std::min(Unread(), out.size());
    std::memcpy(out.data(), &bytes_[taken_], count);
    if (peek) return static_cast<Word>(count);
    taken_ += count;
    if (taken_ > Unread()) bytes_.erase(bytes_.begin(), bytes_.begin() + std::exchange(taken_, 0));
    if (other_ != nullptr) other_->Changed();
    return static_cast<Word>(count);
  }

  Word Write(std::string_view bytes) override {
    if (other_ == nullptr || finished_) return -EPIPE;
    const size_t count = std::min(bytes.size(), kCapacity - other_->Unread());
    if (count == 0) return -EAGAIN;
    other_->bytes_.insert(other_->bytes_.end(), bytes.data(), bytes.data() + count);
    other_->Changed();
    return static_cast<Word>(count);
  }

  Word Shutdown(int how) override {
    finished_ |= how != SHUT_RD;
    if (other_ != nullptr) other_->Changed();
    return 0;
  }

 private:
  PipeEnd* other_ = nullptr;
  std::vector<char> bytes_;
  size_t taken_ = 0;
  bool finished_ = false;
};

}  // namespace

// An eventfd or a timerfd. Both read as a count.
class Counter final : public Description, public Timer {
 public:
  Counter(uint64_t count, bool one_at_a_time, clockid_t clock)
      : count_(count), one_at_a_time_(one_at_a_time), clock_(clock) {}
  ~Counter() override { Set(kNoDeadline, 0); }

  Counter* AsCounter() override { return this; }
  uint32_t Events() const override { return POLLOUT | (count_ > 0 ? POLLIN : 0); }

  Word Read(std::span<char> out, bool /*peek*/) override {
    if (out.size() < sizeof(count_)) return -EINVAL;
    if (count_ == 0) return -EAGAIN;
    const uint64_t taken = one_at_a_time_ ? 1 : count_;
    count_ -= taken;
    std::memcpy(out.data(), &taken, sizeof(taken));
    return sizeof(taken);
  }

  Word Write(std::string_view bytes) override {
    uint64_t more = 0;
    if (bytes.size() != sizeof(more)) return -EINVAL;
    std::memcpy(&more, bytes.data(), sizeof(more));
    Fire(more);
    return sizeof(more);
  }

  void Start(const itimerspec& value, bool absolute) {
    count_ = 0;
    Set(NanosOf(value.it_value) == 0 ? kNoDeadline
        : absolute                   ? WhenItReads(clock_, value.it_value)
                                     : DeadlineOf(&value.it_value),
        NanosOf(value.it_interval));
  }

 private:
  void Fire(uint64_t expirations) override {
    count_ += expirations;
    Changed();
  }

  uint64_t count_;
  bool one_at_a_time_;
  clockid_t clock_;
};

Word OpenPipe(int* ends, int flags) {
  const auto first = std::make_shared<PipeEnd>();
  const auto second = std::make_shared<PipeEnd>();
  first->Join(*second);
  ends[0] = static_cast<int>(Install(first, flags));
  if (ends[0] < 0) return ends[0];
  ends[1] = static_cast<int>(Install(second, flags));
  if (ends[1] < 0) Close(ends[0]);
  return std::min(ends[1], 0);
}

Word OpenSocketPair(int type, int* ends) {
  const int flags = type & (SOCK_NONBLOCK | SOCK_CLOEXEC);
  if (type - flags != SOCK_STREAM) GiveUpOnCall("a socket pair of the type", type - flags);
  return OpenPipe(ends, flags);
}

Word OpenCounter(unsigned count, int flags) {
  return Install(std::make_shared<Counter>(count, (flags & EFD_SEMAPHORE) != 0, CLOCK_MONOTONIC),
                 flags);
}

Word OpenTimer(clockid_t clock, int flags) {
  return Install(std::make_shared<Counter>(0, false, clock), flags);
}

Word SetTimer(int descriptor, int flags, const itimerspec* value, itimerspec* old) {
  Description* description = Find(descriptor);
  Counter* timer = description != nullptr ? description->AsCounter() : nullptr;
  if (timer == nullptr) return -EINVAL;
  if (old != nullptr) *old = {TimespecOf(timer->interval()), TimespecOf(timer->left())};
  if (value != nullptr) timer->Start(*value, (flags & TFD_TIMER_ABSTIME) != 0);
  return 0;
}

}  // namespace dejanet::shim

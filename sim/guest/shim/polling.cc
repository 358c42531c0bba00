#include "dejanet/sim/guest/shim/polling.h"

#include <fcntl.h>

#include <algorithm>
#include <memory>
#include <utility>
#include <vector>

#include "dejanet/sim/guest/shim/descriptors.h"
#include "dejanet/sim/guest/shim/threads.h"

namespace dejanet::shim {
namespace {

constexpr uint32_t kAlwaysReported = POLLERR | POLLHUP | POLLNVAL;

uint32_t EventsOf(int descriptor) {
  if (const Description* description = Find(descriptor)) return description->Events();
  return Kernel(SYS_fcntl, descriptor, F_GETFD) < 0 ? POLLNVAL : POLLIN | POLLOUT;
}

Word Survey(std::span<pollfd> requests) {
  Word ready = 0;
  for (pollfd& request : requests) {
    uint32_t events = request.fd < 0 ? 0 : EventsOf(request.fd);
    if ((events & POLLIN) != 0) events |= POLLRDNORM;
    if ((events & POLLOUT) != 0) events |= POLLWRNORM;
    request.revents = static_cast<int16_t>(events & (request.events | kAlwaysReported));
    ready += request.revents != 0 ? 1 : 0;
  }
  return ready;
}

}  // namespace

// It looks only at the descriptors that have changed, or that were ready the last time.
class Epoll final : public Description {
 public:
  Epoll* AsEpoll() override { return this; }

  uint32_t Events() const override {
    const auto is_ready = [](const Watch* watch) { return watch->Ready() != 0; };
    return std::ranges::any_of(candidates_, is_ready) ? POLLIN : 0;
  }

  Word Control(int operation, int descriptor, const epoll_event* event) {
    Description* target = Find(descriptor);
    if (target == nullptr) return EventsOf(descriptor) == POLLNVAL ? -EBADF : -EPERM;
    if (target == this) return -EINVAL;
    if (std::cmp_less_equal(watches_.size(), descriptor)) watches_.resize(descriptor + 1);
    std::unique_ptr<Watch>& watch = watches_[descriptor];
    const bool known = watch != nullptr && watch->target == target;
    if (known == (operation == EPOLL_CTL_ADD)) return known ? -EEXIST : -ENOENT;
    if (operation == EPOLL_CTL_DEL) return watch.reset(), 0;
    if (!known) watch = std::make_unique<Watch>(*this, *target);
    watch->interest = *event;
    watch->interest.events |= kAlwaysReported;
    watch->OnChanged();
    return 0;
  }

  Word Collect(std::span<epoll_event> out) {
    size_t count = 0;
    size_t seen = 0;
    for (const size_t size = candidates_.size(); seen < size && count < out.size(); ++seen) {
      Watch& watch = *candidates_[seen];
      const uint32_t events = watch.Ready();
      if (events != 0) out[count++] = {events, watch.interest.data};
      if (events != 0 && (watch.interest.events & EPOLLONESHOT) != 0) watch.interest.events = 0;
      watch.listed = events != 0 && (watch.interest.events & EPOLLET) == 0;
      if (watch.listed) candidates_.push_back(&watch);
    }
    candidates_.erase(candidates_.begin(), candidates_.begin() + static_cast<Word>(seen));
    return static_cast<Word>(count);
  }

 private:
  struct Watch final : Watcher {
    Watch(Epoll& epoll, Description& watched) : owner(&epoll), target(&watched) {
      target->watchers.push_back(this);
    }
    ~Watch() {
      if (target != nullptr) std::erase(target->watchers, this);
      if (listed) std::erase(owner->candidates_, this);
    }

    uint32_t Ready() const { return target != nullptr ? target->Events() & interest.events : 0; }
    void OnChanged() override {
      if (!std::exchange(listed, true)) owner->candidates_.push_back(this);
      owner->Changed();
    }
    void OnClosed() override { target = nullptr; }

    Epoll* owner;
    Description* target;
    epoll_event interest{};
    bool listed = false;
  };

  std::vector<Watch*> candidates_;
  std::vector<std::unique_ptr<Watch>> watches_;  // By descriptor.
};

Word Poll(std::span<pollfd> requests, int64_t deadline) {
  Word ready = 0;
  const Word result = Await([&] { return (ready = Survey(requests)) > 0; }, deadline);
  return result == -EINTR ? result : ready;
}

Word Select(int count, fd_set* reading, fd_set* writing, fd_set* urgent, int64_t deadline) {
  // A set may be larger than FD_SETSIZE, which the macros would refuse.
  const auto word_of = [](fd_set* set, int descriptor) -> uint64_t& {
    return reinterpret_cast<uint64_t*>(set)[descriptor / 64];
  };
  const auto bit_of = [](int descriptor) { return uint64_t{1} << descriptor % 64; };
  const std::pair<fd_set*, int> sets[] = {{reading, POLLIN}, {writing, POLLOUT}, {urgent, POLLPRI}};
  std::vector<pollfd> requests;
  for (int descriptor = 0; descriptor < count; ++descriptor) {
    int events = 0;
    for (const auto& [set, event] : sets) {
      if (set != nullptr && (word_of(set, descriptor) & bit_of(descriptor)) != 0) events |= event;
    }
    if (events != 0) requests.push_back({descriptor, static_cast<int16_t>(events), 0});
  }
  if (const Word result = Poll(requests, deadline); result < 0) return result;
  if (std::ranges::count(requests, POLLNVAL, &pollfd::revents) > 0) return -EBADF;
  Word ready = 0;
  for (const pollfd& request : requests) {
    const int events = request.revents | ((request.revents & kAlwaysReported) != 0 ? POLLIN : 0);
    for (const auto& [set, event] : sets) {
      if ((request.events & event) == 0) continue;
      if ((events & event) == 0) word_of(set, request.fd) &= ~bit_of(request.fd);
      ready += (events & event) != 0 ? 1 : 0;
    }
  }
  return ready;
}

Word OpenEpoll(int flags) { return Install(std::make_shared<Epoll>(), flags); }

Word ControlEpoll(int epoll, int operation, int descriptor, const epoll_event* event) {
  Description* description = Find(epoll);
  if (description == nullptr || description->AsEpoll() == nullptr) return -EBADF;
  return description->AsEpoll()->Control(operation, descriptor, event);
}

Word AwaitEpoll(int epoll, epoll_event* out, int most, int64_t deadline) {
  const std::shared_ptr<Description> description = Hold(epoll);
  if (description == nullptr || description->AsEpoll() == nullptr) return -EBADF;
  if (most <= 0) return -EINVAL;
  if (Await([&] { return description->Events() != 0; }, deadline) == -EINTR) return -EINTR;
  return description->AsEpoll()->Collect({out, static_cast<size_t>(most)});
}

}  // namespace dejanet::shim

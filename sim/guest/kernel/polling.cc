#include "dejanet/sim/guest/kernel/polling.h"

#include <sys/epoll.h>
#include <sys/select.h>

#include <algorithm>
#include <map>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "dejanet/sim/guest/kernel/clock.h"
#include "dejanet/sim/guest/kernel/descriptors.h"
#include "dejanet/sim/guest/kernel/files.h"
#include "dejanet/sim/guest/kernel/processes.h"
#include "dejanet/sim/guest/kernel/signals.h"
#include "dejanet/sim/guest/kernel/threads.h"

namespace dejanet::shim {
namespace {

constexpr uint32_t kAlwaysReported = POLLERR | POLLHUP | POLLNVAL;

uint32_t WithSynonyms(uint32_t events) {
  return events | ((events & POLLIN) != 0 ? POLLRDNORM : 0) |
         ((events & POLLOUT) != 0 ? POLLWRNORM : 0);
}

// It looks only at the descriptors that have changed, or that were ready the last time.
class Epoll final : public Description {
 public:
  Kind kind() const override { return Kind::kEpoll; }

  uint32_t Events() const override {
    const auto is_ready = [](const Watch* watch) { return watch->Ready() != 0; };
    return std::ranges::any_of(candidates_, is_ready) ? POLLIN : 0;
  }

  Word Control(int operation, int descriptor, const epoll_event* event) {
    Description* target = Find(descriptor);
    if (target == nullptr) return -EBADF;
    if (IsReal(target)) return -EPERM;
    if (target == this) return -EINVAL;
    const Key key(descriptor, target);
    if (watches_.contains(key) == (operation == EPOLL_CTL_ADD))
      return operation == EPOLL_CTL_ADD ? -EEXIST : -ENOENT;
    if (operation == EPOLL_CTL_DEL) return watches_.erase(key), 0;
    Watch& watch = watches_.try_emplace(key, *this, key).first->second;
    watch.interest = *event;
    watch.interest.events |= kAlwaysReported;
    if (watch.Ready() != 0) watch.OnChanged(kAnyEvent);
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
  // As in Linux, a watch outlives its descriptor for as long as another has the same description.
  using Key = std::pair<int, Description*>;

  struct Watch final : Watcher {
    Watch(Epoll& epoll, Key watched) : owner(&epoll), key(watched) {
      key.second->watchers.push_back(this);
    }
    ~Watch() {
      std::erase(key.second->watchers, this);
      if (listed) std::erase(owner->candidates_, this);
    }

    uint32_t Ready() const { return WithSynonyms(key.second->Events()) & interest.events; }
    void OnChanged(uint32_t events) override {
      if ((WithSynonyms(events) & interest.events) == 0) return;
      if (!std::exchange(listed, true)) owner->candidates_.push_back(this);
      owner->Changed(POLLIN);
    }
    void OnClosed() override { owner->watches_.erase(Key(key)); }

    Epoll* owner;
    Key key;
    epoll_event interest{};
    bool listed = false;
  };

  std::vector<Watch*> candidates_;
  std::map<Key, Watch> watches_;
};

Word Survey(const DescriptorTable& table, std::span<pollfd> requests) {
  Word ready = 0;
  for (pollfd& request : requests) {
    const Description* description = table.Find(request.fd);
    const uint32_t events = description != nullptr ? WithSynonyms(description->Events()) : POLLNVAL;
    request.revents =
        static_cast<int16_t>(request.fd < 0 ? 0 : events & (request.events | kAlwaysReported));
    ready += request.revents != 0 ? 1 : 0;
  }
  return ready;
}

Word Poll(std::span<pollfd> requests, Deadline deadline) {
  const DescriptorTable& table = *self->process->descriptors;
  std::vector<pollfd> copy(requests.begin(), requests.end());
  Word ready = 0;
  const Word result = Await([&] { return (ready = Survey(table, copy)) > 0; }, deadline);
  std::ranges::copy(copy, requests.begin());
  return result == -EINTR ? result : ready;
}

Word Select(int count, fd_set* reading, fd_set* writing, fd_set* urgent, Deadline deadline) {
  // A set may be larger than FD_SETSIZE, which the macros would refuse.
  const auto word_of = [](fd_set* set, int descriptor) -> uint64_t& {
    return reinterpret_cast<uint64_t*>(set)[descriptor / 64];
  };
  const auto bit_of = [](int descriptor) { return uint64_t{1} << descriptor % 64; };
  struct Question {
    uint64_t* word;
    int descriptor;
    uint32_t events;
    bool answer = false;
  };
  const std::pair<fd_set*, uint32_t> sets[] = {
      {reading, POLLIN | POLLHUP | POLLERR}, {writing, POLLOUT | POLLERR}, {urgent, POLLPRI}};
  std::vector<Question> questions;
  for (int descriptor = 0; descriptor < count; ++descriptor) {
    for (const auto& [set, events] : sets) {
      if (set == nullptr || (word_of(set, descriptor) & bit_of(descriptor)) == 0) continue;
      if (Find(descriptor) == nullptr) return -EBADF;
      questions.push_back({&word_of(set, descriptor), descriptor, events});
    }
  }
  const DescriptorTable& table = *self->process->descriptors;
  const auto survey = [&] {
    for (Question& question : questions) {
      const Description* description = table.Find(question.descriptor);
      question.answer = description != nullptr && (description->Events() & question.events) != 0;
    }
    return std::ranges::count(questions, true, &Question::answer);
  };
  if (Await([&] { return survey() > 0; }, deadline) == -EINTR) return -EINTR;
  for (const Question& question : questions) {
    if (!question.answer) *question.word &= ~bit_of(question.descriptor);
  }
  return std::ranges::count(questions, true, &Question::answer);
}

template <class Timeout>
Word SelectFor(const Call& call, Timeout (*convert)(int64_t)) {
  const auto& [count, reading, writing, urgent, time, mask] = call.arguments;
  Timeout* timeout = time;
  const Deadline deadline = DeadlineOf(timeout);
  const Word result = Select(count, reading, writing, urgent, deadline);
  if (timeout != nullptr) *timeout = convert(deadline.left());
  return result;
}

template <class Use>
Word WithEpoll(int descriptor, const Use& use) {
  const std::shared_ptr<Description> description = Hold(descriptor);
  if (description == nullptr) return -EBADF;
  return description->kind() == Description::Kind::kEpoll ? use(static_cast<Epoll&>(*description))
                                                          : -EINVAL;
}

Word AwaitEpoll(int descriptor, epoll_event* out, int most, Deadline deadline) {
  if (most <= 0) return -EINVAL;
  return WithEpoll(descriptor, [&](Epoll& epoll) -> Word {
    if (Await([&] { return epoll.Events() != 0; }, deadline) == -EINTR) return -EINTR;
    return epoll.Collect({out, static_cast<size_t>(most)});
  });
}

Word ControlEpoll(int descriptor, int operation, int target, const epoll_event* event) {
  return WithEpoll(descriptor,
                   [&](Epoll& epoll) { return epoll.Control(operation, target, event); });
}

Deadline AfterMilliseconds(int timeout) {
  return timeout < 0 ? Deadline() : Deadline::After(timeout * kMillisecond);
}

}  // namespace

Answer ServePolling(const Call& call) {
  const auto& [a, b, c, d, e, f] = call.arguments;
  pollfd* requests = a;
  const size_t count = b;
  switch (call.number) {
    case SYS_poll:
      return Poll({requests, count}, AfterMilliseconds(c));
    case SYS_ppoll:
      BlockDuringCall(d);
      return Poll({requests, count}, DeadlineOf<timespec>(c));
    case SYS_select:
      return SelectFor(call, TimevalOf);
    case SYS_pselect6:
      if (const uint64_t** mask = f) BlockDuringCall(*mask);
      return SelectFor(call, TimespecOf);
    case SYS_epoll_create:
      return Install(std::make_shared<Epoll>(), 0);
    case SYS_epoll_create1:
      return Install(std::make_shared<Epoll>(), a);
    case SYS_epoll_ctl:
      return ControlEpoll(a, b, c, d);
    case SYS_epoll_pwait:
      BlockDuringCall(e);
      [[fallthrough]];
    case SYS_epoll_wait:
      return AwaitEpoll(a, b, c, AfterMilliseconds(d));
    case SYS_epoll_pwait2:
      BlockDuringCall(e);
      return AwaitEpoll(a, b, c, DeadlineOf<timespec>(d));
    default:
      return std::nullopt;
  }
}

}  // namespace dejanet::shim

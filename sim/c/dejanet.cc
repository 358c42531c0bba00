#include "dejanet/sim/c/dejanet.h"

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <map>
#include <memory>
#include <new>
#include <span>
#include <string_view>

#include "dejanet/core/base/check.h"
#include "dejanet/sim/sim.h"
#include "dejanet/sim/task.h"

// A task's stack may be discarded without unwinding, so nothing here owns memory while it waits.
namespace dejanet {
namespace {

using std::chrono::milliseconds;

// The header of a block from dejanet_malloc(). A task's blocks are in a ring.
struct alignas(std::max_align_t) Block {
  void Free() {
    previous->next = next;
    next->previous = previous;
    std::free(this);
  }

  Block* previous = this;
  Block* next = this;
};

Duration TimeoutOf(uint32_t ms) { return ms == DEJANET_FOREVER ? kForever : milliseconds(ms); }

size_t Countable(size_t size) { return std::min<size_t>(size, INT32_MAX); }

int32_t CodeOf(Error error) {
  if (error == Error::kInvalidArgument) return DEJANET_INVALID;
  if (error == Error::kRefused) return DEJANET_REFUSED;
  if (error == Error::kNameNotFound) return DEJANET_NO_SUCH_HOST;
  return error == Error::kTimedOut ? DEJANET_TIMED_OUT : DEJANET_CLOSED;
}

// What one task's C code has open, and how long it has been busy.
class Platform {
 public:
  // Finds the state of the task that is running, and charges it for a call.
  static Platform& Enter() {
    Task* const task = Task::Current();
    const bool called_from_a_task = task != nullptr;
    DEJANET_CHECK(called_from_a_task);
    if (task->attachment() == nullptr) task->attachment() = std::make_shared<Platform>(*task);
    Platform& platform = *static_cast<Platform*>(task->attachment().get());
    platform.SpendTime();
    return platform;
  }

  explicit Platform(Task& task) : task_(&task) {}
  Platform(const Platform&) = delete;
  Platform& operator=(const Platform&) = delete;
  ~Platform() {
    while (blocks_.next != &blocks_) blocks_.next->Free();
  }

  Node& node() const { return task_->node(); }

  void Sleep(Duration duration) {
    empty_polls_ = 0;
    task_->Sleep(duration);
  }

  int32_t Connect(std::string_view host, uint16_t port, Duration timeout) {
    const Result<ConnectionId> id = task_->Connect(host, port, timeout);
    if (!id.ok()) return CodeOf(id.error());
    connections_[++last_connection_] = *id;
    return last_connection_;
  }

  void Close(int32_t connection) {
    if (const auto entry = connections_.extract(connection)) task_->Close(entry.mapped());
  }

  int32_t Send(int32_t connection, std::string_view bytes, Duration timeout) {
    if (!connections_.contains(connection)) return DEJANET_INVALID;
    if (bytes.empty()) return 0;
    const Time deadline = After(node().Now(), timeout);
    Result<size_t> count = task_->TrySend(connections_[connection], bytes);
    while (count.error() == Error::kWouldBlock) {
      const Duration left = timeout == Duration::zero() ? kForever : Until(deadline);
      task_->Sleep(std::min(NextPollTime(), left));
      count = task_->TrySend(connections_[connection], bytes);
      if (node().Now() >= deadline) break;
    }
    return Outcome(count);
  }

  int32_t Receive(int32_t connection, std::span<char> out, Duration timeout) {
    if (!connections_.contains(connection)) return DEJANET_INVALID;
    if (out.empty()) return 0;
    const Duration wait = timeout == Duration::zero() ? NextPollTime() : timeout;
    return Outcome(task_->Receive(connections_[connection], out, wait));
  }

  int32_t ReceiveAll(int32_t connection, std::span<char> out, Duration timeout) {
    const Time deadline = After(node().Now(), timeout);
    int32_t total = Receive(connection, out, timeout);
    while (total > 0 && static_cast<size_t>(total) < out.size()) {
      const Result<size_t> count =
          task_->Receive(connections_[connection], out.subspan(total), Until(deadline));
      if (!count.ok()) break;
      total += static_cast<int32_t>(*count);
    }
    return total;
  }

  void* Allocate(size_t size) {
    void* memory =
        size <= PTRDIFF_MAX - sizeof(Block) ? std::malloc(sizeof(Block) + size) : nullptr;
    if (memory == nullptr) return nullptr;
    auto* block = new (memory) Block{&blocks_, blocks_.next};
    blocks_.next = blocks_.next->previous = block;
    return block + 1;
  }

 private:
  // Code that never waits is as fast as a small MCU, so that a loop on the clock alone ends.
  static constexpr int kCallsPerMillisecond = 100;
  // Polls slow down while they find nothing, which keeps an idle minute cheap.
  static constexpr int kPollsPerStep = 16;
  static constexpr int kLongestPollMs = 10;

  void SpendTime() {
    const Time now = node().sim().now();
    calls_at_this_time_ = now == time_of_last_call_ ? calls_at_this_time_ + 1 : 0;
    time_of_last_call_ = now;
    if (calls_at_this_time_ >= kCallsPerMillisecond) task_->Sleep(milliseconds(1));
  }

  Duration NextPollTime() {
    empty_polls_ = std::min(empty_polls_ + 1, kPollsPerStep * kLongestPollMs);
    return milliseconds(std::max(1, empty_polls_ / kPollsPerStep));
  }

  Duration Until(Time deadline) const {
    return deadline == kNever ? kForever : deadline - node().Now();
  }

  int32_t Outcome(const Result<size_t>& count) {
    if (count.error() == Error::kTimedOut || count.error() == Error::kWouldBlock) return 0;
    empty_polls_ = 0;
    return count.ok() ? static_cast<int32_t>(*count) : DEJANET_CLOSED;
  }

  Task* task_;
  std::map<int32_t, ConnectionId> connections_;
  int32_t last_connection_ = 0;
  Block blocks_;
  Time time_of_last_call_ = Time::min();
  int calls_at_this_time_ = 0;
  int empty_polls_ = 0;
};

}  // namespace
}  // namespace dejanet

using dejanet::Countable;
using dejanet::Platform;
using dejanet::TimeoutOf;

int32_t dejanet_connect(const char* host, uint16_t port, uint32_t timeout_ms) {
  Platform& platform = Platform::Enter();
  return host == nullptr ? DEJANET_INVALID : platform.Connect(host, port, TimeoutOf(timeout_ms));
}

void dejanet_close(int32_t connection) { Platform::Enter().Close(connection); }

int32_t dejanet_send(int32_t connection, const void* bytes, size_t size, uint32_t timeout_ms) {
  return Platform::Enter().Send(connection, {static_cast<const char*>(bytes), Countable(size)},
                                TimeoutOf(timeout_ms));
}

int32_t dejanet_receive(int32_t connection, void* bytes, size_t size, uint32_t timeout_ms) {
  return Platform::Enter().Receive(connection, {static_cast<char*>(bytes), Countable(size)},
                                   TimeoutOf(timeout_ms));
}

int32_t dejanet_receive_all(int32_t connection, void* bytes, size_t size, uint32_t timeout_ms) {
  return Platform::Enter().ReceiveAll(connection, {static_cast<char*>(bytes), Countable(size)},
                                      TimeoutOf(timeout_ms));
}

uint32_t dejanet_millis(void) {
  const dejanet::Duration uptime = Platform::Enter().node().Now().time_since_epoch();
  return static_cast<uint32_t>(std::chrono::floor<std::chrono::milliseconds>(uptime).count());
}

void dejanet_sleep(uint32_t ms) { Platform::Enter().Sleep(TimeoutOf(ms)); }

uint32_t dejanet_random(void) {
  dejanet::Node& node = Platform::Enter().node();
  return static_cast<uint32_t>(node.sim().choices().Uniform("random", node.id(), UINT32_MAX));
}

void* dejanet_malloc(size_t size) { return Platform::Enter().Allocate(size); }

void dejanet_free(void* memory) {
  if (memory != nullptr) (static_cast<dejanet::Block*>(memory) - 1)->Free();
}

void dejanet_note(const char* text) { Platform::Enter().node().Note(text); }

void dejanet_fail(const char* rule, const char* detail) {
  Platform& platform = Platform::Enter();
  platform.node().sim().Fail(rule, detail);
  platform.Sleep(dejanet::kForever);
}

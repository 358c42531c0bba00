// What one task's C code has open, and how long it has been busy. A task's stack may be discarded
// without unwinding, so nothing here owns memory on the stack while it waits.

#ifndef DEJANET_SIM_C_PLATFORM_H_
#define DEJANET_SIM_C_PLATFORM_H_

#include <chrono>
#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <string_view>

#include "dejanet/sim/c/task_heap.h"
#include "dejanet/sim/console/line.h"
#include "dejanet/sim/task.h"

namespace dejanet::internal {

inline Duration TimeoutOf(uint32_t ms) {
  return ms == UINT32_MAX ? kForever : std::chrono::milliseconds(ms);
}

class Platform {
 public:
  // Finds the running task's, and charges it for a call.
  static Platform& Enter();

  explicit Platform(Task& task) : task_(&task) {}

  Node& node() const { return task_->node(); }
  TaskHeap& heap() { return heap_; }
  void Sleep(Duration duration);

  // These give the results that dejanet.h describes.
  int32_t Connect(std::string_view host, uint16_t port, Duration timeout);
  void Close(int32_t connection);
  int32_t Send(int32_t connection, std::string_view bytes, Duration timeout);
  int32_t Receive(int32_t connection, std::span<char> out, Duration timeout);
  int32_t ReceiveAll(int32_t connection, std::span<char> out, Duration timeout);

  const char* NextCommand(Duration timeout);
  // Of the latest command. It lasts until the next.
  const std::string* ValueOf(const char* key);

 private:
  void SpendTime();
  Duration NextPollTime();
  Duration Until(Time deadline) const;
  int32_t Outcome(const Result<size_t>& count);

  Task* task_;
  std::map<int32_t, ConnectionId> connections_;
  int32_t last_connection_ = 0;
  TaskHeap heap_;
  Line command_{""};
  std::string verb_;
  std::map<std::string, std::string> values_;
  Time time_of_last_call_ = Time::min();
  int calls_at_this_time_ = 0;
  int empty_polls_ = 0;
};

}  // namespace dejanet::internal

#endif  // DEJANET_SIM_C_PLATFORM_H_

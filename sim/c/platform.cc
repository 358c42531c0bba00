#include "dejanet/sim/c/platform.h"

#include <algorithm>
#include <memory>
#include <optional>
#include <utility>

#include "dejanet/core/base/check.h"
#include "dejanet/sim/c/dejanet.h"
#include "dejanet/sim/c/statics.h"
#include "dejanet/sim/console/input.h"
#include "dejanet/sim/sim.h"

namespace dejanet::internal {
namespace {

using std::chrono::milliseconds;

// Code that never waits is as fast as a small MCU, so that a loop on the clock alone ends.
constexpr int kCallsPerMillisecond = 100;
// Polls slow down while they find nothing, which keeps an idle minute cheap.
constexpr int kPollsPerStep = 16;
constexpr int kLongestPollMs = 10;

[[maybe_unused]] const bool kStaticsApart = KeepStaticsApart();

int32_t CodeOf(Error error) {
  if (error == Error::kInvalidArgument) return DEJANET_INVALID;
  if (error == Error::kRefused) return DEJANET_REFUSED;
  if (error == Error::kNameNotFound) return DEJANET_NO_SUCH_HOST;
  return error == Error::kTimedOut ? DEJANET_TIMED_OUT : DEJANET_CLOSED;
}

}  // namespace

Platform& Platform::Enter() {
  Task* const task = Task::Current();
  const bool called_from_a_task = task != nullptr;
  DEJANET_CHECK(called_from_a_task);
  if (task->attachment() == nullptr) task->attachment() = std::make_shared<Platform>(*task);
  Platform& platform = *static_cast<Platform*>(task->attachment().get());
  platform.SpendTime();
  return platform;
}

void Platform::Sleep(Duration duration) {
  empty_polls_ = 0;
  task_->Sleep(duration);
}

int32_t Platform::Connect(std::string_view host, uint16_t port, Duration timeout) {
  const Result<ConnectionId> id = task_->Connect(host, port, timeout);
  if (!id.ok()) return CodeOf(id.error());
  connections_[++last_connection_] = *id;
  return last_connection_;
}

void Platform::Close(int32_t connection) {
  if (const auto entry = connections_.extract(connection)) task_->Close(entry.mapped());
}

int32_t Platform::Send(int32_t connection, std::string_view bytes, Duration timeout) {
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

int32_t Platform::Receive(int32_t connection, std::span<char> out, Duration timeout) {
  if (!connections_.contains(connection)) return DEJANET_INVALID;
  if (out.empty()) return 0;
  const Duration wait = timeout == Duration::zero() ? NextPollTime() : timeout;
  return Outcome(task_->Receive(connections_[connection], out, wait));
}

int32_t Platform::ReceiveAll(int32_t connection, std::span<char> out, Duration timeout) {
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

const char* Platform::NextCommand(Duration timeout) {
  const Time deadline = After(node().Now(), timeout);
  const auto waiting = [this] { return node().input() != nullptr && !node().input()->empty(); };
  while (!waiting()) {
    if (node().Now() >= deadline) return nullptr;
    task_->Sleep(std::min(NextPollTime(), Until(deadline)));
  }
  empty_polls_ = 0;
  command_ = *node().input()->Next();
  node().input()->Take();
  values_.clear();
  verb_ = command_.verb();
  return verb_.c_str();
}

const std::string* Platform::ValueOf(const char* key) {
  std::optional<std::string> value = command_.Get(key);
  return value ? &values_.try_emplace(key, *std::move(value)).first->second : nullptr;
}

void Platform::SpendTime() {
  const Time now = node().sim().now();
  calls_at_this_time_ = now == time_of_last_call_ ? calls_at_this_time_ + 1 : 0;
  time_of_last_call_ = now;
  if (calls_at_this_time_ >= kCallsPerMillisecond) task_->Sleep(milliseconds(1));
}

Duration Platform::NextPollTime() {
  empty_polls_ = std::min(empty_polls_ + 1, kPollsPerStep * kLongestPollMs);
  return milliseconds(std::max(1, empty_polls_ / kPollsPerStep));
}

Duration Platform::Until(Time deadline) const {
  return deadline == kNever ? kForever : deadline - node().Now();
}

int32_t Platform::Outcome(const Result<size_t>& count) {
  if (count.error() == Error::kTimedOut || count.error() == Error::kWouldBlock) return 0;
  empty_polls_ = 0;
  return count.ok() ? static_cast<int32_t>(*count) : DEJANET_CLOSED;
}

}  // namespace dejanet::internal

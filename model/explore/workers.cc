#include "dejanet/model/explore/workers.h"

#include <chrono>
#include <system_error>
#include <utility>

namespace dejanet::explore {
namespace {

// The gap between two batches is usually shorter than it takes to wake a sleeping thread.
void AwaitChange(const std::atomic<uint32_t>& value, uint32_t old) {
  const auto patience = std::chrono::steady_clock::now() + std::chrono::microseconds(50);
  while (value == old) {
    if (std::chrono::steady_clock::now() > patience) value.wait(old);
  }
}

}  // namespace

Workers::Workers(size_t threads) : lanes_(threads) {
  try {
    for (size_t i = 1; i < threads; ++i) {
      threads_.emplace_back([this, i] {
        for (uint32_t batch = batch_; !stopping_; batch = batch_) {
          Work(i);
          AwaitChange(batch_, batch);
        }
      });
    }
  } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch)
    // There is no room for another thread, so those that have started do all the work.
  }
}

Workers::~Workers() {
  stopping_ = true;
  ++batch_;
  batch_.notify_all();
}

void Workers::Run(size_t count, const Task& task) {
  if (count == 1 || threads_.empty()) {
    for (size_t i = 0; i < count; ++i) task(i, 0);
    return;
  }
  task_ = &task;
  unfinished_ = static_cast<uint32_t>(count);
  size_t begin = 0;
  for (size_t i = 0; i < lanes_.size(); ++i) {
    const size_t end = lanes_[i].end = count * (i + 1) / lanes_.size();
    lanes_[i].unclaimed = static_cast<int64_t>(end - std::exchange(begin, end));
  }
  ++batch_;
  batch_.notify_all();
  Work(0);
  for (uint32_t left = unfinished_; left != 0; left = unfinished_) AwaitChange(unfinished_, left);
  if (thrown_) std::rethrow_exception(std::exchange(thrown_, nullptr));
}

void Workers::Work(size_t thread) {
  for (size_t i = 0; i < lanes_.size(); ++i) {
    Lane& lane = lanes_[(thread + i) % lanes_.size()];
    uint32_t finished = 0;
    for (int64_t ticket = 0; lane.unclaimed > 0 && (ticket = lane.unclaimed--) > 0; ++finished) {
      try {
        (*task_)(lane.end - ticket, thread);
      } catch (...) {
        const std::lock_guard lock(mutex_);
        thrown_ = std::current_exception();
      }
    }
    if (finished > 0 && (unfinished_ -= finished) == 0) unfinished_.notify_one();
  }
}

}  // namespace dejanet::explore

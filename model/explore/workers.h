// Threads that share out many short batches of tasks.

#ifndef DEJANET_MODEL_EXPLORE_WORKERS_H_
#define DEJANET_MODEL_EXPLORE_WORKERS_H_

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace dejanet::explore {

class Workers {
 public:
  // The caller's thread counts as one.
  explicit Workers(size_t threads);
  ~Workers();

  using Task = std::function<void(size_t index, size_t thread)>;

  // Calls the task for each index below `count`, and returns when all have. Each thread owns the
  // same run of indexes in every batch of that count, so that their data stays in its cache. It
  // takes those in rising order, and then helps the others. Rethrows what a task threw.
  void Run(size_t count, const Task& task);

 private:
  // One thread's own indexes.
  struct alignas(64) Lane {
    size_t end = 0;
    std::atomic<int64_t> unclaimed = 0;
  };

  void Work(size_t thread);

  const Task* task_ = nullptr;
  std::vector<Lane> lanes_;
  std::atomic<uint32_t> unfinished_ = 0;
  std::atomic<uint32_t> batch_ = 0;
  std::atomic<bool> stopping_ = false;
  std::mutex mutex_;
  std::exception_ptr thrown_;
  std::vector<std::jthread> threads_;
};

}  // namespace dejanet::explore

#endif  // DEJANET_MODEL_EXPLORE_WORKERS_H_

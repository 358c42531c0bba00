// The guest's threads are real, but only one runs at a time, and a seed picks which. Mutexes,
// condition variables, semaphores and joins all come down to the futex here.

#ifndef DEJANET_SIM_GUEST_SHIM_THREADS_H_
#define DEJANET_SIM_GUEST_SHIM_THREADS_H_

#include <pthread.h>

#include <atomic>
#include <cstdint>
#include <ctime>
#include <optional>

#include "dejanet/sim/guest/shim/kernel.h"

namespace dejanet::shim {

struct Thread {
  int id = 0;  // As the guest sees it.
  int true_id = 0;
  std::atomic<int> has_turn = 0;

  // While it waits.
  bool (*is_ready)(const void* context) = nullptr;
  const void* context = nullptr;
  int64_t deadline = 0;
  const uint32_t* futex = nullptr;  // Null again once it is woken.

  // Sets of signals, in which bit 0 is signal 1.
  uint64_t blocked = 0;
  uint64_t pending = 0;
  std::optional<uint64_t> blocked_before_call;

  void* (*routine)(void*) = nullptr;
  void* argument = nullptr;
};

// Null on a thread that has not come to its start routine, or that pthread_create() did not make.
[[gnu::tls_model("initial-exec")]] extern constinit thread_local Thread* self;

void AdoptMainThread();
// By either of its ids.
Thread* FindThread(int id);

Word AwaitCondition(bool (*is_ready)(const void*), const void* context, int64_t deadline);

// Runs other threads, and lets time pass, until `ready()`. Gives 0, -ETIMEDOUT or -EINTR.
template <class Ready>
Word Await(const Ready& ready, int64_t deadline) {
  return AwaitCondition([](const void* test) { return (*static_cast<const Ready*>(test))(); },
                        &ready, deadline);
}

// Comes before each call. The schedule may switch threads here, and a guest that keeps calling
// without ever waiting is charged time for it.
void Checkpoint();

using ThreadCreator = int(pthread_t*, const pthread_attr_t*, void* (*)(void*), void*);
int CreateThread(ThreadCreator* create, pthread_t* handle, const pthread_attr_t* attributes,
                 void* (*routine)(void*), void* argument);
[[noreturn]] void ExitThread(int status);
Word Yield();
Word Futex(const uint32_t* word, int operation, uint32_t value, const timespec* timeout);

}  // namespace dejanet::shim

#endif  // DEJANET_SIM_GUEST_SHIM_THREADS_H_

// What the CPU needs to go on with a thread. All threads of a process take turns on one real
// thread, so a switch is cheap, and a copy of the process has them all.

#ifndef DEJANET_SIM_GUEST_SHIM_CONTEXT_H_
#define DEJANET_SIM_GUEST_SHIM_CONTEXT_H_

#include <ucontext.h>

#include <atomic>
#include <cstddef>
#include <cstdint>

#include "dejanet/sim/guest/shim/call.h"

namespace dejanet::shim {

struct Context;

// A process as the host knows it.
struct RealProcess {
  int id = 0;
  int cpu = -1;
  std::atomic<int> has_turn = 0;
  const Context* latest = nullptr;  // The real thread has its thread pointer and signal stack.
  Context* retired = nullptr;       // Its thread has ended, but the real one is still on its stack.
};

// It lies at the bottom of the stack on which the shim serves the thread.
struct Context {
  static constexpr size_t kStackSize = 64 << 10;

  char* top() { return reinterpret_cast<char*>(this) + kStackSize; }

  RealProcess* process = nullptr;
  void* saved = nullptr;  // The stack pointer, while another runs.
  uint64_t thread_pointer = 0;
  ucontext_t* frame = nullptr;  // The guest's registers at its latest trap.
  void** rescue = nullptr;      // Where to jump if a pointer from the guest turns out to be bad.
};

extern "C" Context* running;

Context* NewContext(RealProcess& process);
// It will return from the running context's trap with a result of 0, and on `stack` unless null.
Context* CloneContext(RealProcess& process, void* stack);
// Makes the process of such a context. It shares what `flags` say. Gives its id.
Word StartRealProcess(Context& context, uint64_t flags);

// Returns when the running context is next switched to.
void SwitchTo(Context& next);
[[noreturn]] void EndThread(Context& next);
// The first process lingers, since the simulator would take its end for that of the guest.
[[noreturn]] void EndRealProcess(Context& next, bool lingers);

// Gives the real thread the running context's thread pointer and signal stack.
void Arrive();
// This process dies with the simulator, and a debugger that the simulator starts may attach to it.
void BelongToSimulator();
// Moves this process to the CPU that the simulator is on.
void FollowSimulator();

// Of the floating-point state that a frame points to.
size_t SizeOfFloatingState(const ucontext_t& frame);

}  // namespace dejanet::shim

#endif  // DEJANET_SIM_GUEST_SHIM_CONTEXT_H_

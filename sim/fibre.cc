#include "dejanet/sim/fibre.h"

#include <unwind.h>

#include <cstdint>
#include <exception>
#include <utility>

#include "boost/context/fiber.hpp"
#include "boost/context/protected_fixedsize_stack.hpp"

// The sanitizers must be told when the stack changes. These are null in other builds.
// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming)
extern "C" {
[[gnu::weak]] void __sanitizer_start_switch_fiber(void** fake_stack, const void* bottom,
                                                  size_t size);
[[gnu::weak]] void __sanitizer_finish_switch_fiber(void* fake_stack, const void** bottom,
                                                   size_t* size);
}
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

namespace dejanet {
namespace {

namespace context = boost::context;

struct Unwind {};

struct StackBounds {
  const void* bottom = nullptr;
  size_t size = 0;
};

// A null `fake_stack` says that the stack being left is finished with.
void Leave(void** fake_stack, const StackBounds& target) {
  if (__sanitizer_start_switch_fiber != nullptr)
    __sanitizer_start_switch_fiber(fake_stack, target.bottom, target.size);
}

void Arrive(void* fake_stack, StackBounds& source) {
  if (__sanitizer_finish_switch_fiber != nullptr)
    __sanitizer_finish_switch_fiber(fake_stack, &source.bottom, &source.size);
}

// Whether an exception thrown here could get as far as `frame`.
bool CanUnwindTo(const void* frame) {
  struct Search {
    uintptr_t frame;
    bool reached;
  } search{reinterpret_cast<uintptr_t>(frame), false};
  _Unwind_Backtrace(
      [](_Unwind_Context* step, void* argument) {
        Search& wanted = *static_cast<Search*>(argument);
        wanted.reached = _Unwind_GetCFA(step) > wanted.frame;
        return wanted.reached ? _URC_END_OF_STACK : _URC_NO_REASON;
      },
      &search);
  return search.reached;
}

}  // namespace

struct Fibre::Contexts {
  static void SwitchTo(context::fiber& target, StackBounds& bounds) {
    void* fake_stack = nullptr;
    Leave(&fake_stack, bounds);
    target = std::move(target).resume();
    Arrive(fake_stack, bounds);
  }

  // Being noreturn has AddressSanitizer forget the frames that are left behind.
  [[noreturn]] void LeaveForGood() {
    Leave(nullptr, caller_stack);
    caller = std::move(caller).resume();
    std::terminate();
  }

  std::function<void()> function;
  context::protected_fixedsize_stack allocator{kStackSize};
  context::stack_context stack = allocator.allocate();
  context::fiber body;
  context::fiber caller;
  StackBounds body_stack{static_cast<char*>(stack.sp) - stack.size, stack.size};
  StackBounds caller_stack;
  const void* outermost_frame = nullptr;
  bool unwinding = false;
  int callers_exceptions = 0;  // In flight when the unwinding began.
};

Fibre::Fibre(std::function<void()> body) : contexts_(std::make_unique<Contexts>()) {
  contexts_->function = std::move(body);
  const context::stack_context& stack = contexts_->stack;
  contexts_->body = context::fiber(
      std::allocator_arg, context::preallocated(stack.sp, stack.size, stack), contexts_->allocator,
      [&contexts = *contexts_](context::fiber&& caller) {
        Arrive(nullptr, contexts.caller_stack);
        contexts.caller = std::move(caller);
        contexts.outermost_frame = __builtin_frame_address(0);
        try {
          if (!contexts.unwinding) contexts.function();
        } catch (const Unwind&) {  // NOLINT(bugprone-empty-catch): reaching here was its purpose.
        }
        contexts.function = nullptr;
        Leave(nullptr, contexts.caller_stack);
        return std::move(contexts.caller);
      });
}

Fibre::~Fibre() {
  contexts_->unwinding = true;
  contexts_->callers_exceptions = std::uncaught_exceptions();
  Resume();
  if (!contexts_->body) return;
  // It left for good. Boost must forget it, or would throw an exception of its own there.
  std::construct_at(&contexts_->body);
  contexts_->allocator.deallocate(contexts_->stack);
}

void Fibre::Resume() {
  if (contexts_->body) Contexts::SwitchTo(contexts_->body, contexts_->body_stack);
}

void Fibre::Pause() {
  if (!contexts_->unwinding) Contexts::SwitchTo(contexts_->caller, contexts_->caller_stack);
  // A destructor that pauses during the unwinding must not throw a second time.
  if (contexts_->unwinding && std::uncaught_exceptions() == contexts_->callers_exceptions) {
    if (!CanUnwindTo(contexts_->outermost_frame)) contexts_->LeaveForGood();
    throw Unwind{};
  }
}

}  // namespace dejanet

#include "sim/fibre.h"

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

}  // namespace

struct Fibre::Contexts {
  static void SwitchTo(context::fiber& target, StackBounds& bounds) {
    void* fake_stack = nullptr;
    Leave(&fake_stack, bounds);
    target = std::move(target).resume();
    Arrive(fake_stack, bounds);
  }

  context::fiber body;
  context::fiber caller;
  StackBounds body_stack;
  StackBounds caller_stack;
  bool unwinding = false;
  int callers_exceptions = 0;  // In flight when the unwinding began.
};

Fibre::Fibre(std::function<void()> body) : contexts_(std::make_unique<Contexts>()) {
  context::protected_fixedsize_stack allocator(kStackSize);
  const context::stack_context stack = allocator.allocate();
  contexts_->body_stack = {static_cast<char*>(stack.sp) - stack.size, stack.size};
  contexts_->body = context::fiber(
      std::allocator_arg, context::preallocated(stack.sp, stack.size, stack), allocator,
      [&contexts = *contexts_, body = std::move(body)](context::fiber&& caller) {
        Arrive(nullptr, contexts.caller_stack);
        contexts.caller = std::move(caller);
        try {
          if (!contexts.unwinding) body();
        } catch (const Unwind&) {  // NOLINT(bugprone-empty-catch): reaching here was its purpose.
        }
        Leave(nullptr, contexts.caller_stack);
        return std::move(contexts.caller);
      });
}

Fibre::~Fibre() {
  contexts_->unwinding = true;
  contexts_->callers_exceptions = std::uncaught_exceptions();
  Resume();
}

void Fibre::Resume() {
  if (contexts_->body) Contexts::SwitchTo(contexts_->body, contexts_->body_stack);
}

void Fibre::Pause() {
  if (!contexts_->unwinding) Contexts::SwitchTo(contexts_->caller, contexts_->caller_stack);
  // A destructor that pauses during the unwinding must not throw a second time.
  if (contexts_->unwinding && std::uncaught_exceptions() == contexts_->callers_exceptions) {
    throw Unwind{};
  }
}

}  // namespace dejanet

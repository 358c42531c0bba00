// A void() function that needs no heap: a lambda that captures up to three pointers or numbers.

#ifndef DEJANET_CORE_BASE_CALLBACK_H_
#define DEJANET_CORE_BASE_CALLBACK_H_

#include <new>
#include <type_traits>

namespace dejanet {

class Callback {
 public:
  Callback() = default;

  template <class Function>
    requires std::is_invocable_v<const Function&> && (!std::is_same_v<Function, Callback>)
  Callback(Function function)  // NOLINT(*-explicit-*)
      : call_([](const void* stored) { (*static_cast<const Function*>(stored))(); }) {
    static_assert(sizeof(Function) <= sizeof(storage_) && std::is_trivially_copyable_v<Function>,
                  "capture at most three pointers or numbers; put larger state in an object");
    new (storage_) Function(function);
  }

  explicit operator bool() const { return call_ != nullptr; }
  void operator()() const { call_(storage_); }

 private:
  alignas(8) char storage_[3 * sizeof(void*)] = {};
  void (*call_)(const void*) = nullptr;
};

}  // namespace dejanet

#endif  // DEJANET_CORE_BASE_CALLBACK_H_

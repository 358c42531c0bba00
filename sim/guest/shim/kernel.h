// The real kernel, which only the shim may call, and the shape of a call that the guest makes.

#ifndef DEJANET_SIM_GUEST_SHIM_KERNEL_H_
#define DEJANET_SIM_GUEST_SHIM_KERNEL_H_

#include <sys/syscall.h>

#include <array>
#include <cstdint>
#include <type_traits>

namespace dejanet::shim {

// What a system call takes and gives. A failure is minus an errno.
using Word = int64_t;

template <class T>
Word ToWord(T value) {
  if constexpr (std::is_pointer_v<T> || std::is_null_pointer_v<T>) {
    return reinterpret_cast<Word>(value);
  } else {
    return static_cast<Word>(value);
  }
}

// Becomes whatever parameter it is passed to.
struct Argument {
  template <class T>
  operator T() const {  // NOLINT(*-explicit-*)
    if constexpr (std::is_pointer_v<T>) {
      return reinterpret_cast<T>(word);
    } else {
      return static_cast<T>(word);
    }
  }

  Word word = 0;
};

struct Call {
  template <class... Arguments>
  explicit Call(Word call_number, Arguments... values)
      : number(call_number), arguments{Argument{ToWord(values)}...} {}

  Word number;
  std::array<Argument, 6> arguments;
};

// The filter lets a call through if it returns to dejanet_after_system_call.
extern "C" Word dejanet_system_call(Word number, Word a, Word b, Word c, Word d, Word e, Word f);
extern "C" void dejanet_after_system_call();

inline Word Kernel(const Call& call) {
  const auto& [a, b, c, d, e, f] = call.arguments;
  return dejanet_system_call(call.number, a, b, c, d, e, f);
}

template <class... Arguments>
Word Kernel(Word number, Arguments... arguments) {
  return Kernel(Call(number, arguments...));
}

// A global that is never destroyed, since a program makes calls until its very end.
template <class T>
union Immortal {
  constexpr Immortal() : value() {}
  ~Immortal() {}

  T* operator->() { return &value; }
  T& operator*() { return value; }

  T value;
};

}  // namespace dejanet::shim

#endif  // DEJANET_SIM_GUEST_SHIM_KERNEL_H_

// The shape of a system call, and the way to make one.

#ifndef DEJANET_SIM_GUEST_SHIM_CALL_H_
#define DEJANET_SIM_GUEST_SHIM_CALL_H_

#include <sys/syscall.h>

#include <array>
#include <cstdint>
#include <optional>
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

// The filter lets it reach the host's kernel if it is the shim that makes it.
inline Word Real(const Call& call) {
  const auto& [a, b, c, d, e, f] = call.arguments;
  register Word fourth asm("r10") = d.word;
  register Word fifth asm("r8") = e.word;
  register Word sixth asm("r9") = f.word;
  Word result = call.number;
  asm volatile("syscall"
               : "+a"(result)
               : "D"(a.word), "S"(b.word), "d"(c.word), "r"(fourth), "r"(fifth), "r"(sixth)
               : "rcx", "r11", "memory");
  return result;
}

template <class... Arguments>
Word Real(Word number, Arguments... arguments) {
  return Real(Call(number, arguments...));
}

// Each family of calls gives nothing for one that is not its own.
using Answer = std::optional<Word>;

// A global that is made at its first use, since the shim runs no constructors or destructors.
template <class T>
class Immortal {
 public:
  T* operator->() { return value_ != nullptr ? value_ : value_ = new T; }
  T& operator*() { return *operator->(); }

 private:
  T* value_ = nullptr;
};

}  // namespace dejanet::shim

#endif  // DEJANET_SIM_GUEST_SHIM_CALL_H_

// DEJANET_CHECK(condition) stops the program when an invariant is broken, in every build mode.

#ifndef DEJANET_CORE_BASE_CHECK_H_
#define DEJANET_CORE_BASE_CHECK_H_

namespace dejanet {

// Supplied by the platform: hosted.cc on an operating system, the runtime on an MCU.
[[noreturn]] void CheckFailed(const char* file, int line, const char* condition);

}  // namespace dejanet

#define DEJANET_CHECK(condition)                     \
  (__builtin_expect(static_cast<bool>(condition), 1) \
       ? void()                                      \
       : ::dejanet::CheckFailed(__FILE__, __LINE__, #condition))

#endif  // DEJANET_CORE_BASE_CHECK_H_

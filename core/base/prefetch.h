// Asks for memory before it is needed, which changes nothing but speed.

#ifndef DEJANET_CORE_BASE_PREFETCH_H_
#define DEJANET_CORE_BASE_PREFETCH_H_

#include <cstddef>

namespace dejanet {

// `start` may be null, or stale.
inline void PrefetchBytes(const void* start, size_t size) {
  constexpr size_t kCacheLine = 64;
  if (start == nullptr || size == 0) return;
  const auto* bytes = static_cast<const char*>(start);
  // Left as a loop: unrolled, it was measured to bring in fewer of the lines.
  for (size_t i = 0; i < size; i += kCacheLine) __builtin_prefetch(bytes + i);
  if (size > 1) __builtin_prefetch(bytes + size - 1);
  asm volatile("");  // Or g++ takes its callers to do nothing, and drops them.
}

inline void PrefetchBetween(const void* start, const void* end) {
  PrefetchBytes(start, static_cast<const char*>(end) - static_cast<const char*>(start));
}

template <class T>
void PrefetchObject(const T& object) {
  PrefetchBytes(&object, sizeof(T));
}

}  // namespace dejanet

#endif  // DEJANET_CORE_BASE_PREFETCH_H_

// A large fleet outgrows the processor's cache, and each pointer followed then costs as much as a
// whole event. So whatever works through a queue asks ahead for the memory of those next in line.
//
// An object takes part with `void Prefetch(int hops) const`. It is called with 0, 1, 2 and so on,
// some time apart. Each call reads only what the calls before it asked for, and asks for what lies
// one pointer further on. None of it changes anything but speed.

#ifndef DEJANET_SIM_PREFETCH_H_
#define DEJANET_SIM_PREFETCH_H_

#include <cstddef>
#include <cstdint>

#include "dejanet/core/base/prefetch.h"

namespace dejanet {

// With fewer nodes than this, the cache holds them all.
inline constexpr size_t kCrowd = 512;

// Whoever keeps state of its own for each end of a stream, as a judge does.
class StreamPrefetcher {
 public:
  virtual void Prefetch(uint32_t node, uint32_t stream, bool initiator, int hops) const = 0;

 protected:
  ~StreamPrefetcher() = default;
};

}  // namespace dejanet

#endif  // DEJANET_SIM_PREFETCH_H_

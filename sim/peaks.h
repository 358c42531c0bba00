// The most memory that each emulated program has used, for the summary of a sweep.

#ifndef DEJANET_SIM_PEAKS_H_
#define DEJANET_SIM_PEAKS_H_

#include <algorithm>
#include <cstdint>
#include <map>
#include <string>

namespace dejanet {

// In bytes. Zero means that it is not known.
struct MemoryPeak {
  void Raise(const MemoryPeak& other) {
    flash = std::max(flash, other.flash);
    stack = std::max(stack, other.stack);
    heap = std::max(heap, other.heap);
  }

  uint32_t flash = 0;
  uint32_t stack = 0;
  uint32_t heap = 0;
};

// By the name of the image.
using Peaks = std::map<std::string, MemoryPeak>;

}  // namespace dejanet

#endif  // DEJANET_SIM_PEAKS_H_

// Semihosting, as far as a C library needs it to start, print and exit. Firmware never reaches the
// host's files or clock.

#ifndef DEJANET_HW_MODELS_CPU_SEMIHOSTING_H_
#define DEJANET_HW_MODELS_CPU_SEMIHOSTING_H_

#include <cstdint>
#include <initializer_list>

#include "dejanet/hw_models/cpu/bus.h"

namespace dejanet::hw {

class Semihosting {
 public:
  // Either range may be empty, if it is not known.
  Semihosting(Bus& bus, Range stack, Range heap) : bus_(&bus), stack_(stack), heap_(heap) {}

  // Returns the call's result, which is -1 for any other service.
  uint32_t Call(uint32_t operation, uint32_t argument);

 private:
  uint32_t Word(uint32_t block, int index) const;
  bool Put(uint32_t address, std::initializer_list<uint32_t> words) const;
  uint32_t Print(uint32_t address, uint32_t size, bool ends_at_zero) const;
  uint32_t Open(uint32_t block);
  uint32_t UseFile(uint32_t operation, uint32_t block);

  Bus* bus_;
  Range stack_;
  Range heap_;
  uint32_t position_ = 0;  // In the file of features.
};

}  // namespace dejanet::hw

#endif  // DEJANET_HW_MODELS_CPU_SEMIHOSTING_H_

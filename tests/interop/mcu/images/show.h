// How the images print a result.

#ifndef DEJANET_TESTS_INTEROP_MCU_IMAGES_SHOW_H_
#define DEJANET_TESTS_INTEROP_MCU_IMAGES_SHOW_H_

#include "dejanet/hw_models/firmware/runtime/runtime.h"

inline void Show(const char* name, uint32_t value) {
  Print(name);
  Print(" ");
  PrintHex(value);
  Print("\n");
}

#endif  // DEJANET_TESTS_INTEROP_MCU_IMAGES_SHOW_H_

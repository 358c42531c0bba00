// Tells a guided search which edges of a guest's code each run takes. It is for the guest's own
// build, in C or C++, with gcc or clang:
//
//   CFLAGS="-fsanitize-coverage=trace-pc -include PATH/dejanet/sim/guest/edges.h"
//
// Each program or shared library needs it in one source at least. They still run outside dejanet.

#ifndef DEJANET_SIM_GUEST_EDGES_H_
#define DEJANET_SIM_GUEST_EDGES_H_
#ifndef __ASSEMBLER__

#include "edge_map.h"  // Beside this file, so that the guest's build needs no include path.

// The guest's warnings are not for this file.
#if __INCLUDE_LEVEL__ > 0
#pragma GCC system_header
#endif

// NOLINTBEGIN: it is C, and the compiler and the linker choose these names.
#ifdef __cplusplus
extern "C" {
#endif

// Where this program or library begins. Offsets from there do not depend on where it was loaded.
extern const char __ehdr_start[] __attribute__((visibility("hidden")));

#ifdef __clang__
__attribute__((no_sanitize("coverage")))
#else
__attribute__((no_sanitize_coverage))
#endif
__attribute__((weak, used, visibility("hidden"))) void
__sanitizer_cov_trace_pc(void) {
  static long address;  // Of the map, or minus an errno outside dejanet.
  static unsigned long previous;
  struct dejanet_edge_map* map;
  unsigned long block;
  // Not by the C library, which may not be ready, and whose errno must stay.
  if (address == 0) {
    __asm__ volatile("syscall" : "=a"(address) : "a"((long)DEJANET_FIND_EDGE_MAP) : "rcx", "r11");
  }
  map = (struct dejanet_edge_map*)address;
  if (address < 0 || !map->wanted) return;
  block = (unsigned long)__builtin_return_address(0) - (unsigned long)__ehdr_start;
  block = block * 0x9e3779b97f4a7c15 >> (64 - DEJANET_EDGE_BITS);
  map->taken[block ^ previous] = map->used = 1;
  previous = block >> 1;  // So that the two ways between two blocks differ.
}

#ifdef __cplusplus
}
#endif
// NOLINTEND

#endif  // __ASSEMBLER__
#endif  // DEJANET_SIM_GUEST_EDGES_H_

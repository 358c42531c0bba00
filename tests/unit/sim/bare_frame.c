// Compiled without unwind tables, as firmware often is, so no exception can pass through it.

#include "dejanet/sim/c/dejanet.h"

void count_seconds(int* count) {
  char on_stack[64] = "counting";
  dejanet_note(on_stack);
  (void)dejanet_malloc(100);
  for (;; ++*count) dejanet_sleep(1000);
}

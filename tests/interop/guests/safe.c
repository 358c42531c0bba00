// A program whose bug lies behind a chain of conditions, none of which shows on the outside: it
// aborts once the first six digits that it reads are right.

#include <stdio.h>
#include <stdlib.h>

static int NextDigit(void) {
  char line[16];
  if (fgets(line, sizeof(line), stdin) == NULL) exit(0);
  return line[0] - '0';
}

static void Open(void) {
  if (NextDigit() != 3) return;
  if (NextDigit() != 1) return;
  if (NextDigit() != 4) return;
  if (NextDigit() != 7) return;
  if (NextDigit() != 5) return;
  if (NextDigit() != 2) return;
  abort();
}

int main(void) {
  Open();
  for (;;) NextDigit();
}

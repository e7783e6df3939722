// Criterion maps the memory it shares with each test process at an address drawn from rand_r, and
// most such addresses lie outside the ranges that ThreadSanitizer leaves to the program. This
// replacement yields only values that land inside them on x86-64, so tests must not use rand_r.
#include <stdlib.h>

enum { FIRST_USABLE_DRAW = 0x350000, USABLE_DRAWS = 0x1000 };

int rand_r(unsigned *seed) { return FIRST_USABLE_DRAW + (int)((*seed)++ % USABLE_DRAWS); }

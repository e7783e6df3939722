#include <filch/frame.h>
#include <filch/version.h>

const char *filch_version(void) { return FILCH_VERSION; }

const char FILCH_FRAME_LAYOUT_ = 0;
/* NOLINTNEXTLINE(misc-redundant-expression) */
_Static_assert(FILCH_FRAME_LAYOUT_NUMBER_ == 1 && FILCH_FRAME_BYTES == 80,
               "programs built with 0.1.0 name no layout, so another one needs a new soname");

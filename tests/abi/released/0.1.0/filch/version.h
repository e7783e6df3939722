/* The version of filch. The packages and their metadata take it from here. */
#ifndef FILCH_VERSION_H
#define FILCH_VERSION_H

#include <filch/base.h>

#define FILCH_VERSION_MAJOR 0
#define FILCH_VERSION_MINOR 1
#define FILCH_VERSION_PATCH 0

/** The headers' version for `#if`: 1.2.3 is 10203. */
#define FILCH_VERSION_NUMBER \
  (FILCH_VERSION_MAJOR * 10000 + FILCH_VERSION_MINOR * 100 + FILCH_VERSION_PATCH)

/** The headers' version as a string literal, such as "1.2.3". */
#define FILCH_VERSION FILCH_DOTTED_(FILCH_VERSION_MAJOR, FILCH_VERSION_MINOR, FILCH_VERSION_PATCH)
#define FILCH_DOTTED_(major, minor, patch) FILCH_DOTTED_EXPANDED_(major, minor, patch)
#define FILCH_DOTTED_EXPANDED_(major, minor, patch) #major "." #minor "." #patch

/** The `FILCH_VERSION` of the library that the program runs with. Any thread; a static text. */
FILCH_API const char *filch_version(void);

#endif

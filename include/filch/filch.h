/* filch, a work-stealing runtime. This is the one header that programs include. */
#ifndef FILCH_FILCH_H
#define FILCH_FILCH_H

#include <filch/base.h>
#include <filch/pool.h>
#include <filch/task.h>

#endif

/* filch, a work-stealing runtime. This is the one header that programs include. */
#ifndef FILCH_FILCH_H
#define FILCH_FILCH_H

#include <filch/base.h>
#include <filch/executor.h>
#include <filch/future.h>
#include <filch/pool.h>
#include <filch/schedule.h>
#include <filch/stage.h>
#include <filch/task.h>

#endif

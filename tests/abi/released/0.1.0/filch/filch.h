/* filch, a work-stealing runtime. This is the one header that programs include. */
#ifndef FILCH_FILCH_H
#define FILCH_FILCH_H

#include <filch/base.h>
#include <filch/blocking.h>
#include <filch/executor.h>
#include <filch/future.h>
#include <filch/group.h>
#include <filch/loop.h>
#include <filch/metrics.h>
#include <filch/monitor.h>
#include <filch/pool.h>
#include <filch/process.h>
#include <filch/schedule.h>
#include <filch/settings.h>
#include <filch/sort.h>
#include <filch/stage.h>
#include <filch/task.h>
#include <filch/version.h>

#endif

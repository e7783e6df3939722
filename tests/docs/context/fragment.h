/* The headers that every fragment in the manual may count on. */
#include <err.h>
#include <errno.h>
#include <filch/filch.h>
#include <inttypes.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

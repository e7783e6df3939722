/* A child process that is spoken to in lines, and stopped between its turns. */
#ifndef BENCH_PROCESS_H
#define BENCH_PROCESS_H

#include <jansson.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/types.h>

typedef struct {
  pid_t pid;
  FILE *replies; /* a socket that is the child's stdin and stdout; NULL once it has ended */
  bool timed_out;
} process;

process process_start(char *const argv[]);

/* Lets the child run, and asks it for that many runs. */
void process_request(process *child, int runs);

/* The next line as a JSON object. NULL if it is none, or the child ended or timed out. */
json_t *process_read(process *child, double timeout_seconds);

/* Returns when none of the child's threads can run. */
void process_pause(process *child);

/* Kills the child, unless that has been done. */
void process_end(process *child);

#endif

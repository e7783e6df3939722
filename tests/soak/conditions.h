// What the process has to put up with while it plays.
#ifndef FILCH_TESTS_SOAK_CONDITIONS_H
#define FILCH_TESTS_SOAK_CONDITIONS_H

enum condition { UNHINDERED, ON_ONE_CPU, BESIDE_A_HOG, CONDITIONS };

extern const char *const condition_names[CONDITIONS];

// On the main thread.
void condition_begin(enum condition condition);
void condition_end(enum condition condition);

#endif

// Control over the library's RACE_POINTs, for tests whose names end in _race_test.c.
#ifndef FILCH_TESTS_SUPPORT_RACE_H
#define FILCH_TESTS_SUPPORT_RACE_H

// Holds the next `count` threads that reach the named point, but never the calling thread.
struct race_gate *race_hold(const char *point, int count);
// Returns once that many are being held.
void race_await_held(struct race_gate *gate);
// Lets them go, and holds no more.
void race_release(struct race_gate *gate);

// From now on, a thread dawdles at about one in `rarity` of the points that it passes.
void race_delay_randomly(unsigned rarity);

// How often the named point has been passed since the first call with that name.
unsigned long race_passes(const char *point);

#endif

// Prints the version in each of the ways that a program can get it.
#include <filch/filch.h>
#include <stdio.h>

#if FILCH_VERSION_NUMBER < 100
#error "the number must work in the preprocessor"
#endif

int main(void) {
  printf(FILCH_VERSION " %s %d.%d.%d\n", filch_version(), FILCH_VERSION_NUMBER / 10000,
         FILCH_VERSION_NUMBER / 100 % 100, FILCH_VERSION_NUMBER % 100);
  return 0;
}

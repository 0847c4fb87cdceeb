/* Planted work and delays, for the programs that test samples and spans. */
#include <stdio.h>
#include <string.h>
#include <time.h>

static inline double seconds_on(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec + now.tv_nsec * 1e-9;
}

/* Uses this much CPU time on the line where it stands, however busy the machine is. */
#define BURN(ms)                                                                       \
    for (double end = seconds_on(CLOCK_THREAD_CPUTIME_ID) + (ms) * 1e-3;               \
         seconds_on(CLOCK_THREAD_CPUTIME_ID) < end;)                                   \
        for (volatile int step = 0; step < 100000; step = step + 1) {}

/* Sleeps, and gives the seconds that it really took. */
static inline double rest(int ms) {
    double start = seconds_on(CLOCK_MONOTONIC);
    struct timespec length = {ms / 1000, ms % 1000 * 1000000L};
    nanosleep(&length, NULL);
    return seconds_on(CLOCK_MONOTONIC) - start;
}

#define CASE(name) if (strcmp(argv[1], name) == 0)

/* A library with a parallel region, which also runs while the loader holds its lock. */
#include <omp.h>

static int sum;

__attribute__((constructor, noinline)) static void add_team(void) {
#pragma omp parallel num_threads(3) reduction(+ : sum)
    {
#pragma omp barrier
        sum += omp_get_thread_num() + 1;
    }
}

int total(void) {
    add_team();
    return sum;
}

/* Threads with planted imbalance and serial time. With -DHYBRID it uses MPI too. */
#include <omp.h>
#ifdef HYBRID
#include <mpi.h>
#endif

#include "planted.h"

__attribute__((noinline)) static void prepare(void) { BURN(300) }

int main(int argc, char **argv) {
    double work[2] = {0, 0}, serial = 0;
#ifdef HYBRID
    int level;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &level);
#endif
    /* The slow thread changes from step to step, so the threads' totals are even. */
    CASE("imbalance") for (int step = 0; step < 6; step++) {
#pragma omp parallel num_threads(2)
        {
            int is_slow = omp_get_thread_num() == step % 2;
            work[is_slow] += rest(is_slow ? 90 : 30);
#pragma omp barrier
        }
        serial += rest(5);
    }
    CASE("serial") {
        double start = seconds_on(CLOCK_MONOTONIC);
        prepare();
        serial = seconds_on(CLOCK_MONOTONIC) - start;
#pragma omp parallel for num_threads(2) schedule(dynamic)
        for (int i = 0; i < 10; i++) rest(20);
    }
    /* All work is done in tasks, by threads that wait in a barrier. */
    CASE("tasks") {
#pragma omp parallel num_threads(2)
#pragma omp single
        for (int i = 0; i < 40; i++) {
#pragma omp task
            rest(20);
        }
    }
    CASE("scaling") {
#pragma omp parallel for
        for (int i = 0; i < 4; i++) rest(150);
    }
    printf("light %f\nheavy %f\nserial %f\n", work[0], work[1], serial);
#ifdef HYBRID
    MPI_Finalize();
#endif
    return argc < 2;
}

/* Integrates a function step by step on two ranks, with one flaw or with that flaw fixed.
 *
 *   quadrature serial|barrier|receiver [fixed]
 */
#include <math.h>
#include <mpi.h>
#include <stdio.h>
#include <string.h>

#define WORLD MPI_COMM_WORLD

enum { STEPS = 20, POINTS = 2000000, FIELD = 1 << 15 };

static int rank, size;
static double field[FIELD];

static double integrate(int from, int to) {
    double sum = 0;
    for (int i = from; i < to; i++) sum += sin(i * 1e-6) * exp(-i * 1e-7);
    return sum;
}

/* Rank 0 works out a constant that all need; fixed, each works out a part of it. */
static double serial_step(int fixed) {
    double part = 0, constant;
    if (fixed) part = integrate(POINTS / size * rank, POINTS / size * (rank + 1));
    else if (rank == 0) part = integrate(0, POINTS);
    MPI_Allreduce(&part, &constant, 1, MPI_DOUBLE, MPI_SUM, WORLD);
    part = integrate(0, POINTS) / constant;
    MPI_Allreduce(MPI_IN_PLACE, &part, 1, MPI_DOUBLE, MPI_SUM, WORLD);
    return part;
}

/* The long steps alternate between the ranks, and a barrier keeps them from evening out. */
static double barrier_step(int step, int fixed) {
    double part = integrate(0, step % size == rank ? 2 * POINTS : POINTS);
    if (!fixed) MPI_Barrier(WORLD);
    return part;
}

/* Rank 1 asks for the field only after its own work; fixed, before. */
static double receiver_step(int fixed) {
    if (rank == 0) MPI_Send(field, FIELD, MPI_DOUBLE, 1, 0, WORLD);
    if (rank == 1 && fixed) MPI_Recv(field, FIELD, MPI_DOUBLE, 0, 0, WORLD, MPI_STATUS_IGNORE);
    double part = integrate(0, POINTS);
    if (rank == 1 && !fixed) MPI_Recv(field, FIELD, MPI_DOUBLE, 0, 0, WORLD, MPI_STATUS_IGNORE);
    MPI_Allreduce(MPI_IN_PLACE, &part, 1, MPI_DOUBLE, MPI_SUM, WORLD);
    return part;
}

int main(int argc, char **argv) {
    const char *flaw = argc > 1 ? argv[1] : "serial";
    int fixed = argc > 2;
    double total = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &size);
    for (int step = 0; step < STEPS; step++) {
        if (!strcmp(flaw, "barrier")) total += barrier_step(step, fixed);
        else if (!strcmp(flaw, "receiver")) total += receiver_step(fixed);
        else total += serial_step(fixed);
    }
    MPI_Allreduce(MPI_IN_PLACE, &total, 1, MPI_DOUBLE, MPI_SUM, WORLD);
    if (rank == 0) printf("%.9g\n", total);
    return MPI_Finalize();
}

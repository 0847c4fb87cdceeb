/* Planted waits between hosts. Two or more ranks, of which the first and the last are on different hosts. */
#include "ledger.h"

/* The test hosts share their time of day, which gives the true wait however slow the machine is. */
static void late_sender(void) {
    int value = 0, last = size - 1;
    MPI_Barrier(WORLD);
    if (rank == 0) work(0.05);
    double entry = calendar();
    if (rank == 0) MPI_Send(&value, 1, MPI_INT, last, 0, WORLD);
    if (rank == last) MPI_Recv(&value, 1, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE);
    SAY("entered %d %.6f\n", rank, entry);
    if (rank == 0) sent(WORLD, last, 1, 4);
}

static void ping_pong(void) {
    int value = 0, other = size - 1 - rank;
    for (int i = 0; i < 100; i++) {
        if (rank < other) MPI_Send(&value, 1, MPI_INT, other, 0, WORLD);
        MPI_Recv(&value, 1, MPI_INT, other, 0, WORLD, MPI_STATUS_IGNORE);
        if (rank > other) MPI_Send(&value, 1, MPI_INT, other, 0, WORLD);
    }
    sent(WORLD, other, 100, 4);
}

int main(int argc, char **argv) {
    static const Case cases[] = {CASE(late_sender), CASE(ping_pong)};
    run_case(argc, argv, cases, sizeof cases / sizeof *cases);
    /* MPICH over UCX's tcp often hangs in Finalize without this, traced or not. */
    MPI_Barrier(WORLD);
    work(0.2);
    return MPI_Finalize();
}

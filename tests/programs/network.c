/* Traffic for the tests of transports, implied traffic and links. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <unistd.h>

#include "ledger.h"

enum { LONG = 1 << 20 };
static char given[8 * LONG], taken[8 * LONG];

/* Rank 0 sends rank 1 a short and a long message, and gets a short one back. */
static void short_and_long(void) {
    if (rank == 0) {
        MPI_Send(given, 8, MPI_BYTE, 1, 0, WORLD);
        MPI_Send(given, LONG, MPI_BYTE, 1, 0, WORLD);
        MPI_Recv(taken, 8, MPI_BYTE, 1, 0, WORLD, MPI_STATUS_IGNORE);
    } else if (rank == 1) {
        MPI_Recv(taken, 8, MPI_BYTE, 0, 0, WORLD, MPI_STATUS_IGNORE);
        MPI_Recv(taken, LONG, MPI_BYTE, 0, 0, WORLD, MPI_STATUS_IGNORE);
        MPI_Send(given, 8, MPI_BYTE, 0, 0, WORLD);
    }
}

static void sizes(void) {
    for (int bytes = 1; bytes <= LONG; bytes *= 32)
        for (int trip = 0; trip < 20; trip++) {
            if (rank == 0) MPI_Send(given, bytes, MPI_BYTE, 1, 0, WORLD);
            MPI_Recv(taken, bytes, MPI_BYTE, 1 - rank, 0, WORLD, MPI_STATUS_IGNORE);
            if (rank == 1) MPI_Send(given, bytes, MPI_BYTE, 0, 0, WORLD);
        }
}

/* Rank r has 10 r + t ints for rank t, blocking and not; then rank 1 deals out t + 1 doubles. */
static void unequal_blocks(void) {
    int counts[MAX_RANKS], expected[MAX_RANKS], starts[MAX_RANKS];
    MPI_Request request;
    for (int peer = 0; peer < size; peer++)
        counts[peer] = 10 * rank + peer, expected[peer] = 10 * peer + rank, starts[peer] = 1000 * peer;
    MPI_Alltoallv(given, counts, starts, MPI_INT, taken, expected, starts, MPI_INT, WORLD);
    MPI_Ialltoallv(given, counts, starts, MPI_INT, taken, expected, starts, MPI_INT, WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    for (int peer = 0; peer < size; peer++) counts[peer] = peer + 1;
    MPI_Scatterv(given, counts, starts, MPI_DOUBLE, taken, rank + 1, MPI_DOUBLE, 1, WORLD);
}

static void alltoall(void) {
    int block = atoi(getenv("BLOCK"));
    REQUIRE(block <= LONG && size <= 8);
    for (int round = 0; round < 3; round++) {
        MPI_Barrier(WORLD);
        MPI_Alltoall(given, block, MPI_BYTE, taken, block, MPI_BYTE, WORLD);
    }
}

#if OMPI_MAJOR_VERSION >= 5
/* Its library needs UCX, and the linker then refuses a weak reference. */
static void (*ucp_worker_create)(void);
#else
extern void ucp_worker_create(void) __attribute__((weak));
#endif

static void probe_for_ucx(void) {
    int by_name = dlsym(RTLD_DEFAULT, "ucp_init_version") || dlsym(RTLD_DEFAULT, "ucp_tag_send_nbx");
    SAY("ucx by name %d, weakly %d\n", by_name, ucp_worker_create != NULL);
}

static const Case cases[] = {
    CASE(short_and_long), CASE(sizes), CASE(unequal_blocks), CASE(alltoall), CASE(probe_for_ucx),
};

int main(int argc, char **argv) {
    if (argc > 1 && !strcmp(argv[1], "probe_for_ucx")) probe_for_ucx();
    run_case(argc, argv, cases, sizeof cases / sizeof *cases);
    /* MPICH over UCX's tcp often hangs in MPI_Finalize. Coming to it idle helps, and the alarm does the rest. */
    if (argc > 2) {
        MPI_Barrier(WORLD);
        if (rank == 0) SAY("done\n");
        work(0.2);
        alarm(2);
    }
    MPI_Finalize();
}

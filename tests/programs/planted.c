/* One planted performance problem for each case, on four ranks. The line that its finding must name
 * carries the case's name in a comment. Work is sleep, so that the ranks need no cores of their own. */
#include <mpi.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#define WORLD MPI_COMM_WORLD

static int rank, size, value, sum;
static char buffer[8 << 20];

static void work(int milliseconds) {
    struct timespec left = {milliseconds / 1000, milliseconds % 1000 * 1000000L};
    while (nanosleep(&left, &left)) {}
}

static void healthy(void) {
    work(1000);
    MPI_Allreduce(&value, &sum, 1, MPI_INT, MPI_SUM, WORLD);
}

static void imbalance(void) {
    for (int step = 0; step < 4; step++) {
        work(rank == 2 ? 150 : 50);
        MPI_Allreduce(&value, &sum, 1, MPI_INT, MPI_SUM, WORLD); /* imbalance */
    }
}

static void moving(void) {
    for (int step = 0; step < 4; step++) {
        work(rank == step ? 150 : 50);
        MPI_Allreduce(&value, &sum, 1, MPI_INT, MPI_SUM, WORLD); /* moving */
    }
}

static void serial(void) {
    if (rank == 0) work(400);
    MPI_Bcast(&value, 1, MPI_INT, 0, WORLD); /* serial */
    work(200);
}

static void chain(void) {
    for (int sweep = 0; sweep < 2; sweep++) {
        if (rank > 0) MPI_Recv(&value, 1, MPI_INT, rank - 1, 0, WORLD, MPI_STATUS_IGNORE);
        work(50);
        if (rank < size - 1) MPI_Send(&value, 1, MPI_INT, rank + 1, 0, WORLD); /* chain */
        MPI_Allreduce(&value, &sum, 1, MPI_INT, MPI_SUM, WORLD);
    }
}

static void receiver(void) {
    if (rank % 2 == 0) MPI_Ssend(&value, 1, MPI_INT, rank + 1, 0, WORLD); /* receiver */
    work(300);
    if (rank % 2 == 1) MPI_Recv(&value, 1, MPI_INT, rank - 1, 0, WORLD, MPI_STATUS_IGNORE);
}

static void barrier(void) {
    for (int step = 0; step < 4; step++) {
        work(rank == step ? 150 : 50);
        MPI_Barrier(WORLD); /* barrier */
    }
}

static void master(void) {
    enum { TASKS_EACH = 5 };
    MPI_Status request;
    for (int task = 0; rank == 0 && task < TASKS_EACH * (size - 1); task++) {
        MPI_Recv(&value, 1, MPI_INT, MPI_ANY_SOURCE, 0, WORLD, &request);
        work(40);
        MPI_Send(&task, 1, MPI_INT, request.MPI_SOURCE, 0, WORLD); /* master */
    }
    for (int task = 0; rank > 0 && task < TASKS_EACH; task++) {
        MPI_Sendrecv(&rank, 1, MPI_INT, 0, 0, &value, 1, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE);
        work(10);
    }
}

/* The remaining cases keep a core busy, and run on two ranks. */

static void tiny(void) {
    for (int step = 0; step < 300000; step++)
        MPI_Sendrecv_replace(buffer, 8, MPI_CHAR, 1 - rank, 0, 1 - rank, 0, WORLD, MPI_STATUS_IGNORE); /* tiny */
}

static void transfer(void) {
    for (int step = 0; step < 100; step++)
        MPI_Sendrecv_replace(buffer, sizeof buffer, MPI_CHAR, 1 - rank, 0, 1 - rank, 0, WORLD, MPI_STATUS_IGNORE); /* transfer */
}

static void io(void) {
    MPI_File file;
    MPI_File_open(WORLD, "planted.out", MPI_MODE_CREATE | MPI_MODE_WRONLY | MPI_MODE_DELETE_ON_CLOSE, MPI_INFO_NULL, &file);
    for (int piece = 0; piece < 100000; piece++)
        MPI_File_write_at(file, 8 * (piece * size + rank), buffer, 8, MPI_CHAR, MPI_STATUS_IGNORE); /* io */
    MPI_File_close(&file);
}

/* To be started with both ranks on one core. */
static void cores(void) {
    clock_t end = clock() + CLOCKS_PER_SEC / 2;
    while (clock() < end) {}
    MPI_Allreduce(&value, &sum, 1, MPI_INT, MPI_SUM, WORLD); /* cores */
}

int main(int argc, char **argv) {
#define CASE(name) {#name, name}
    static const struct { const char *name; void (*run)(void); } cases[] = {
        CASE(healthy), CASE(imbalance), CASE(moving), CASE(serial), CASE(chain), CASE(receiver),
        CASE(barrier), CASE(master), CASE(tiny), CASE(transfer), CASE(io), CASE(cores)};
    for (size_t i = 0; argc == 2 && i < sizeof cases / sizeof *cases; i++) {
        if (strcmp(argv[1], cases[i].name)) continue;
        MPI_Init(&argc, &argv);
        MPI_Comm_rank(WORLD, &rank);
        MPI_Comm_size(WORLD, &size);
        cases[i].run();
        return MPI_Finalize();
    }
    fprintf(stderr, "usage: planted CASE\n");
    return 2;
}

/* Programs that have a great many of one thing, on two ranks.
 * shapes sites|communicators|threads|requests|tags COUNT; prints rank 0's calls and loop seconds.
 * For sites, compile with -DSITES='"file"', a file with COUNT lines that each say SITE. */
#include <mpi.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define WORLD MPI_COMM_WORLD
#define SITE exchanged += MPI_Sendrecv(&out, 1, MPI_INT, other, 0, &in, 1, MPI_INT, other, 0, WORLD, MPI_STATUS_IGNORE);

enum { ROUNDS = 20, EXCHANGES_PER_THREAD = 200 };

static int rank, other, out, in, exchanged;
static pthread_barrier_t all_alive;

static long sites(long count) {
    for (int round = 0; round < ROUNDS; round++) {
#ifdef SITES
#include SITES
#endif
    }
    return ROUNDS * count;
}

static long communicators(long count) {
    for (long i = 0; i < count; i++) {
        MPI_Comm comm;
        if (i % 2) MPI_Comm_dup(WORLD, &comm);
        else MPI_Comm_split(WORLD, i % 4 ? rank : 0, -rank, &comm);
        MPI_Allreduce(&out, &in, 1, MPI_INT, MPI_SUM, comm);
        MPI_Comm_free(&comm);
    }
    return 3 * count;
}

/* Messages to its own rank, so that no thread spins while it waits for one that has no core. */
static void *exchange_with_self(void *tag) {
    int value;
    for (int i = 0; i < EXCHANGES_PER_THREAD; i++) {
        MPI_Request request;
        MPI_Irecv(&value, 1, MPI_INT, rank, (long)tag, WORLD, &request);
        MPI_Send(&out, 1, MPI_INT, rank, (long)tag, WORLD);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        if (i % 20 == 0) pthread_barrier_wait(&all_alive);
    }
    return NULL;
}

static long threads(long count) {
    pthread_t *all = malloc(count * sizeof *all);
    pthread_barrier_init(&all_alive, NULL, count);
    for (long i = 0; i < count; i++) pthread_create(&all[i], NULL, exchange_with_self, (void *)i);
    for (long i = 0; i < count; i++) pthread_join(all[i], NULL);
    free(all);
    return 3 * EXCHANGES_PER_THREAD * count;
}

/* Every other round posts wildcards and completes them one by one, last first. */
static long requests(long count) {
    MPI_Request *all = malloc(count * sizeof *all);
    int *values = malloc(count * sizeof *values);
    for (int round = 0; round < ROUNDS; round++) {
        for (long i = 0; i < count; i++)
            MPI_Irecv(&values[i], 1, MPI_INT, other, round % 2 ? MPI_ANY_TAG : i, WORLD, &all[i]);
        MPI_Barrier(WORLD);
        for (long i = 0; i < count; i++) MPI_Send(&out, 1, MPI_INT, other, i, WORLD);
        if (round % 2 == 0) MPI_Waitall(count, all, MPI_STATUSES_IGNORE);
        else for (long i = count; i-- > 0;) MPI_Wait(&all[i], MPI_STATUS_IGNORE);
    }
    free(all);
    free(values);
    return ROUNDS * 5 * count / 2;
}

static long tags(long count) {
    for (long tag = 0; tag < count; tag++)
        MPI_Sendrecv(&out, 1, MPI_INT, other, tag, &in, 1, MPI_INT, MPI_ANY_SOURCE, tag, WORLD, MPI_STATUS_IGNORE);
    return count;
}

int main(int argc, char **argv) {
    const struct { const char *name; long (*run)(long); } cases[] = {
        {"sites", sites}, {"communicators", communicators}, {"threads", threads}, {"requests", requests}, {"tags", tags},
    };
    int provided;
    MPI_Init_thread(&argc, &argv, strcmp(argv[1], "threads") ? MPI_THREAD_SINGLE : MPI_THREAD_MULTIPLE, &provided);
    MPI_Comm_rank(WORLD, &rank);
    other = 1 - rank;
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        if (strcmp(argv[1], cases[i].name)) continue;
        double start = MPI_Wtime();
        long calls = cases[i].run(atol(argv[2]));
        if (rank == 0) printf("%ld %.6f\n", calls, MPI_Wtime() - start);
    }
    return MPI_Finalize();
}

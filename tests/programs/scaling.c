/* A fifth of its work is serial. It sleeps, so it scales on any number of cores.
 *
 *   scaling SECONDS [WORD]...    prints its words and $SETTING
 *
 * On N ranks it aborts if a file `abort-N` exists, and hangs if `hang-N` does.
 */
#include <unistd.h>

#include "ledger.h"

static int told_to(const char *what) {
    char file[32];
    snprintf(file, sizeof file, "%s-%d", what, size);
    return access(file, F_OK) == 0;
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &size);
    double seconds = atof(argv[1]);
    for (int i = 2; i < argc && rank == 0; i++) SAY("word <%s>\n", argv[i]);
    if (getenv("SETTING")) SAY("setting <%s>\n", getenv("SETTING"));
    if (told_to("abort")) MPI_Abort(WORLD, 7);
    if (told_to("hang")) {
        fclose(fopen("hanging", "w"));
        work(600);
    }
    if (rank == 0) work(0.2 * seconds);
    MPI_Bcast(&seconds, 1, MPI_DOUBLE, 0, WORLD); /* ends the serial code */
    work(0.8 * seconds / size);
    MPI_Barrier(WORLD);
    return MPI_Finalize();
}

/* Programs under which recording must fail, and which must reach their right result all the same. */
#include "ledger.h"
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

/* Enough calls for a few megabytes of trace. */
static void long_run(void) {
    long total = 0;
    for (int i = 0; i < 500000; i++) {
        int sum;
        MPI_Allreduce(&i, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_SELF);
        total += sum;
    }
    MPI_Barrier(WORLD);
    SAY("result %ld\n", total);
}

/* Writing past the limit raises SIGXFSZ, which kills. */
static void file_size_limit(void) {
    struct rlimit limit = {300000, 300000};
    setrlimit(RLIMIT_FSIZE, &limit);
    long_run();
}

/* As a daemon might: the tracer's descriptors come to stand for a file of the program's. */
static void descriptors_taken(void) {
    int own = open("precious", O_CREAT | O_RDWR, 0600);
    struct stat status;
    for (int descriptor = 3; descriptor < 256; descriptor++) {
        char link[64], target[4096] = "";
        snprintf(link, sizeof link, "/proc/self/fd/%d", descriptor);
        if (readlink(link, target, sizeof target - 1) > 0 && strstr(target, "/trace/rank-")) dup2(own, descriptor);
    }
    long_run();
    REQUIRE(fstat(own, &status) == 0 && status.st_size == 0);
}

int main(int argc, char **argv) {
    static const Case cases[] = {CASE(long_run), CASE(file_size_limit), CASE(descriptors_taken)};
    run_case(argc, argv, cases, sizeof cases / sizeof *cases);
    return MPI_Finalize();
}

/* Unusual ways to begin and end the use of MPI. Two ranks, which exchange one message of four bytes. */
#include "ledger.h"
#include <fcntl.h>
#include <unistd.h>

static char *program;

static void greet(MPI_Comm comm) {
    MPI_Comm_rank(comm, &rank);
    int value = rank;
    MPI_Sendrecv_replace(&value, 1, MPI_INT, 1 - rank, 0, 1 - rank, 0, comm, MPI_STATUS_IGNORE);
    SAY("sent %d %d 1 4\n", rank, 1 - rank);
}

static void last_words(void) {
    greet(WORLD);
    MPI_Finalize();
}

static void exit_handler(void) {
    atexit(last_words);
    MPI_Init(NULL, NULL);
}

static void calls_outside(void) {
    int flag;
    for (int i = 0; i < 3; i++) MPI_Initialized(&flag);
    MPI_Init(NULL, NULL);
    last_words();
    MPI_Finalized(&flag);
    calls("MPI_Initialized", 3);
    calls("MPI_Finalized", 1);
}

static void exec_before(void) {
    int flag;
    MPI_Initialized(&flag);
    execl(program, program, "calls_outside", NULL);
}

static void exec_after(void) {
    MPI_Init(NULL, NULL);
    last_words();
    execlp("true", "true", NULL);
}

static void environment_cleared(void) {
    unsetenv("PTRACE_RUN_FOLDER");
    unsetenv("LD_PRELOAD");
    MPI_Init(NULL, NULL);
    last_words();
}

#if MPI_VERSION >= 4 || OMPI_MAJOR_VERSION >= 5
static void session(void) {
    MPI_Session session;
    MPI_Group group;
    MPI_Comm comm;
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
    MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
    MPI_Comm_create_from_group(group, "all", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
    greet(comm);
    MPI_Group_free(&group);
    MPI_Comm_free(&comm);
    MPI_Session_finalize(&session);
}
#endif

/* The children are a world of two as well, and each hears from the parent of its rank. */
static void spawn(void) {
    MPI_Comm other;
    char *arguments[] = {"spawn", NULL};
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_get_parent(&other);
    if (other == MPI_COMM_NULL) {
        MPI_Comm_spawn(program, arguments, 2, MPI_INFO_NULL, 0, WORLD, &other, MPI_ERRCODES_IGNORE);
        MPI_Send(&rank, 1, MPI_INT, rank, 0, other);
    } else {
        MPI_Recv(&left, 1, MPI_INT, MPI_ANY_SOURCE, 0, other, MPI_STATUS_IGNORE);
    }
    MPI_Comm_disconnect(&other);
    last_words();
}

int main(int argc, char **argv) {
    static const Case cases[] = {
        CASE(exit_handler), CASE(calls_outside), CASE(exec_before), CASE(exec_after), CASE(environment_cleared),
#if MPI_VERSION >= 4 || OMPI_MAJOR_VERSION >= 5
        CASE(session),
#endif
    };
    program = argv[0];
    if (argc > 1 && !strcmp(argv[1], "spawn")) spawn();
    else choose_case(argc, argv, cases, sizeof cases / sizeof *cases)->run();
    return 0;
}

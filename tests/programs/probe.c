/* A library that probes for functions by weak symbols, as mpi4py's wheels do. Open MPI 4 has only the first. */
#include <stdio.h>

extern int MPI_Irecv() __attribute__((weak)), MPI_Irecv_c() __attribute__((weak));
extern int MPI_Initialized(int *flag);

void probe(void) {
    int flag;
    MPI_Initialized(&flag);
    printf("%d %d\n", MPI_Irecv != NULL, MPI_Irecv_c != NULL);
}

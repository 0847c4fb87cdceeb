/* A threaded program without MPI, whose main thread leaves before the others. */
#include <pthread.h>

#include "planted.h"

static void *worker(void *unused) {
    BURN(200)
    return unused;
}

int main(void) {
    pthread_t thread;
    rest(200);
    for (int i = 0; i < 2; i++) pthread_create(&thread, NULL, worker, NULL);
    pthread_exit(NULL);
}

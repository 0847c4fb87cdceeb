/* Lawful or common habits that a tracer could break. Each case ends with status 0, traced or not. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <fenv.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../../include/ptrace_regions.h"
#include "planted.h"

enum { DESCRIPTORS = 64, FILLS_A_SLOT = 50000 };

static void regions(int count) {
    for (int i = 0; i < count; i++) {
        ptrace_region_begin("step");
        ptrace_region_end();
    }
}

static void *cancelled(void *progress) {
    pthread_cancel(pthread_self());
    regions(FILLS_A_SLOT);
    *(int *)progress = 1;
    pthread_testcancel();
    return NULL;
}

static void *resting(void *unused) {
    rest(200);
    return unused;
}

static void leave(int signal) { exit(signal != SIGIO); }

int main(int argc, char **argv) {
    pthread_t thread;
    int status = 0;
    /* A pending cancellation waits for one of the program's own cancellation points. */
    CASE("cancellation") {
        void *result;
        pthread_create(&thread, NULL, cancelled, &status);
        pthread_join(thread, &result);
        return !(status == 1 && result == PTHREAD_CANCELED);
    }
    /* The signal comes just as a file in the trace's folder is written, if there is one. */
    CASE("exit_in_a_handler") {
        char link[64], path[4096] = "";
        regions(1);
        signal(SIGIO, leave);
        for (int descriptor = 0; descriptor < DESCRIPTORS; descriptor++) {
            snprintf(link, sizeof link, "/proc/self/fd/%d", descriptor);
            ssize_t length = readlink(link, path, sizeof path - 1);
            path[length > 0 ? length : 0] = 0;
            if (!strstr(path, "/rank-0.trace")) continue;
            *strrchr(path, '/') = 0;
            fcntl(open(path, O_RDONLY), F_NOTIFY, DN_MODIFY);
            regions(10 * FILLS_A_SLOT);
            return 1;
        }
    }
    CASE("closed_output") {
        close(0), close(1);
        regions(1);
        return write(1, "text", 4) != -1 || open("/dev/null", O_RDONLY) != 0;
    }
    CASE("descriptors_of_a_child") {
        int own = open("/dev/null", O_RDONLY);
        regions(1);
        for (int descriptor = 3; descriptor < DESCRIPTORS; descriptor++) dup2(own, descriptor);
        if (fork() == 0) {
            for (int descriptor = 3; descriptor < DESCRIPTORS; descriptor++) status |= fcntl(descriptor, F_GETFD) < 0;
            _exit(status);
        }
        wait(&status);
    }
    CASE("last_thread_without_descriptors") {
        pthread_create(&thread, NULL, resting, NULL);
        for (int descriptor = 3; descriptor < DESCRIPTORS; descriptor++) close(descriptor);
        pthread_exit(NULL);
    }
    /* Recording stops at the limit, and nobody reads the message. */
    CASE("broken_error_pipe") {
        int ends[2];
        struct rlimit limit = {1, 1};
        regions(1);
        status = pipe(ends) || close(ends[0]) || dup2(ends[1], 2) < 0 || setrlimit(RLIMIT_FSIZE, &limit);
        regions(FILLS_A_SLOT);
    }
    CASE("floating_point_traps") {
        feenableexcept(FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW);
        regions(FILLS_A_SLOT);
        BURN(120)
    }
    return argc < 2 || status != 0;
}

/* Programs whose hot spots and use of resources are known. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <mpi.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "../../include/ptrace_regions.h"
#include "planted.h"

#define OWN __attribute__((noinline, noclone)) static

OWN void heavy(void) { BURN(30) }
static inline __attribute__((always_inline)) void light(void) { BURN(10) }
OWN void both(void) { heavy(); light(); }
OWN void shared(void) { BURN(60) }
OWN void extra(void) { BURN(50) }
OWN void *on_thread(void *unused) { BURN(300) return unused; }

extern void GOMP_parallel(void) __attribute__((weak));
extern void clFinish(void) __attribute__((weak));

/* What a container's default profile does. */
static void forbid_sampling(void) {
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_perf_event_open, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog filter = {sizeof rules / sizeof *rules, rules};
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) || prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter)) abort();
}

int main(int argc, char **argv) {
    CASE("runtimes") {
        const char *names[] = {"GOMP_parallel", "GOMP_barrier", "clEnqueueNDRangeKernel", "clFinish",
                               "_ZN3tbb6detail2r14waitERNS0_2d112wait_contextERNS2_18task_group_contextE"};
        int found = !!GOMP_parallel + !!clFinish;
        for (int i = 0; i < 5; i++) found += !!dlsym(RTLD_DEFAULT, names[i]);
        printf("found %d\n", found);
    }
    CASE("forbidden") forbid_sampling();
    CASE("regions") ptrace_region_begin("whole run");
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);

    CASE("split") for (int i = 0; i < 25; i++) both();
    CASE("forbidden") both();
    CASE("imbalance") for (int i = 0; i < 8; i++) {
        shared();
        if (rank == 1) extra(), extra();
        MPI_Barrier(MPI_COMM_WORLD);
    }
    CASE("thread") {
        pthread_t thread;
        pthread_create(&thread, NULL, on_thread, NULL);
        pthread_join(thread, NULL);
    }
    CASE("paused") {
        MPI_Pcontrol(0);
        extra(), extra();
        MPI_Pcontrol(1);
        shared();
    }
    CASE("resources") {
        size_t size = 64 << 20;
        char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        madvise(memory, size, MADV_NOHUGEPAGE);
        memset(memory, 1, size);
        int file = open("/dev/zero", O_RDWR);
        if (write(file, memory, 5000000) + read(file, memory, 3000000) != 8000000) abort();
        for (int i = 0; i < 100; i++) rest(1);
        BURN(200)
        printf("faults %ld\n", size / sysconf(_SC_PAGESIZE));
    }
    CASE("regions") {
        char name[16];
        double outer = 0, inner = 0;
        for (int i = 0; i < 4; i++) {
            ptrace_region_begin("step");
            outer += rest(20);
            snprintf(name, sizeof name, "part %d", i % 2);
            ptrace_region_begin(name);
            inner += rest(10);
            ptrace_region_end();
            ptrace_region_end();
        }
        printf("outer %f\ninner %f\n", outer, inner);
        ptrace_region_end();
        ptrace_region_end();
    }
    CASE("cost") {
        int count = atoi(argv[2]);
        double start = seconds_on(CLOCK_THREAD_CPUTIME_ID);
        for (int i = 0; i < count; i++) ptrace_region_begin("step"), ptrace_region_end();
        double middle = seconds_on(CLOCK_THREAD_CPUTIME_ID);
        for (int i = 0; i < count; i++) MPI_Send(NULL, 0, MPI_BYTE, MPI_PROC_NULL, 0, MPI_COMM_WORLD);
        double end = seconds_on(CLOCK_THREAD_CPUTIME_ID);
        printf("region %f\ncall %f\n", (middle - start) / count * 1e9, (end - middle) / count * 1e9);
    }
    /* The time that interruptions take from a loop that does nothing but read the clock. */
    CASE("gaps") {
        double start = seconds_on(CLOCK_MONOTONIC), last = start, lost = 0;
        for (double now; (now = seconds_on(CLOCK_MONOTONIC)) < start + 3; last = now)
            if (now - last > 1e-6) lost += now - last;
        printf("lost %f\n", lost / 3);
    }
    MPI_Finalize();
    return 0;
}

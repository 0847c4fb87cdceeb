/* Named regions for ptrace-run, in C and C++. Copy this file; there is nothing to link.
 *
 *     ptrace_region_begin("assemble");
 *     ...
 *     ptrace_region_end();
 *
 * Regions nest, and end on the thread that began them. In C++, `ptrace_region scope("assemble");` ends
 * with its scope. Without the tracer, each call is one test of a pointer. */
#ifndef PTRACE_REGIONS_H
#define PTRACE_REGIONS_H

#include <stddef.h>
#include <string.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The tracer defines these two. */
void ptrace_run_region_begin(const char *name, size_t length) __attribute__((weak));
void ptrace_run_region_end(void) __attribute__((weak));

#if defined(__x86_64__) && defined(__ELF__)
/* In code that is not position-independent, the linker would settle for null once and for all. */
#define PTRACE_FIND(pointer, symbol) __asm__(".weak " #symbol "\n\tmovq " #symbol "@GOTPCREL(%%rip), %0" : "=r"(pointer))
#else
#define PTRACE_FIND(pointer, symbol) ((pointer) = symbol)
#endif

static inline void ptrace_region_begin(const char *name) {
    void (*begin)(const char *, size_t);
    PTRACE_FIND(begin, ptrace_run_region_begin);
    if (begin) begin(name, name ? strlen(name) : 0);
}

static inline void ptrace_region_end(void) {
    void (*end)(void);
    PTRACE_FIND(end, ptrace_run_region_end);
    if (end) end();
}

#ifdef __cplusplus
}

struct ptrace_region {
    explicit ptrace_region(const char *name) { ptrace_region_begin(name); }
    ~ptrace_region() { ptrace_region_end(); }
    ptrace_region(const ptrace_region &) = delete;
    ptrace_region &operator=(const ptrace_region &) = delete;
};
#endif

#endif

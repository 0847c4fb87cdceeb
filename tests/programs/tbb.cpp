// oneTBB's regions inside a named one. An exception leaves the second.
#include <tbb/parallel_for.h>

#include "../../include/ptrace_regions.h"
#include "planted.h"

int main() {
    ptrace_region scope("solve");
    for (int step = 0; step < 3; step++) tbb::parallel_for(0, 4, [](int) { rest(10); });
    try {
        tbb::parallel_for(0, 4, [](int) { throw 7; });
    } catch (int thrown) {
        printf("caught %d\n", thrown);
    }
    rest(300);
}

#include "opal/sys/cpu.h"

#include "opal/sys/compiler.h"

#if defined(__x86_64__)
#include <cpuid.h>
#endif

int opal_cpu_pauses_in(int ns)
{
    /* The fastest trial is the one that nothing interrupted. */
    enum { TRIALS = 3, PAUSES = 64 };
    int64_t fastest = INT64_MAX;
    for (int trial = 0; trial < TRIALS; trial++) {
        const int64_t start = opal_clock_ns();
        for (int i = 0; i < PAUSES; i++) {
            opal_cpu_relax();
        }
        const int64_t taken = opal_clock_ns() - start;
        fastest = OPAL_MIN(fastest, OPAL_MAX(taken, PAUSES));
    }
    const int64_t pauses = ((int64_t)ns * PAUSES + fastest / 2) / fastest;
    return (int)OPAL_MAX(pauses, 1);
}

bool opal_cpu_can_evict(void)
{
#if defined(__x86_64__)
    enum { EXTENDED_FEATURES = 7 };
    unsigned registers[4] = {0};
    return __get_cpuid_count(EXTENDED_FEATURES, 0, &registers[0], &registers[1], &registers[2], &registers[3]) &&
           (registers[1] & bit_CLFLUSHOPT) != 0;
#else
    return false;
#endif
}

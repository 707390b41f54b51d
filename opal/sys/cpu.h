/* The few things that differ between processors. */
#ifndef OPAL_SYS_CPU_H
#define OPAL_SYS_CPU_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#include "opal/sys/clock.h"

enum {
    OPAL_CACHE_LINE = 64,
    /* Prefetchers fetch lines in pairs, so data with different writers is kept this far apart. */
    OPAL_FALSE_SHARING = 128,
};

/* Tells the processor that this is a spin loop. */
static inline void opal_cpu_relax(void)
{
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("isb" ::: "memory");
#endif
}

/* How many calls of opal_cpu_relax take about `ns`, and at least one. That differs tenfold between processors. */
int opal_cpu_pauses_in(int ns);

/* Orders all earlier loads and stores before all later ones. */
static inline void opal_full_fence(void)
{
    __sync_synchronize();
}

/* A cheap counter of unspecified rate, good only for comparing short intervals. It waits for earlier loads. */
static inline uint64_t opal_cpu_ticks(void)
{
#if defined(__x86_64__)
    __builtin_ia32_lfence();
    return __builtin_ia32_rdtsc();
#else
    return (uint64_t)opal_clock_ns();
#endif
}

/* Whether opal_cpu_evict may be used. */
bool opal_cpu_can_evict(void);

/* Starts to remove a line from all caches. */
static inline void opal_cpu_evict(const void *address)
{
#if defined(__x86_64__)
    __asm__ volatile("clflushopt %0" : : "m"(*(const char *)address));
#else
    (void)address;
#endif
}

/* Starts to fetch a line in the state that a store needs. */
static inline void opal_cpu_prefetch_for_write(const void *address)
{
#if defined(__x86_64__)
    /* Without -mprfchw the builtin emits a prefetch for reading. */
    __asm__ volatile("prefetchw %0" : : "m"(*(const char *)address));
#else
    __builtin_prefetch(address, 1);
#endif
}

#endif

#include "ompi/transport/shm/stores.h"

#include "opal/sys/compiler.h"
#include "opal/sys/cpu.h"
#include "opal/util/tunable.h"

enum {
    /* Timing a payload costs both sides some 100 ns. Long ones can afford it more often, and lose most by a choice that
     * is out of date. */
    TIMED_EVERY = 32,
    BYTES_PER_TIMING = 256 << 10,
    /* The worse way takes up to five times as long, so trying it this seldom loses under 2 %. */
    TRIED_EVERY = 256,
    /* The trial comes early in the period, so that a new pair soon knows both ways. */
    TRIAL_PHASE = 3,
    /* The other way must win by an eighth, so that noise does not switch back and forth. */
    MARGIN = 8,
    SHORTEST_EVICTING = 16 << 10,
};

static unsigned class_of(size_t length)
{
    const unsigned class = (unsigned)(63 - __builtin_clzl(length / OMPI_STORES_SHORTEST));
    return OPAL_MIN(class, OMPI_STORES_CLASSES - 1U);
}

ompi_probe_t ompi_stores_choose(ompi_stores_t *stores, const ompi_advice_t *advice, size_t length)
{
    if (opal_tunables.copy_stores != OMPI_STORES_AUTO) {
        return (ompi_probe_t){.streaming = opal_tunables.copy_stores == OMPI_STORES_STREAMING};
    }
    const unsigned class = class_of(length);
    const unsigned count = stores->sent[class]++;
    /* Relaxed, here and below: either way of writing is correct. */
    const bool advised = (atomic_load_explicit(advice, memory_order_relaxed) >> class & 1) != 0;
    const bool is_trial = count % TRIED_EVERY == TRIAL_PHASE;
    const unsigned often = BYTES_PER_TIMING >> (63 - __builtin_clzl(length));
    const unsigned shift = (unsigned)__builtin_ctz(OPAL_MAX(OPAL_MIN(often, TIMED_EVERY), 1));
    /* The extra term moves the timing over all pieces of a message whose length divides the period. */
    const bool is_timed = is_trial || ((count + (count >> shift)) & ((1U << shift) - 1)) == 0;
    return (ompi_probe_t){.ticks = is_timed, .streaming = advised != is_trial};
}

/* Interrupts and page faults only ever add time, so the lesser of two figures is the truer. 0 if there is none. */
static unsigned estimate(const uint16_t *costs)
{
    return costs[1] == 0 ? costs[0] : OPAL_MIN(costs[0], costs[1]);
}

void ompi_stores_learn(ompi_stores_t *stores, ompi_advice_t *advice, size_t length, ompi_probe_t probe)
{
    enum { PRECISION = 16 };
    const unsigned class = class_of(length);
    uint16_t *costs = stores->costs[class][probe.streaming];
    uint64_t cost = (uint64_t)probe.ticks * OPAL_CACHE_LINE * PRECISION / length + 1;
    /* Streaming a long piece also takes its lines out of the caches, which the next cached stores there pay for. */
    cost += probe.streaming && length >= SHORTEST_EVICTING ? cost / 2 : 0;
    costs[1] = costs[0];
    costs[0] = (uint16_t)OPAL_MIN(cost, UINT16_MAX);

    const uint8_t bits = atomic_load_explicit(advice, memory_order_relaxed);
    const bool streaming = (bits >> class & 1) != 0;
    const unsigned present = estimate(stores->costs[class][streaming]);
    const unsigned other = estimate(stores->costs[class][!streaming]);
    if (other != 0 && other + other / MARGIN < present) {
        atomic_store_explicit(advice, (uint8_t)(bits ^ 1U << class), memory_order_relaxed);
    }
}

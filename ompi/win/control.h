/* What each rank of a window keeps in shared memory for the other ranks of its node. */
#ifndef OMPI_WIN_CONTROL_H
#define OMPI_WIN_CONTROL_H

#include <sched.h>
#include <stdalign.h>

#include "opal/shmem/heap.h"
#include "opal/sys/cpu.h"

/* A range of one process's memory. */
typedef struct ompi_region {
    uint64_t address; /* in its owner */
    uint64_t size;
    opal_block_t block; /* of the shared heap, which holds all of it; of size 0 if the memory is private */
    uint64_t position;  /* within the block */
} ompi_region_t;

/* A post reaches so many ranks of a node through a control, and any others by messages. */
enum { OMPI_POST_WORDS = 7, OMPI_POST_WORD_BITS = 64 };

typedef struct ompi_control {
    /* Read by every access, and seldom written. */
    alignas(OPAL_FALSE_SHARING) ompi_region_t memory;
    atomic_bool guarded;       /* updates take `update_guard`: see update.h */
    _Atomic uint64_t detaches; /* from a dynamic window */

    /* The lock of MPI_Win_lock: see ticket.h. */
    alignas(OPAL_FALSE_SHARING) _Atomic uint64_t lock_requests;
    _Atomic uint64_t lock_releases;

    /* One line goes to the origins and comes back. A post flips the bit of each, by its place on the node. */
    alignas(OPAL_FALSE_SHARING) _Atomic uint64_t posts[OMPI_POST_WORDS];
    _Atomic uint64_t completions;

    alignas(OPAL_FALSE_SHARING) atomic_bool update_guard;
    atomic_bool regions_guard; /* of the next two */
    opal_block_t regions;
    uint32_t regions_root;

    /* Set while this rank updates any rank's memory with an atomic instruction. */
    alignas(OPAL_FALSE_SHARING) atomic_bool updating;
} ompi_control_t;

/* Tells a target that one origin's epoch of MPI_Win_start is over. */
static inline void ompi_control_count_completion(ompi_control_t *control)
{
    /* Release: the sum carries the accesses of every origin that has added to it. */
    atomic_fetch_add_explicit(&control->completions, 1, memory_order_release);
}

/* Waits for a flag that is set only around plain copies, so that its holder needs nothing but a processor. */
static inline void ompi_guard_await(const atomic_bool *flag)
{
    /* Some microseconds, after which the holder has probably lost its processor. */
    enum { MOST_SPINS = 200 };
    for (unsigned spins = 0; atomic_load_explicit(flag, memory_order_acquire); spins++) {
        if (spins < MOST_SPINS) {
            opal_cpu_relax();
        } else {
            sched_yield();
        }
    }
}

static inline void ompi_guard_take(atomic_bool *guard)
{
    while (OPAL_UNLIKELY(atomic_exchange_explicit(guard, true, memory_order_acquire))) {
        ompi_guard_await(guard);
    }
}

static inline void ompi_guard_drop(atomic_bool *guard)
{
    atomic_store_explicit(guard, false, memory_order_release);
}

#endif

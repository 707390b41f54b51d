/* The one flag that calls test on entry, and the one lock.
 *
 * The lock is taken under MPI_THREAD_MULTIPLE, and by the calls that are allowed while MPI is not initialised. Engines
 * run with it held; they drop it while they wait and around users' callbacks, so any state may have changed after
 * either.
 *
 * Many programs ask for threads and then call from one. So the thread that initialised MPI locks with plain stores,
 * until another first wants the lock. */
#ifndef OMPI_OBJECT_LOCK_H
#define OMPI_OBJECT_LOCK_H

#include <stdatomic.h>
#include <stdbool.h>

#include "opal/sys/compiler.h"

enum {
    OMPI_GATE_NOT_STARTED = 1, /* MPI has never been initialised */
    OMPI_GATE_FINISHED = 2,    /* it was, and is not now */
    OMPI_GATE_THREADS = 4,     /* several threads may call at once */
    OMPI_GATE_WATCHED = 8,     /* a tool sees the calls; only the bindings read this flag, and it is never cleared */
};

extern OPAL_HIDDEN atomic_uint ompi_gate_flags;

/* Relaxed: users order their calls after initialisation, and whoever sees a flag set goes on to take the lock. */
static inline unsigned ompi_gate_with_watch(void)
{
    return atomic_load_explicit(&ompi_gate_flags, memory_order_relaxed);
}

/* Zero in a running program that did not ask for threads. */
static inline unsigned ompi_gate(void)
{
    return ompi_gate_with_watch() & ~(unsigned)OMPI_GATE_WATCHED;
}

/* For ompi/runtime, which holds the lock meanwhile and unlocks by itself. */
void ompi_gate_set(unsigned flags);

extern OPAL_HIDDEN atomic_bool ompi_lock_shared;

/* For a caller inside MPI: whether other threads may be there too. Relaxed: a thread sets it before it takes over. */
static inline bool ompi_lock_is_shared(void)
{
    return atomic_load_explicit(&ompi_lock_shared, memory_order_relaxed);
}

/* Locks, unless by then another thread's initialisation has made the lock needless; nobody would release it. */
void ompi_lock_if_gated(void);

/* Unlocks if this thread holds the lock, and says whether it did. */
bool ompi_unlock(void);

/* Bracket a callback or a slow system call:  held = ompi_lock_drop(); ...; ompi_lock_restore(held); */
static inline bool ompi_lock_drop(void)
{
    return OPAL_UNLIKELY(ompi_gate() != 0) && ompi_unlock();
}

static inline void ompi_lock_restore(bool held)
{
    if (OPAL_UNLIKELY(held)) {
        ompi_lock_if_gated();
    }
}

/* Whether another thread is waiting for the lock. A thread that only polls then keeps out of its way. */
bool ompi_lock_is_wanted(void);

#endif

#include "ompi/object/lock.h"

#include <sched.h>

#include "opal/shmem/doorbell.h"

/* The holder never waits with the lock, so it is free again within microseconds unless the holder lost its processor.
 */
enum { SPINS_BEFORE_YIELD = 64 };

atomic_uint ompi_gate_flags = OMPI_GATE_NOT_STARTED;

atomic_bool ompi_lock_shared;

static struct {
    _Alignas(OPAL_FALSE_SHARING) atomic_bool taken;
    atomic_int contenders;
    atomic_bool founder_inside;
    bool has_founder; /* guarded by `taken`, like the changes of ompi_lock_shared */
} lock;

static _Thread_local struct {
    atomic_bool *held; /* the flag that this thread has set, or NULL */
    bool is_founder;
} thread __attribute__((tls_model("initial-exec")));

void ompi_gate_set(unsigned flags)
{
    if ((flags & OMPI_GATE_THREADS) != 0 && !lock.has_founder) {
        lock.has_founder = true;
        thread.is_founder = true;
    }
    atomic_store(&ompi_gate_flags, flags | (ompi_gate_with_watch() & OMPI_GATE_WATCHED));
}

static bool try_lock(void)
{
    /* Acquire, to see all that the last holder did. */
    return !atomic_exchange_explicit(&lock.taken, true, memory_order_acquire);
}

static void back_off(unsigned spins)
{
    if (spins < SPINS_BEFORE_YIELD) {
        opal_cpu_relax();
    } else {
        sched_yield();
    }
}

/* Relaxed throughout: the count is a hint, and the load only decides when to try again. */
static OPAL_NOINLINE void contend(void)
{
    atomic_fetch_add_explicit(&lock.contenders, 1, memory_order_relaxed);
    for (unsigned spins = 0; atomic_load_explicit(&lock.taken, memory_order_relaxed) || !try_lock(); spins++) {
        back_off(spins);
    }
    atomic_fetch_sub_explicit(&lock.contenders, 1, memory_order_relaxed);
}

/* Either the founder sees that the lock is shared, or we see that it is inside. We pay for both fences. */
static OPAL_COLD void depose_founder(void)
{
    atomic_fetch_add_explicit(&lock.contenders, 1, memory_order_relaxed);
    atomic_store_explicit(&ompi_lock_shared, true, memory_order_relaxed);
    opal_doorbell_fence_all();
    /* Acquire, for ompi_unlock. */
    for (unsigned spins = 0; atomic_load_explicit(&lock.founder_inside, memory_order_acquire); spins++) {
        back_off(spins);
    }
    atomic_fetch_sub_explicit(&lock.contenders, 1, memory_order_relaxed);
}

static bool lock_as_founder(void)
{
    atomic_store_explicit(&lock.founder_inside, true, memory_order_relaxed);
    opal_doorbell_order();
    if (OPAL_LIKELY(!ompi_lock_is_shared())) {
        thread.held = &lock.founder_inside;
        return true;
    }
    thread.is_founder = false;
    /* Release: the deposer may read this store and not that of our last unlock. */
    atomic_store_explicit(&lock.founder_inside, false, memory_order_release);
    return false;
}

static OPAL_NOINLINE void lock_among_threads(void)
{
    if (!try_lock()) {
        contend();
    }
    thread.held = &lock.taken;
    if (OPAL_UNLIKELY(!ompi_lock_is_shared()) && lock.has_founder) {
        depose_founder();
    }
}

bool ompi_unlock(void)
{
    atomic_bool *held = thread.held;
    if (held == NULL) {
        return false;
    }
    thread.held = NULL;
    /* Release, for the next holder's acquire. */
    atomic_store_explicit(held, false, memory_order_release);
    return true;
}

void ompi_lock_if_gated(void)
{
    if (!thread.is_founder || !lock_as_founder()) {
        lock_among_threads();
    }
    if (ompi_gate() == 0) {
        ompi_unlock();
    }
}

bool ompi_lock_is_wanted(void)
{
    return atomic_load_explicit(&lock.contenders, memory_order_relaxed) != 0;
}

/* Progress, and the one wait loop: spin, yield, sleep.
 *
 *     for (ompi_wait_t wait = {0}; !condition;) {
 *         ompi_wait_step(&wait);
 *     }
 *
 * The condition may depend on anything that progress changes, or on shared memory whose writer calls ompi_shm_wake.
 * Nothing that progress calls may wait. */
#ifndef OMPI_REQUEST_PROGRESS_H
#define OMPI_REQUEST_PROGRESS_H

#include "ompi/object/error.h"
#include "ompi/object/lock.h"
#include "opal/shmem/doorbell.h"
#include "opal/util/list.h"

/* Work that is advanced on every pass. It is out of the queue while `run` runs, so `run` may drop the lock, free the
 * task or submit it again for the next pass. `run` returns whether it got anything done. */
typedef struct ompi_task {
    opal_link_t link;
    bool (*run)(struct ompi_task *task);
} ompi_task_t;

typedef struct ompi_wait {
    uint32_t idle_passes;
    uint32_t ticket; /* of the armed doorbell, or 0 */
    int64_t idle_since;
} ompi_wait_t;

typedef struct ompi_progress {
    opal_link_t tasks;
    opal_doorbell_t *bell;
    bool yields; /* ranks outnumber processors, so spinning would keep the awaited one from running */
} ompi_progress_t;

extern OPAL_HIDDEN ompi_progress_t ompi_progress_state;

/* `poll` delivers what has arrived, and returns whether anything had. */
void ompi_progress_init(bool (*poll)(void), opal_doorbell_t *bell, bool oversubscribed);

/* Lets a descriptor that becomes readable end a sleep. There is room for one. */
OPAL_MUST_CHECK int ompi_progress_watch(int fd);

/* Queues a task to run once, in the next pass. */
static inline void ompi_task_submit(ompi_task_t *task)
{
    opal_list_append(&ompi_progress_state.tasks, &task->link);
}

/* One pass over transports and tasks. Returns whether anything happened. */
bool ompi_progress(void);

/* The pass of a call that users poll: where ranks outnumber processors, a run of fruitless ones yields. */
void ompi_progress_test(void);

/* One pass, and then, if nothing happened, a pause that grows with the length of the wait. It drops the lock. */
void ompi_wait_step(ompi_wait_t *wait);

/* Wakes this process's waiting threads. Any thread may call it, without the lock. */
static inline void ompi_progress_wake(void)
{
    opal_doorbell_ring(ompi_progress_state.bell);
}

#endif

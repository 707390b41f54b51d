/* Threads that carry out nonblocking accesses.
 *
 * An access is straight-line code that runs without the lock, on the caller's thread or on a worker's. A worker never
 * touches the engines: it hands such a step to whichever thread next makes progress, as an errand. */
#ifndef OMPI_IO_WORKER_H
#define OMPI_IO_WORKER_H

#include <pthread.h>
#include <semaphore.h>

#include "ompi/request/progress.h"

typedef struct ompi_io_job {
    void (*work)(struct ompi_io_job *job);   /* on the worker */
    void (*finish)(struct ompi_io_job *job); /* afterwards, from progress */
    opal_link_t link;
} ompi_io_job_t;

/* Runs with the lock, must not wait, and returns whether it is done. */
typedef bool ompi_io_step_t(void *argument);

/* It starts zeroed, and does its jobs in order. */
typedef struct ompi_io_worker {
    int64_t pending; /* jobs not yet finished; this is all that others may read */
    bool started;
    pthread_t thread;
    ompi_task_t task;
    pthread_mutex_t mutex; /* guards the two lists */
    opal_link_t waiting;
    opal_link_t worked;
    atomic_bool has_worked;
    atomic_int processor; /* on which it last began a job */
    sem_t submitted;
    ompi_io_step_t *_Atomic errand;
    void *errand_argument;
    sem_t errand_done;
} ompi_io_worker_t;

/* The first job starts the thread, which is all that can fail. */
OPAL_MUST_CHECK int ompi_io_worker_submit(ompi_io_worker_t *worker, ompi_io_job_t *job);

/* Ends the thread, if there is one. No job may be pending. */
void ompi_io_worker_stop(ompi_io_worker_t *worker);

bool ompi_io_is_on_worker(void);

/* Has `step` called, between passes of progress, until it is done. Any thread may ask, with the lock or without. */
void ompi_io_await(ompi_io_step_t *step, void *argument);

#endif

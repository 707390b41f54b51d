#include "ompi/io/worker.h"

#include <sched.h>
#include <string.h>

#include "opal/sys/thread.h"

static _Thread_local ompi_io_worker_t *this_worker;

static void put(ompi_io_worker_t *worker, opal_link_t *list, ompi_io_job_t *job)
{
    pthread_mutex_lock(&worker->mutex);
    opal_list_append(list, &job->link);
    pthread_mutex_unlock(&worker->mutex);
}

/* The first job of a list, or NULL. */
static ompi_io_job_t *take(ompi_io_worker_t *worker, opal_link_t *list)
{
    ompi_io_job_t *job = NULL;
    pthread_mutex_lock(&worker->mutex);
    if (!opal_list_is_empty(list)) {
        job = OPAL_CONTAINER_OF(list->next, ompi_io_job_t, link);
        opal_list_remove(&job->link);
    }
    pthread_mutex_unlock(&worker->mutex);
    return job;
}

static void await_post(sem_t *semaphore)
{
    /* Even with signals blocked, a debugger interrupts the wait. */
    while (sem_wait(semaphore) != 0) {
    }
}

static void *work(void *argument)
{
    ompi_io_worker_t *worker = argument;
    this_worker = worker;
    for (;;) {
        await_post(&worker->submitted);
        ompi_io_job_t *job = take(worker, &worker->waiting);
        if (job == NULL) {
            return NULL;
        }
        atomic_store_explicit(&worker->processor, sched_getcpu(), memory_order_relaxed);
        job->work(job);
        put(worker, &worker->worked, job);
        atomic_store(&worker->has_worked, true);
        ompi_progress_wake();
    }
}

/* A rank that is bound to one processor would spin while its worker waits for a turn there. */
static void give_way(const ompi_io_worker_t *worker)
{
    if (atomic_load(&worker->errand) == NULL && !atomic_load(&worker->has_worked) &&
        atomic_load_explicit(&worker->processor, memory_order_relaxed) == sched_getcpu()) {
        const bool held = ompi_lock_drop();
        sched_yield();
        ompi_lock_restore(held);
    }
}

/* Stays queued for as long as jobs are pending. */
static bool attend(ompi_task_t *task)
{
    ompi_io_worker_t *worker = OPAL_CONTAINER_OF(task, ompi_io_worker_t, task);
    bool moved = false;
    give_way(worker);
    ompi_io_step_t *errand = atomic_load(&worker->errand);
    if (errand != NULL && errand(worker->errand_argument)) {
        atomic_store(&worker->errand, NULL);
        sem_post(&worker->errand_done);
        moved = true;
    }
    if (atomic_load(&worker->has_worked)) {
        atomic_store(&worker->has_worked, false);
        for (ompi_io_job_t *job; (job = take(worker, &worker->worked)) != NULL; worker->pending--) {
            job->finish(job);
            moved = true;
        }
    }
    if (worker->pending > 0) {
        ompi_task_submit(task);
    }
    return moved;
}

static void dismantle(ompi_io_worker_t *worker)
{
    sem_destroy(&worker->submitted);
    sem_destroy(&worker->errand_done);
    pthread_mutex_destroy(&worker->mutex);
    worker->started = false;
}

static int start(ompi_io_worker_t *worker)
{
    worker->task.run = attend;
    worker->processor = sched_getcpu();
    opal_list_init(&worker->waiting);
    opal_list_init(&worker->worked);
    pthread_mutex_init(&worker->mutex, NULL);
    sem_init(&worker->submitted, 0, 0);
    sem_init(&worker->errand_done, 0, 0);
    const int failure = opal_thread_start(&worker->thread, "osprey-io", work, worker);
    if (failure != 0) {
        dismantle(worker);
        return ompi_error(MPI_ERR_OTHER, "cannot start a thread for nonblocking access: %s", strerror(failure));
    }
    worker->started = true;
    return MPI_SUCCESS;
}

int ompi_io_worker_submit(ompi_io_worker_t *worker, ompi_io_job_t *job)
{
    const int err = worker->started ? MPI_SUCCESS : start(worker);
    if (err != MPI_SUCCESS) {
        return err;
    }
    put(worker, &worker->waiting, job);
    sem_post(&worker->submitted);
    if (worker->pending++ == 0) {
        ompi_task_submit(&worker->task);
    }
    return MPI_SUCCESS;
}

void ompi_io_worker_stop(ompi_io_worker_t *worker)
{
    if (worker->started) {
        sem_post(&worker->submitted);
        pthread_join(worker->thread, NULL);
        dismantle(worker);
    }
}

bool ompi_io_is_on_worker(void)
{
    return this_worker != NULL;
}

void ompi_io_await(ompi_io_step_t *step, void *argument)
{
    if (this_worker != NULL) {
        this_worker->errand_argument = argument;
        atomic_store(&this_worker->errand, step);
        ompi_progress_wake();
        await_post(&this_worker->errand_done);
        return;
    }
    const bool held = ompi_lock_drop();
    ompi_lock_restore(ompi_gate() != 0);
    for (ompi_wait_t wait = {0}; !step(argument);) {
        ompi_wait_step(&wait);
    }
    if (!held) {
        (void)ompi_lock_drop();
    }
}

#include "ompi/request/progress.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "ompi/request/idle.h"
#include "ompi/request/request.h"
#include "opal/sys/clock.h"
#include "opal/sys/thread.h"
#include "opal/topo/topo.h"
#include "opal/util/tunable.h"
#include "orte/client/client.h"

enum {
    /* Reading the clock costs as much as a pass, so a spinning wait does it only now and then. */
    PASSES_PER_CLOCK_READING = 64,
    /* Longer than a peer's copy of one piece of a message, so that a busy exchange makes no system call. */
    SPIN_NS = 50 * 1000,
    /* Tasks that watch a clock, and memory that users write without ringing, are looked at this often. */
    LONGEST_SLEEP_NS = 50 * 1000 * 1000,
    NS_PER_MICROSECOND = 1000,
    /* A rank whose waits begin or get on this often within this time is bound by communication. Others are best left
     * to the kernel, which knows who has work. */
    FREQUENT_WAITS = 8,
    FREQUENT_WAITS_NS = 2 * 1000 * 1000,
    /* After a move it stays put for this many times as long as the move took, in case that processor is taken. */
    MOVE_PATIENCE = 32,
    /* Programs also test between small pieces of work. This many tests take a third of the time of one yield. */
    TESTS_PER_YIELD = 32,
    /* A thread is dormant after this many whole sleeps in a row, and says so that often. Short waits pay nothing. */
    SLEEPS_UNTIL_DORMANT = 4,
};

static bool poll_nothing(void)
{
    return false;
}

static opal_doorbell_t private_bell;
static bool (*poll_transports)(void) = poll_nothing;

ompi_progress_t ompi_progress_state = {.tasks = OPAL_LIST_INITIALIZER(ompi_progress_state.tasks),
                                       .bell = &private_bell};

static const _Atomic uint32_t never_asked;
ompi_idle_t ompi_idle = {.hooks.asked = &never_asked};

/* The threads that are dormant and asleep, among those that hold this ticket. */
static struct {
    uint32_t ticket;
    int count;
} dormant;

/* A futex and a descriptor cannot be awaited together, so a thread turns the one into the other. It starts at the
 * first sleep, and runs only when a sleeper asks. */
static struct {
    int fd;
    bool started;
    pthread_t thread;
    int dismissal; /* an eventfd that ends it */
    atomic_bool asked;
    sem_t request;
} watcher = {.fd = -1};

void ompi_progress_init(bool (*poll)(void), opal_doorbell_t *bell, bool oversubscribed)
{
    poll_transports = poll;
    ompi_progress_state.bell = bell;
    ompi_progress_state.yields = oversubscribed;
}

int ompi_progress_watch(int fd)
{
    if (watcher.fd >= 0) {
        return ompi_error(MPI_ERR_INTERN, "descriptor %d is watched already", watcher.fd);
    }
    watcher.fd = fd;
    return MPI_SUCCESS;
}

static void *watch(void *unused)
{
    (void)unused;
    struct pollfd readable[] = {{.fd = watcher.fd, .events = POLLIN}, {.fd = watcher.dismissal, .events = POLLIN}};
    while (readable[1].revents == 0) {
        /* Even with signals blocked, a debugger interrupts the wait. */
        if (sem_wait(&watcher.request) == 0) {
            poll(readable, OPAL_COUNT_OF(readable), -1);
            atomic_store(&watcher.asked, false);
            ompi_progress_wake();
        }
    }
    return NULL;
}

static void start_watcher(void)
{
    sem_init(&watcher.request, 0, 0);
    watcher.dismissal = eventfd(0, EFD_CLOEXEC);
    const int failure =
        watcher.dismissal < 0 ? errno : opal_thread_start(&watcher.thread, "osprey-watcher", watch, NULL);
    if (failure != 0) {
        ompi_fatal("cannot start the thread that watches the network: %s", strerror(failure));
    }
    watcher.started = true;
}

void ompi_idle_retire(void)
{
    if (watcher.started) {
        eventfd_write(watcher.dismissal, 1);
        sem_post(&watcher.request);
        pthread_join(watcher.thread, NULL);
        close(watcher.dismissal);
        sem_destroy(&watcher.request);
        watcher.started = false;
    }
}

static void ask_watcher(void)
{
    if (watcher.fd >= 0 && !atomic_exchange(&watcher.asked, true)) {
        if (!watcher.started) {
            start_watcher();
        }
        sem_post(&watcher.request);
    }
}

static OPAL_NOINLINE bool run_tasks(void)
{
    /* The marker ends this pass: what is submitted from now on belongs to the next. Other threads' markers are passed
     * over, and none is ever moved, so each stays ahead of later submissions. */
    opal_link_t *queue = &ompi_progress_state.tasks;
    ompi_task_t marker = {.run = NULL};
    ompi_task_submit(&marker);
    bool moved = false;
    for (opal_link_t *link = queue->next; link != &marker.link;) {
        ompi_task_t *task = OPAL_CONTAINER_OF(link, ompi_task_t, link);
        if (task->run == NULL) {
            link = link->next;
            continue;
        }
        opal_list_remove(link);
        moved |= task->run(task);
        link = queue->next;
    }
    opal_list_remove(&marker.link);
    return moved;
}

OPAL_INLINE bool make_pass(void)
{
    bool moved = poll_transports();
    if (!opal_list_is_empty(&ompi_progress_state.tasks)) {
        moved |= run_tasks();
    }
    if (OPAL_UNLIKELY(ompi_lock_is_shared()) && moved) {
        /* Another thread may be asleep, waiting for what this one has just done. */
        ompi_progress_wake();
    }
    return moved;
}

bool ompi_progress(void)
{
    return make_pass();
}

/* The kernel balances ranks that keep yielding slowly and badly: six on one processor and two on the other make every
 * exchange half as slow again. So a rank that waits often moves itself to its share, and stays unbound there. */
static OPAL_NOINLINE void spread_out(void)
{
    static int share = -1;
    static int waits;
    static int64_t first_wait;
    static int64_t next_move;
    if (sched_getcpu() == share) {
        return;
    }
    const int64_t now = opal_clock_ns();
    if (now - first_wait >= FREQUENT_WAITS_NS) {
        first_wait = now;
        waits = 0;
    }
    if (++waits >= FREQUENT_WAITS && now >= next_move) {
        share = opal_topo_visit(orte_job.local_rank, orte_job.local_size);
        next_move = now + (opal_clock_ns() - now) * MOVE_PATIENCE;
    }
}

/* Lets other threads at the lock, and other processes at the processor if `yields`. */
static void stand_aside(bool yields)
{
    const bool held = ompi_lock_drop();
    if (yields || (held && ompi_lock_is_wanted())) {
        sched_yield();
    } else {
        opal_cpu_relax();
    }
    ompi_lock_restore(held);
}

static inline void describe_if_asked(bool waits)
{
    /* Relaxed: the flag carries no data. */
    if (OPAL_UNLIKELY(atomic_load_explicit(ompi_idle.hooks.asked, memory_order_relaxed) != 0)) {
        ompi_idle.hooks.describe(waits);
    }
}

/* Requests that have just completed are mostly followed by new ones, which need the other ranks to run. */
static OPAL_NOINLINE void yield_now_and_then(void)
{
    static unsigned fruitless;
    static uint64_t completions;
    if (completions == ompi_request_completions && ++fruitless < TESTS_PER_YIELD) {
        return;
    }
    if (completions != ompi_request_completions) {
        spread_out();
    }
    fruitless = 0;
    completions = ompi_request_completions;
    stand_aside(true);
}

void ompi_progress_test(void)
{
    if (make_pass()) {
        return;
    }
    describe_if_asked(false);
    if (ompi_progress_state.yields) {
        yield_now_and_then();
    }
}

/* Counts the caller among the dormant threads, if it is one. Once the bell is armed, `idle_passes` counts sleeps. */
static bool become_dormant(const ompi_wait_t *wait)
{
    if (wait->idle_passes < SLEEPS_UNTIL_DORMANT || ompi_idle.hooks.dormant == NULL ||
        atomic_load(&ompi_progress_state.bell->state) != wait->ticket) {
        return false;
    }
    if (dormant.ticket != wait->ticket) {
        dormant.ticket = wait->ticket;
        dormant.count = 0;
    }
    dormant.count++;
    if (wait->idle_passes % SLEEPS_UNTIL_DORMANT == 0) {
        ompi_idle.hooks.dormant(dormant.count);
    }
    return true;
}

static OPAL_NOINLINE void sleep_on_bell(ompi_wait_t *wait)
{
    describe_if_asked(true);
    const bool is_dormant = become_dormant(wait);
    ask_watcher();
    opal_tunables.sleeps++;
    const bool held = ompi_lock_drop();
    const bool rung = opal_doorbell_sleep(ompi_progress_state.bell, wait->ticket, LONGEST_SLEEP_NS);
    ompi_lock_restore(held);
    dormant.count -= is_dormant && dormant.ticket == wait->ticket;
    wait->idle_passes++;
    if (rung) {
        *wait = (ompi_wait_t){0};
    }
}

static OPAL_NOINLINE void idle_by_the_clock(ompi_wait_t *wait)
{
    describe_if_asked(true);
    const int64_t now = opal_clock_ns();
    if (wait->idle_since == 0) {
        wait->idle_since = now;
    }
    const int64_t idle_ns = now - wait->idle_since;
    if (idle_ns >= opal_tunables.sleep_after * NS_PER_MICROSECOND) {
        /* The caller tests its condition, and the next step polls, before that step sleeps. */
        wait->ticket = opal_doorbell_arm(ompi_progress_state.bell);
        wait->idle_passes = 0;
        ompi_idle.spell++;
    } else {
        stand_aside(ompi_progress_state.yields || idle_ns >= SPIN_NS);
    }
}

void ompi_wait_step(ompi_wait_t *wait)
{
    if (make_pass()) {
        *wait = (ompi_wait_t){0};
        if (ompi_progress_state.yields) {
            spread_out();
        }
        if (OPAL_UNLIKELY(ompi_lock_is_shared()) && ompi_lock_is_wanted()) {
            stand_aside(false);
        }
    } else if (wait->ticket != 0) {
        sleep_on_bell(wait);
    } else if (++wait->idle_passes % (ompi_progress_state.yields ? 2 : PASSES_PER_CLOCK_READING) == 0) {
        idle_by_the_clock(wait);
    } else {
        if (ompi_progress_state.yields && wait->idle_passes == 1) {
            spread_out();
        }
        stand_aside(ompi_progress_state.yields);
    }
}

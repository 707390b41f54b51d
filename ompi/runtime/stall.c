#include "ompi/runtime/stall.h"

#include <dirent.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "ompi/object/search.h"
#include "ompi/p2p/protocol.h"
#include "ompi/request/idle.h"
#include "ompi/runtime/portrait.h"
#include "ompi/transport/networks.h"
#include "orte/client/client.h"
#include "orte/client/pulse.h"

enum { STATUS_SIZE = 1024, THREAD_NAME_SIZE = 32, PATH_SIZE = 320 };

typedef struct census {
    int users;   /* threads that are not the library's */
    int workers; /* ours that work for a task */
} census_t;

static bool read_text(const char *path, char *text, size_t room)
{
    const int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0) {
        return false;
    }
    const ssize_t length = read(fd, text, room - 1);
    close(fd);
    text[length > 0 ? length : 0] = '\0';
    return length > 0;
}

static bool may_be_debugged(void)
{
    char status[STATUS_SIZE];
    return !read_text("/proc/thread-self/status", status, sizeof status) || strstr(status, "\nTracerPid:\t0\n") == NULL;
}

static bool count_threads(census_t *census)
{
    DIR *threads = opendir("/proc/self/task");
    if (threads == NULL) {
        return false;
    }
    for (const struct dirent *thread; (thread = readdir(threads)) != NULL;) {
        if (thread->d_name[0] == '.') {
            continue;
        }
        char path[PATH_SIZE];
        char name[THREAD_NAME_SIZE] = "";
        (void)snprintf(path, sizeof path, "/proc/self/task/%s/comm", thread->d_name);
        (void)read_text(path, name, sizeof name);
        if (strncmp(name, "osprey-", strlen("osprey-")) != 0) {
            census->users++;
        } else if (strcmp(name, "osprey-watcher\n") != 0) {
            census->workers++;
        }
    }
    closedir(threads);
    return true;
}

static bool is_generalized_and_pending(void *item, void *unused)
{
    (void)unused;
    const ompi_request_t *request = item;
    return request->class != NULL && request->class->query != NULL && !request->complete;
}

/* Other than those of a crash, which language run-times and sanitisers catch. */
static bool catches_a_signal(void)
{
    for (int number = 1; number <= SIGRTMAX; number++) {
        struct sigaction action;
        const bool is_crash = number == SIGSEGV || number == SIGBUS || number == SIGFPE || number == SIGILL;
        if (!is_crash && sigaction(number, NULL, &action) == 0 && action.sa_handler != SIG_DFL &&
            action.sa_handler != SIG_IGN) {
            return true;
        }
    }
    return false;
}

static bool may_help_itself(int dormant)
{
    const bool any_may_call = ompi_gate() != 0;
    const bool has_tasks = !opal_list_is_empty(&ompi_progress_state.tasks);
    census_t census = {0};
    if (!count_threads(&census) || (census.workers > 0 && has_tasks)) {
        return true;
    }
    const bool has_other_threads = census.users != dormant;
    /* Programs complete generalised requests from threads, whatever level they asked for, and from signal handlers. */
    return (has_other_threads && any_may_call) ||
           ((has_other_threads || catches_a_signal()) &&
            ompi_handle_search(OMPI_KIND_REQUEST, is_generalized_and_pending, NULL) != NULL);
}

/* Whether only a rank of this job could end the waits of this process. */
static bool is_blocked(int dormant)
{
    const bool knows_other_jobs = ompi_procs.count > orte_job.size;
    const bool is_moving_data = !opal_list_is_empty(&ompi_p2p.busy_peers) || !opal_list_is_empty(&ompi_p2p.offered);
    return !knows_other_jobs && !is_moving_data && ompi_idle.timed_waits == 0 && !may_be_debugged() &&
           !may_help_itself(dormant);
}

static void on_dormant(int threads)
{
    if (is_blocked(threads)) {
        orte_pulse_beat(orte_client_pulse(), ompi_idle.spell, ompi_network_balance);
    } else {
        ompi_idle.spell++;
    }
}

static void on_asked(bool waits)
{
    if (atomic_exchange(&orte_client_pulse()->asked, 0) != 0) {
        ompi_portrait_send(waits);
    }
}

void ompi_stall_init(void)
{
    if (orte_client_pulse() != NULL) {
        ompi_idle.hooks = (ompi_idle_hooks_t){on_dormant, on_asked, &orte_client_pulse()->asked};
    }
}

void ompi_stall_leave(void)
{
    if (orte_client_pulse() != NULL) {
        atomic_store(&orte_client_pulse()->balance, ompi_network_balance);
    }
}

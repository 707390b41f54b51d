#include "orte/head/head.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "orte/head/console.h"
#include "orte/head/deadlock.h"
#include "orte/head/fence.h"
#include "orte/head/patron.h"
#include "orte/head/picture.h"
#include "orte/head/spawn.h"
#include "orte/launch/tree.h"
#include "orte/server/crew.h"
#include "orte/server/node.h"

enum {
    STATUS_TIMED_OUT = 124, /* as timeout(1) has it */
    STATUS_DEADLOCK = 35,   /* the number of EDEADLK */
    /* How long ranks have to describe themselves. One that sleeps hears within 50 ms; in a deadlock all will answer. */
    GLANCE_MILLISECONDS = 400,
    DEADLOCK_MILLISECONDS = 1500,
    MILLISECONDS_PER_SECOND = 1000,
    /* Time for the order to suspend to leave for other nodes. */
    SUSPEND_MILLISECONDS = 100,
    /* How long an interrupted mpirun waits for a reader to take the last output. */
    READER_MILLISECONDS = 400,
    NO_RANK = -1,
};

typedef struct job {
    const orte_plan_t *plan;
    bool uses_mpi;
    int absent; /* a rank that exited without using MPI */
} job_t;

static struct {
    orte_order_t *order;
    orte_words_t nodes;
    orte_resources_t *resources;
    int *load; /* running ranks on each node */
    int ready;
    job_t *jobs;
    int job_count;
    int running;
    int status;
    bool uses_mpi;  /* some job does */
    bool failed;    /* the reason that the job stops has been given */
    bool impatient; /* the user or the clock has ended the job */
    bool stopping;
    bool finished;
} head;

static void stop(int signal)
{
    head.stopping = true;
    orte_tree_send_int(ORTE_TO_ALL, ORTE_STOP, signal);
}

/* Takes the sentence. The first nonzero status stands. */
static void report(int status, char *sentence)
{
    if (sentence[0] != '\0') {
        orte_console_say(sentence);
    }
    free(sentence);
    head.status = head.status == 0 ? status : head.status;
}

/* Takes the sentence. Later failures are mostly effects of the first, and go unsaid. */
static void fail(int status, int signal, char *sentence)
{
    if (head.failed) {
        free(sentence);
        return;
    }
    head.failed = true;
    report(status, sentence);
    stop(signal);
}

static void fail_rank(const job_t *job, int rank, int status, const char *what)
{
    char *name = orte_rank_name(job->plan, rank);
    fail(status, SIGTERM, orte_format("%s %s", name, what));
    free(name);
}

static void describe_terminal(orte_settings_t *settings)
{
    for (int i = 0; i < 2; i++) {
        struct winsize size;
        settings->terminal[i] = !settings->only_to_files && ioctl(STDOUT_FILENO + i, TIOCGWINSZ, &size) == 0;
        if (settings->terminal[i]) {
            settings->rows = size.ws_row;
            settings->columns = size.ws_col;
        }
    }
}

static void launch(orte_plan_t *plan)
{
    describe_terminal(&plan->settings);
    plan->settings.number = head.job_count;
    head.jobs = orte_grow(head.jobs, (size_t)head.job_count, sizeof *head.jobs);
    head.jobs[head.job_count++] = (job_t){.plan = plan, .uses_mpi = orte_plan_is_spawned(plan), .absent = NO_RANK};
    orte_picture_add_job(plan);
    head.running += plan->settings.size;
    for (int rank = 0; rank < plan->settings.size; rank++) {
        head.load[plan->node_of[rank]]++;
    }
    orte_message_t *message = orte_message_new(ORTE_LAUNCH);
    orte_plan_put(message, plan);
    orte_tree_send(ORTE_TO_ALL, message);
}

static void launch_order(void)
{
    orte_plan_t *plan = &head.order->plan;
    orte_settings_t *settings = &plan->settings;
    char *problem = orte_place(plan, &head.order->layout, head.resources);
    if (problem == NULL && settings->input >= settings->size) {
        problem = orte_format("--stdin names rank %d, but the job has %d ranks", settings->input, settings->size);
    }
    if (problem != NULL) {
        fail(EXIT_FAILURE, SIGTERM, problem);
        return;
    }
    /* Ranks are not in the terminal's foreground group, so they cannot read it themselves. */
    settings->input_is_ours = settings->input >= 0 && plan->node_of[settings->input] == 0 && !isatty(STDIN_FILENO);
    launch(plan);
    if (settings->input == ORTE_INPUT_ALL) {
        orte_console_forward_input(ORTE_TO_ALL, settings->size);
    } else if (settings->input != ORTE_INPUT_NONE && !settings->input_is_ours) {
        orte_console_forward_input(plan->node_of[settings->input], 1);
    }
}

static void count_exit(void)
{
    if (--head.running == 0 && !head.stopping) {
        stop(0);
    }
}

static void begin(void)
{
    orte_spawn_init(&(orte_spawn_site_t){&head.order->plan, head.order->layout.hosts, &head.nodes, head.resources,
                                         head.load, launch});
    if (head.order->for_patron) {
        head.running++;
        orte_patron_serve(count_exit);
    } else {
        launch_order();
    }
}

/* The others would wait for the absent rank for ever. */
static void check_attendance(const job_t *job)
{
    if (job->uses_mpi && job->absent != NO_RANK) {
        fail_rank(job, job->absent, EXIT_FAILURE,
                  orte_plan_is_spawned(job->plan) ? "exited without calling MPI_Init, for which its parent waits"
                                                  : "exited without calling MPI_Init, which other ranks have called");
    }
}

static char *describe_death(int wait_status)
{
    if (!WIFSIGNALED(wait_status)) {
        return orte_format("exited with status %d", WEXITSTATUS(wait_status));
    }
    char *signal = orte_signal_name(WTERMSIG(wait_status));
    char *death = orte_format("was killed by %s", signal);
    free(signal);
    return death;
}

static void judge_exit(orte_message_t *message)
{
    job_t *job = &head.jobs[orte_get_index(message, head.job_count)];
    int rank = orte_get_index(message, job->plan->settings.size);
    int wait_status = orte_get_int(message);
    int phase = orte_get_int(message);
    int status = WIFSIGNALED(wait_status) ? ORTE_SIGNAL_STATUS + WTERMSIG(wait_status) : WEXITSTATUS(wait_status);
    char *death = describe_death(wait_status);
    if (status != 0 && phase != ORTE_PHASE_FINALIZED) {
        fail_rank(job, rank, status, death);
    } else if (status != 0 && head.status == 0 && !head.failed) {
        char *name = orte_rank_name(job->plan, rank);
        report(status, orte_format("%s %s", name, death));
        free(name);
    } else if (phase == ORTE_PHASE_ACTIVE) {
        fail_rank(job, rank, EXIT_FAILURE, "exited without calling MPI_Finalize");
    } else if (phase == ORTE_PHASE_OUTSIDE && job->absent == NO_RANK) {
        job->absent = rank;
        check_attendance(job);
    }
    free(death);
    head.load[message->from]--;
    count_exit();
}

static void report_deadlock(char *picture)
{
    const bool ends = head.order->on_deadlock == ORTE_DEADLOCK_END;
    char *sentence = orte_format("deadlock: every live rank waits in MPI, and no message is on its way%s%s",
                                 ends ? "" : "; the job is left running", picture);
    free(picture);
    if (ends) {
        fail(STATUS_DEADLOCK, SIGTERM, sentence);
    } else {
        report(0, sentence);
    }
}

static void on_deadlock(void)
{
    if (!head.stopping) {
        orte_picture_take(DEADLOCK_MILLISECONDS, report_deadlock);
    }
}

static void note_joined(job_t *job)
{
    job->uses_mpi = true;
    head.uses_mpi = true;
    check_attendance(job);
    /* A patron is no rank of ours, so nothing could be proved about it. */
    if (head.order->on_deadlock != ORTE_DEADLOCK_IGNORE && !head.order->for_patron) {
        orte_deadlock_watch(on_deadlock);
    }
}

static void handle(orte_message_t *message)
{
    if (message->from < 0 || message->from >= head.nodes.count) {
        orte_fatal("a message claims to come from node %d, which does not exist", message->from);
    }
    switch (message->kind) {
    case ORTE_READY:
        orte_get_exactly(message, &head.resources[message->from], sizeof *head.resources);
        if (++head.ready == head.nodes.count && !head.stopping) {
            begin();
        }
        break;
    case ORTE_OUTPUT:
        orte_console_write(message);
        break;
    case ORTE_INPUT_TAKEN:
        orte_console_input_taken(orte_get_int(message));
        break;
    case ORTE_JOINED:
        note_joined(&head.jobs[orte_get_index(message, head.job_count)]);
        break;
    case ORTE_SWEPT:
        orte_deadlock_swept(message);
        break;
    case ORTE_PORTRAIT:
        orte_picture_add_portrait(message);
        break;
    case ORTE_EXITED:
        judge_exit(message);
        break;
    case ORTE_FAILED: {
        int status = orte_get_int(message);
        fail(status, SIGTERM, orte_copy(orte_get_text(message)));
        break;
    }
    case ORTE_FENCE:
        orte_fence_arrive(message);
        break;
    case ORTE_SPAWN: {
        const orte_plan_t *parent = head.jobs[orte_get_index(message, head.job_count)].plan;
        int rank = orte_get_index(message, parent->settings.size);
        size_t size = 0;
        const char *request = orte_get_bytes(message, &size);
        orte_spawn_begin(parent, rank, request, size);
        break;
    }
    case ORTE_CHECKED:
        orte_spawn_checked(message);
        break;
    default:
        break;
    }
}

static void quit(void *unused)
{
    (void)unused;
    opal_event_quit();
}

/* Writing the last output may have failed, and the report of that must be written too. */
static void quit_when_written(void *unused)
{
    (void)unused;
    orte_console_when_written(quit);
}

static void on_tree_finished(void)
{
    head.finished = true;
    orte_console_when_written(quit_when_written);
    if (head.impatient) {
        opal_event_after(READER_MILLISECONDS, quit, NULL);
    }
}

static void interrupt(int status, int signal, char *sentence)
{
    if (head.failed) {
        stop(SIGKILL);
    }
    fail(status, signal, sentence);
    head.impatient = true;
    if (head.finished) {
        opal_event_after(READER_MILLISECONDS, quit, NULL);
    }
}

static void report_time_out(char *picture)
{
    interrupt(STATUS_TIMED_OUT, SIGTERM,
              orte_format("the job has reached its time limit of %d second%s%s", head.order->timeout_seconds,
                          head.order->timeout_seconds == 1 ? "" : "s", picture));
    free(picture);
}

static void time_out(void *unused)
{
    (void)unused;
    if (head.uses_mpi && !head.stopping) {
        orte_picture_take(GLANCE_MILLISECONDS, report_time_out);
    } else {
        report_time_out(orte_copy(""));
    }
}

static void report_state(char *picture)
{
    report(0, orte_format("the ranks are here:%s", picture));
    free(picture);
}

static void suspend(void *unused)
{
    (void)unused;
    (void)raise(SIGSTOP);
}

static void on_signal(int signal)
{
    if (signal == SIGTSTP) {
        orte_tree_send_int(ORTE_TO_ALL, ORTE_SIGNAL, SIGSTOP);
        opal_event_after(head.nodes.count > 1 ? SUSPEND_MILLISECONDS : 0, suspend, NULL);
    } else if (signal == SIGCONT || signal == SIGUSR1 || signal == SIGUSR2) {
        if (signal == SIGUSR1 && head.uses_mpi && !head.stopping) {
            orte_picture_take(GLANCE_MILLISECONDS, report_state);
        }
        orte_tree_send_int(ORTE_TO_ALL, ORTE_SIGNAL, signal);
    } else {
        char *name = orte_signal_name(signal);
        interrupt(ORTE_SIGNAL_STATUS + signal, signal, orte_format("mpirun received %s, and stops the job", name));
        free(name);
    }
}

int orte_head_run(orte_order_t *order)
{
    static const orte_tree_hooks_t hooks = {orte_node_start, orte_node_handle, handle, on_tree_finished};
    head.order = order;
    orte_plan_complete(&order->plan, get_current_dir_name());
    orte_words_add(&head.nodes, orte_host_name());
    for (int i = 0; i < order->plan.settings.program_count; i++) {
        orte_hosts_number(&order->layout.hosts[i], &head.nodes);
    }
    head.resources = orte_allocate((size_t)head.nodes.count, sizeof *head.resources);
    head.load = orte_allocate((size_t)head.nodes.count, sizeof *head.load);
    orte_process_init(on_signal, orte_node_child_exited);
    if (order->timeout_seconds > 0) {
        opal_event_after((int64_t)order->timeout_seconds * MILLISECONDS_PER_SECOND, time_out, NULL);
    }
    orte_tree_start_root(&hooks, &head.nodes, order->through_slurm);
    opal_event_run();
    if (head.failed) {
        orte_patron_end();
    }
    return head.status;
}

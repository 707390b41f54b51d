#include "orte/server/crew.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "opal/util/tunable.h"
#include "orte/client/socket.h"
#include "orte/launch/tree.h"
#include "orte/server/environment.h"
#include "orte/server/pmix_host.h"
#include "orte/server/requests.h"
#include "orte/server/setting.h"

enum {
    FDS_PER_RANK = 6, /* two streams, the door, the channel and the lifeline's two ends */
    OWN_FDS = 32,
    PROBLEM_SIZE = 256,
};

static orte_crew_t **crews;
static int crew_count;

int orte_crew_count(void)
{
    return crew_count;
}

orte_crew_t *orte_crew_of(int job)
{
    return crews[job];
}

orte_crew_t *orte_crew_get(orte_message_t *message)
{
    return crews[orte_get_index(message, crew_count)];
}

orte_rank_t *orte_crew_rank(const orte_crew_t *crew, int rank)
{
    if (crew->count == 0 || rank < 0 || rank >= crew->plan.settings.size ||
        crew->plan.node_of[rank] != orte_tree_self()) {
        return NULL;
    }
    return &crew->ranks[orte_roster_places(crew->roster)[rank].local_rank];
}

orte_rank_t *orte_rank_next(const orte_rank_t *rank)
{
    int job = rank == NULL ? 0 : rank->crew->plan.settings.number;
    ptrdiff_t index = rank == NULL ? 0 : rank - rank->crew->ranks + 1;
    for (; job < crew_count; job++, index = 0) {
        if (index < crews[job]->count) {
            return &crews[job]->ranks[index];
        }
    }
    return NULL;
}

char *orte_rank_name(const orte_plan_t *plan, int rank)
{
    const char *host = orte_tree_name(plan->node_of[rank]);
    return !orte_plan_is_spawned(plan)
               ? orte_format("rank %d on %s", rank, host)
               : orte_format("rank %d of the spawned %s on %s", rank,
                             plan->programs[orte_plan_program_of(plan, rank)].arguments.items[0], host);
}

void orte_rank_fail(orte_rank_t *rank, int status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = orte_format_list(format, arguments);
    va_end(arguments);
    char *name = orte_rank_name(&rank->crew->plan, rank->rank);
    orte_output_drain(rank->outputs);
    orte_tree_fail(status, "%s%s", name, text);
    free(name);
    free(text);
}

char *orte_crew_ticket_prefix(const orte_crew_t *crew)
{
    return orte_format(ORTE_TICKET_VARIABLE "=%d:%" PRIu64 ":", ORTE_PROTOCOL_VERSION, crew->plan.settings.socket);
}

static bool fail_with_errno(const char *what)
{
    orte_tree_fail(EXIT_FAILURE, "cannot %s on %s: %s", what, orte_tree_name(orte_tree_self()), strerror(errno));
    return false;
}

/* Returns whether there is nothing to report. */
static bool report(orte_refusal_t refusal)
{
    if (refusal.status != 0) {
        orte_tree_fail(refusal.status, "%s", refusal.reason);
    }
    free(refusal.reason);
    return refusal.status == 0;
}

static uint64_t inode_of(int fd)
{
    struct stat status;
    return fstat(fd, &status) == 0 ? status.st_ino : 0;
}

/* A job numbers only the nodes that it has ranks on, in the order of their first ranks. */
static void fill_places(const orte_plan_t *plan, orte_roster_t *roster)
{
    orte_place_t *next = orte_allocate((size_t)orte_tree_size(), sizeof *next);
    orte_place_t *places = orte_roster_places(roster);
    for (int rank = 0; rank < plan->settings.size; rank++) {
        orte_place_t *place = &next[plan->node_of[rank]];
        if (place->local_rank == 0) {
            place->node = roster->job.node_count++;
        }
        places[rank] = *place;
        place->local_rank++;
    }
    roster->job.node = next[orte_tree_self()].node;
    free(next);
}

static int running_ranks(void)
{
    int running = 0;
    for (const orte_rank_t *rank = orte_rank_next(NULL); rank != NULL; rank = orte_rank_next(rank)) {
        running += rank->running;
    }
    return running;
}

static bool has_descriptors_for(int count)
{
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    int64_t needed = (int64_t)(running_ranks() + count) * FDS_PER_RANK + OWN_FDS;
    if ((rlim_t)needed > limit.rlim_cur) {
        orte_tree_fail(EXIT_FAILURE,
                       "%d ranks on %s need %" PRId64 " open files, but the hard limit (ulimit -Hn) is %ju", count,
                       orte_tree_name(orte_tree_self()), needed, (uintmax_t)limit.rlim_cur);
    }
    return (rlim_t)needed <= limit.rlim_cur;
}

static bool create_roster(orte_crew_t *crew, int count)
{
    const orte_settings_t *settings = &crew->plan.settings;
    orte_job_t job = {.id = settings->id,
                      .size = settings->size,
                      .local_size = count,
                      .universe_size = settings->universe_size,
                      .has_other_hosts = orte_tree_size() > 1,
                      .oversubscribed = running_ranks() + count > opal_topo_capacity()};
    memcpy(job.secret, settings->secret, sizeof job.secret);
    size_t size = orte_roster_size(&job);
    crew->roster_fd = memfd_create("osprey-roster", MFD_CLOEXEC);
    crew->memory_fd = memfd_create("osprey", MFD_CLOEXEC);
    if (crew->roster_fd < 0 || crew->memory_fd < 0 || ftruncate(crew->roster_fd, (off_t)size) != 0 ||
        (crew->roster = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, crew->roster_fd, 0)) == MAP_FAILED) {
        return fail_with_errno("create shared memory");
    }
    *crew->roster = (orte_roster_t){settings->socket, inode_of(crew->memory_fd), getpid(), "", job};
    memcpy(crew->roster->parent_port, settings->parent_port, ORTE_PORT_SIZE);
    fill_places(&crew->plan, crew->roster);
    return true;
}

static void create_ranks(orte_crew_t *crew, int count)
{
    crew->ranks = orte_allocate((size_t)count, sizeof *crew->ranks);
    for (int number = 0; number < crew->plan.settings.size; number++) {
        if (crew->plan.node_of[number] == orte_tree_self()) {
            orte_rank_t *rank = &crew->ranks[crew->count];
            *rank = (orte_rank_t){.crew = crew, .rank = number, .seat = &crew->roster->seats[crew->count++]};
            rank->seat->application = orte_plan_program_of(&crew->plan, number);
            opal_list_init(&rank->published);
            opal_list_init(&rank->lookups);
        }
    }
}

static void describe_rank(const orte_rank_t *rank, int door, const opal_topo_binding_t *binding,
                          orte_words_t *variables)
{
    const orte_crew_t *crew = rank->crew;
    char *ticket = orte_crew_ticket_prefix(crew);
    orte_words_set(variables, "%s%d:%d:%d:%d:", ticket, rank->rank, door, crew->roster_fd, crew->memory_fd);
    free(ticket);
    /* MPICH's library would take the lack of this for a job of one rank. Through it, we hear that library. */
    orte_words_set(variables, "PMI_FD=%d", door);
    if (binding->list != NULL && !binding->real) {
        orte_words_set(variables, OPAL_TOPO_BINDING_VARIABLE "=%s", binding->list);
    }
    orte_environment_add_rank(variables, &crew->roster->job, rank->rank, (int)(rank - crew->ranks));
    orte_pmix_add_variables(rank, variables);
}

static void report_binding(const orte_rank_t *rank, const opal_topo_binding_t *binding)
{
    char *name = orte_rank_name(&rank->crew->plan, rank->rank);
    char *line = binding->list == NULL ? orte_format("osprey: %s is not bound\n", name)
                                       : orte_format("osprey: %s is bound to processors %s\n", name, binding->list);
    orte_output_say(line);
    free(line);
    free(name);
}

static bool start_rank(orte_rank_t *rank, const orte_setting_t *setting, const opal_topo_binding_t *binding)
{
    orte_crew_t *crew = rank->crew;
    int door[2];
    orte_child_t child = {.program = setting->path,
                          .arguments = crew->plan.programs[setting->program].arguments.items,
                          .folder = setting->folder,
                          .bound = binding->list != NULL && binding->real ? &binding->mask : NULL};
    if (!orte_socket_pair(door) || (child.standard[0] = orte_input_open(&rank->input, &crew->plan, rank->rank)) < 0) {
        return fail_with_errno("open a rank's input");
    }
    if (!orte_output_open(rank->outputs, &crew->plan, rank->rank, &child.standard[1])) {
        return false;
    }
    orte_requests_add_door(crew, door[0], rank);
    rank->seat->door_inode = inode_of(door[1]);
    orte_words_t variables = {0};
    orte_words_add_all(&variables, setting->environment.items);
    describe_rank(rank, door[1], binding, &variables);
    child.environment = variables.items;
    memcpy(child.kept, (int[]){door[1], crew->roster_fd, crew->memory_fd}, sizeof child.kept);

    pid_t pid = orte_process_start(&child);
    bool started = pid > 0 || report(orte_setting_cannot_run(child.arguments[0]));
    orte_words_clear(&variables);
    close(door[1]);
    for (int fd = 0; fd < ORTE_STANDARD_FDS; fd++) {
        close(child.standard[fd]);
    }
    if (started) {
        rank->pid = pid;
        rank->running = true;
        if (!orte_lifeline_tie(&rank->lifeline, pid)) {
            kill(-pid, SIGKILL);
            return fail_with_errno("watch a rank");
        }
    }
    return started;
}

static void start_ranks(orte_crew_t *crew)
{
    char problem[PROBLEM_SIZE];
    opal_topo_binding_t *bindings = orte_allocate((size_t)crew->count, sizeof *bindings);
    bool going = opal_topo_map(&crew->plan.settings.policy, crew->count, bindings, problem, sizeof problem);
    if (!going) {
        orte_tree_fail(EXIT_FAILURE, "cannot bind ranks on %s: %s", orte_tree_name(orte_tree_self()), problem);
    }
    orte_setting_t setting = {.program = -1};
    for (int i = 0; i < crew->count; i++) {
        orte_rank_t *rank = &crew->ranks[i];
        if (going && crew->plan.settings.report_bindings) {
            report_binding(rank, &bindings[i]);
        }
        int program = rank->seat->application;
        going = going && (program == setting.program || report(orte_setting_prepare(&setting, &crew->plan, program))) &&
                start_rank(rank, &setting, &bindings[i]);
        free(bindings[i].list);
    }
    orte_setting_clear(&setting);
    free(bindings);
}

static void cut_lifelines(void *argument)
{
    orte_crew_t *crew = argument;
    for (int i = 0; i < crew->count; i++) {
        orte_lifeline_cut(&crew->ranks[i].lifeline);
    }
}

void orte_crew_note_exit(orte_rank_t *rank)
{
    orte_crew_t *crew = rank->crew;
    rank->running = false;
    orte_output_drain(rank->outputs);
    orte_requests_settle(rank);
    if (++crew->exited == crew->count) {
        opal_watch_close(&crew->listener);
        close(crew->roster_fd);
        close(crew->memory_fd);
        opal_event_after(opal_tunables.kill_after, cut_lifelines, crew);
    }
}

void orte_crew_launch(orte_message_t *message)
{
    orte_crew_t *crew = orte_allocate(1, sizeof *crew);
    orte_plan_get(message, &crew->plan);
    /* Two nodes may be one host under two names. */
    crew->plan.settings.socket += (uint64_t)orte_tree_self();
    opal_list_init(&crew->doors);
    crews = orte_grow(crews, (size_t)crew_count, sizeof(orte_crew_t *));
    crews[crew_count++] = crew;
    int count = 0;
    for (int rank = 0; rank < crew->plan.settings.size; rank++) {
        count += crew->plan.node_of[rank] == orte_tree_self();
    }
    if (count == 0 || !has_descriptors_for(count) || !create_roster(crew, count)) {
        return;
    }
    create_ranks(crew, count);
    if (orte_requests_listen(crew) || fail_with_errno("create a socket")) {
        orte_pmix_register(crew);
        start_ranks(crew);
    }
}

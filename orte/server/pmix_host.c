/* The server calls us on a thread of its own, so its requests only send messages, and the loop acts on those. */
#include "orte/server/pmix_host.h"

#include <inttypes.h>
#include <net/if.h>
#include <pmix.h>
#include <pmix_server.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "orte/launch/tree.h"
#include "orte/server/abi.h"

/* How to complete a request. It travels with the request as bytes, and only the node that made it reads them. */
typedef struct continuation {
    pmix_modex_cbfunc_t callback;
    void *argument;
} continuation_t;

static bool running;
static atomic_bool had_client;

static void name_job(const orte_plan_t *plan, pmix_nspace_t name)
{
    (void)snprintf(name, PMIX_MAX_NSLEN, "osprey-%016" PRIx64 "@%d", plan->settings.pmix_name, plan->settings.number);
}

static const orte_plan_t *plan_named(const pmix_nspace_t name)
{
    for (int job = 0; job < orte_crew_count(); job++) {
        pmix_nspace_t own;
        name_job(&orte_crew_of(job)->plan, own);
        if (strncmp(own, name, PMIX_MAX_NSLEN) == 0) {
            return &orte_crew_of(job)->plan;
        }
    }
    return NULL;
}

/* A library that our own rank uses may come and go through PMIx, and that says nothing about MPI. */
static pmix_status_t set_phase(const orte_rank_t *rank, orte_phase_t phase)
{
    if (atomic_load(&rank->seat->holder) == 0) {
        atomic_store(&rank->seat->phase, phase);
    }
    return PMIX_OPERATION_SUCCEEDED;
}

static pmix_status_t on_connected(const pmix_proc_t *process, void *rank, pmix_op_cbfunc_t callback, void *argument)
{
    (void)process;
    (void)callback;
    (void)argument;
    const orte_rank_t *client = rank;
    atomic_store(&had_client, true);
    if (client->rank == 0 && orte_abi_runs_open_mpi(client->pid)) {
        (void)fputs("osprey: rank 0 has loaded Open MPI's own library; add --abi openmpi to run it on Osprey's\n",
                    stderr);
    }
    return set_phase(rank, ORTE_PHASE_ACTIVE);
}

static pmix_status_t on_finalized(const pmix_proc_t *process, void *rank, pmix_op_cbfunc_t callback, void *argument)
{
    (void)process;
    (void)callback;
    (void)argument;
    return set_phase(rank, ORTE_PHASE_FINALIZED);
}

static pmix_status_t on_abort(const pmix_proc_t *process, void *object, int status, const char reason[],
                              pmix_proc_t victims[], size_t victim_count, pmix_op_cbfunc_t callback, void *argument)
{
    (void)process;
    (void)victims;
    (void)victim_count;
    const orte_rank_t *rank = object;
    char *name = orte_rank_name(&rank->crew->plan, rank->rank);
    bool explained = reason != NULL && reason[0] != '\0';
    orte_tree_fail(orte_exit_status(status), "%s aborted the job with status %d%s%s", name, status,
                   explained ? ": " : "", explained ? reason : "");
    free(name);
    callback(PMIX_SUCCESS, argument);
    return PMIX_SUCCESS;
}

static orte_message_t *new_request(orte_message_kind_t kind, const pmix_proc_t *processes, size_t count,
                                   continuation_t continuation)
{
    /* The head compares these as bytes, so nothing may follow a name's terminator. */
    pmix_proc_t *clean = orte_allocate(count, sizeof *clean);
    for (size_t i = 0; i < count; i++) {
        memcpy(clean[i].nspace, processes[i].nspace, strnlen(processes[i].nspace, PMIX_MAX_NSLEN));
        clean[i].rank = processes[i].rank;
    }
    orte_message_t *message = orte_message_new(kind);
    orte_put_bytes(message, clean, count * sizeof *clean);
    orte_put_bytes(message, &continuation, sizeof continuation);
    free(clean);
    return message;
}

static pmix_status_t on_fence(const pmix_proc_t processes[], size_t count, const pmix_info_t info[], size_t info_count,
                              char *data, size_t size, pmix_modex_cbfunc_t callback, void *argument)
{
    (void)info;
    (void)info_count;
    orte_message_t *message = new_request(ORTE_FENCE_HERE, processes, count, (continuation_t){callback, argument});
    orte_put_bytes(message, data, size);
    orte_tree_send(orte_tree_self(), message);
    free(data);
    return PMIX_SUCCESS;
}

static pmix_status_t on_modex(const pmix_proc_t *process, const pmix_info_t info[], size_t info_count,
                              pmix_modex_cbfunc_t callback, void *argument)
{
    (void)info;
    (void)info_count;
    orte_tree_send(orte_tree_self(), new_request(ORTE_MODEX, process, 1, (continuation_t){callback, argument}));
    return PMIX_SUCCESS;
}

static void copy_field(orte_message_t *from, orte_message_t *to)
{
    size_t size = 0;
    const char *bytes = orte_get_bytes(from, &size);
    orte_put_bytes(to, bytes, size);
}

/* Tells the head how many nodes take part, since it knows nothing of PMIx. */
static void pass_fence_on(orte_message_t *request)
{
    size_t size = 0;
    const char *processes = orte_get_bytes(request, &size);
    bool *takes_part = orte_allocate((size_t)orte_tree_size(), sizeof *takes_part);
    int nodes = 0;
    for (size_t offset = 0; offset < size; offset += sizeof(pmix_proc_t)) {
        pmix_proc_t process;
        memcpy(&process, processes + offset, sizeof process);
        const orte_plan_t *plan = plan_named(process.nspace);
        pmix_rank_t ranks = plan == NULL ? 0 : (pmix_rank_t)plan->settings.size;
        bool all = process.rank == PMIX_RANK_WILDCARD;
        for (pmix_rank_t rank = all ? 0 : process.rank; rank < ranks && (all || rank == process.rank); rank++) {
            nodes += !takes_part[plan->node_of[rank]];
            takes_part[plan->node_of[rank]] = true;
        }
    }
    free(takes_part);
    orte_message_t *message = orte_message_new(ORTE_FENCE);
    orte_put_int(message, nodes);
    orte_put_bytes(message, processes, size);
    copy_field(request, message);
    copy_field(request, message);
    orte_tree_send(ORTE_TO_HEAD, message);
}

/* `argument` is an ORTE_CONTINUE message that holds only the continuation so far. */
static void answer_modex(pmix_status_t status, char *data, size_t size, void *argument)
{
    orte_message_t *reply = argument;
    orte_put_int(reply, status);
    orte_put_bytes(reply, data, size);
    orte_tree_send(reply->to, reply);
}

/* The request goes first to the asker's own loop, which knows where the process runs, and from there to its node. */
static void serve_modex(orte_message_t *request)
{
    pmix_proc_t process;
    orte_get_exactly(request, &process, sizeof process);
    const orte_plan_t *plan = plan_named(process.nspace);
    bool known = plan != NULL && process.rank < (pmix_rank_t)plan->settings.size;
    bool elsewhere = known && plan->node_of[process.rank] != orte_tree_self();
    orte_message_t *next = orte_message_new(elsewhere ? ORTE_MODEX : ORTE_CONTINUE);
    if (elsewhere) {
        orte_bytes_append(&next->body, request->body.data, request->body.size);
        orte_tree_send(plan->node_of[process.rank], next);
        return;
    }
    next->to = request->from;
    copy_field(request, next);
    if (!known || !running || PMIx_server_dmodex_request(&process, answer_modex, next) != PMIX_SUCCESS) {
        answer_modex(PMIX_ERR_NOT_FOUND, NULL, 0, next);
    }
}

static void complete(orte_message_t *reply)
{
    continuation_t continuation;
    orte_get_exactly(reply, &continuation, sizeof continuation);
    pmix_status_t status = orte_get_int(reply);
    size_t size = 0;
    const char *data = orte_get_bytes(reply, &size);
    orte_bytes_t kept = {0};
    orte_bytes_append(&kept, data, size);
    continuation.callback(status, kept.data, size, continuation.argument, free, kept.data);
}

void orte_pmix_handle(orte_message_t *message)
{
    if (message->kind == ORTE_FENCE_HERE) {
        pass_fence_on(message);
    } else if (message->kind == ORTE_MODEX) {
        serve_modex(message);
    } else if (message->kind == ORTE_CONTINUE) {
        complete(message);
    }
}

static void add_number(void *list, const char *key, int number)
{
    PMIx_Info_list_add(list, key, &(uint32_t){(uint32_t)number}, PMIX_UINT32);
}

/* Takes the list. The caller destructs the array. */
static pmix_data_array_t to_array(void *list)
{
    pmix_data_array_t array = {0};
    PMIx_Info_list_convert(list, &array);
    PMIx_Info_list_release(list);
    return array;
}

/* Without it the server cannot listen, and says at length that nothing can go on. */
static bool has_loopback(void)
{
    struct ifreq interface = {.ifr_name = "lo"};
    int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    bool up = ioctl(fd, SIOCGIFFLAGS, &interface) == 0 && (interface.ifr_flags & IFF_UP) != 0;
    close(fd);
    return up;
}

static void start_server(void)
{
    static pmix_server_module_t module = {.client_connected = on_connected,
                                          .client_finalized = on_finalized,
                                          .abort = on_abort,
                                          .fence_nb = on_fence,
                                          .direct_modex = on_modex};
    /* The other stores keep files, which a killed daemon would leave behind, and they are slow to set up. */
    setenv("PMIX_MCA_gds", "hash", 1);
    /* Lent, not copied as PMIx_Info_list_add would: PMIx would otherwise discover the hardware a second time. */
    pmix_topology_t topology = {.source = "hwloc", .topology = opal_topo_handle()};
    pmix_info_t info[] = {
        {.key = PMIX_HOSTNAME, .value = {.type = PMIX_STRING, .data.string = (char *)orte_tree_name(orte_tree_self())}},
        {.key = PMIX_TOPOLOGY2, .value = {.type = PMIX_TOPO, .data.topo = &topology}},
    };
    running = PMIx_server_init(&module, info, topology.topology == NULL ? 1 : 2) == PMIX_SUCCESS;
}

static void append_item(orte_bytes_t *list, char separator, const char *item)
{
    if (list->size > 0) {
        list->data[list->size - 1] = separator;
    }
    orte_bytes_append(list, item, strlen(item) + 1);
}

static void add_map(void *list, const char *key, pmix_status_t (*compress)(const char *, char **), const char *text)
{
    char *map = NULL;
    if (compress(text, &map) == PMIX_SUCCESS) {
        PMIx_Info_list_add(list, key, map, PMIX_REGEX);
        free(map);
    }
}

/* PMIx derives most of what it tells clients from the list of nodes and the lists of their ranks. */
static void add_maps(void *list, const orte_crew_t *crew)
{
    const orte_job_t *job = &crew->roster->job;
    const orte_place_t *places = orte_roster_places(crew->roster);
    orte_bytes_t *ranks_of = orte_allocate((size_t)job->node_count, sizeof *ranks_of);
    orte_bytes_t hosts = {0};
    orte_bytes_t ranks = {0};
    for (int rank = 0; rank < job->size; rank++) {
        if (places[rank].local_rank == 0) {
            append_item(&hosts, ',', orte_tree_name(crew->plan.node_of[rank]));
        }
        char *number = orte_format("%d", rank);
        append_item(&ranks_of[places[rank].node], ',', number);
        free(number);
    }
    PMIx_Info_list_add(list, PMIX_LOCAL_PEERS, ranks_of[job->node].data, PMIX_STRING);
    for (int node = 0; node < job->node_count; node++) {
        append_item(&ranks, ';', ranks_of[node].data);
        orte_bytes_clear(&ranks_of[node]);
    }
    add_map(list, PMIX_NODE_MAP, PMIx_generate_regex, hosts.data);
    add_map(list, PMIX_PROC_MAP, PMIx_generate_ppn, ranks.data);
    orte_bytes_clear(&hosts);
    orte_bytes_clear(&ranks);
    free(ranks_of);
}

static void add_rank(void *list, const orte_rank_t *rank)
{
    void *own = PMIx_Info_list_start();
    uint16_t local_rank = (uint16_t)(rank - rank->crew->ranks);
    PMIx_Info_list_add(own, PMIX_RANK, &(pmix_rank_t){(pmix_rank_t)rank->rank}, PMIX_PROC_RANK);
    PMIx_Info_list_add(own, PMIX_LOCAL_RANK, &local_rank, PMIX_UINT16);
    PMIx_Info_list_add(own, PMIX_NODE_RANK, &local_rank, PMIX_UINT16);
    PMIx_Info_list_add(own, PMIX_HOSTNAME, orte_tree_name(orte_tree_self()), PMIX_STRING);
    add_number(own, PMIX_APPNUM, rank->seat->application);
    add_number(own, PMIX_NODEID, rank->crew->roster->job.node);
    pmix_data_array_t array = to_array(own);
    PMIx_Info_list_add(list, PMIX_PROC_DATA, &array, PMIX_DATA_ARRAY);
    PMIX_DATA_ARRAY_DESTRUCT(&array);
}

void orte_pmix_register(orte_crew_t *crew)
{
    if (!running && has_loopback()) {
        start_server();
    }
    if (!running) {
        return;
    }
    const orte_job_t *job = &crew->roster->job;
    pmix_nspace_t name;
    name_job(&crew->plan, name);
    void *list = PMIx_Info_list_start();
    PMIx_Info_list_add(list, PMIX_JOBID, name, PMIX_STRING);
    add_number(list, PMIX_JOB_SIZE, job->size);
    add_number(list, PMIX_UNIV_SIZE, job->universe_size);
    add_number(list, PMIX_MAX_PROCS, job->universe_size);
    add_number(list, PMIX_JOB_NUM_APPS, crew->plan.settings.program_count);
    add_number(list, PMIX_NUM_NODES, job->node_count);
    add_number(list, PMIX_LOCAL_SIZE, job->local_size);
    PMIx_Info_list_add(list, PMIX_LOCALLDR, &(pmix_rank_t){(pmix_rank_t)crew->ranks[0].rank}, PMIX_PROC_RANK);
    add_maps(list, crew);
    for (int i = 0; i < crew->count; i++) {
        add_rank(list, &crew->ranks[i]);
    }
    pmix_data_array_t array = to_array(list);
    PMIx_server_register_nspace(name, crew->count, array.array, array.size, NULL, NULL);
    PMIX_DATA_ARRAY_DESTRUCT(&array);
    /* All are registered before any starts, because each call waits for the server's thread to get a processor. */
    for (int i = 0; i < crew->count; i++) {
        pmix_proc_t process = {.rank = (pmix_rank_t)crew->ranks[i].rank};
        name_job(&crew->plan, process.nspace);
        PMIx_server_register_client(&process, geteuid(), getegid(), &crew->ranks[i], NULL, NULL);
    }
}

void orte_pmix_add_variables(const orte_rank_t *rank, orte_words_t *variables)
{
    pmix_proc_t process = {.rank = (pmix_rank_t)rank->rank};
    name_job(&rank->crew->plan, process.nspace);
    char **added = NULL;
    if (running && PMIx_server_setup_fork(&process, &added) == PMIX_SUCCESS) {
        for (char **variable = added; *variable != NULL; variable++) {
            orte_words_set(variables, "%s", *variable);
            free(*variable);
        }
        free(added);
    }
}

void orte_pmix_stop(void)
{
    /* It takes a tenth of a short job's time, and only files that clients have registered would outlast our exit. */
    if (running && atomic_load(&had_client)) {
        PMIx_server_finalize();
    }
    running = false;
}

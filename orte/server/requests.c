#include "orte/server/requests.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "orte/client/socket.h"
#include "orte/launch/tree.h"
#include "orte/server/watch.h"

/* When a wrapped rank dies, its wrapper usually exits next, with a status that says more than we know. */
enum { WRAPPER_MILLISECONDS = 300 };

typedef struct door {
    opal_link_t link;
    opal_watch_t *watch;
    orte_crew_t *crew;
    orte_rank_t *rank;
} door_t;

typedef struct note {
    opal_link_t link;
    char key[ORTE_KEY_SIZE];
    orte_bytes_t value;
} note_t;

typedef struct lookup {
    opal_link_t link;
    char key[ORTE_KEY_SIZE];
    int node;
    int rank;
} lookup_t;

static orte_packet_t packet;

void orte_requests_reply(int node, int job, int rank, bool success, const char *bytes, size_t size)
{
    orte_message_t *message = orte_message_new(ORTE_ANSWER);
    orte_put_int(message, job);
    orte_put_int(message, rank);
    orte_put_int(message, success);
    orte_put_bytes(message, bytes, size);
    orte_tree_send(node, message);
}

static void answer(const orte_rank_t *owner, lookup_t *lookup, bool success, const char *bytes, size_t size)
{
    orte_requests_reply(lookup->node, owner->crew->plan.settings.number, lookup->rank, success, bytes, size);
    opal_list_remove(&lookup->link);
    free(lookup);
}

static const note_t *find_note(orte_rank_t *rank, const char *key)
{
    OPAL_LIST_FOR_EACH (link, &rank->published) {
        const note_t *note = OPAL_CONTAINER_OF(link, note_t, link);
        if (strcmp(note->key, key) == 0) {
            return note;
        }
    }
    return NULL;
}

static void answer_lookups(orte_rank_t *rank)
{
    OPAL_LIST_FOR_EACH (link, &rank->lookups) {
        lookup_t *lookup = OPAL_CONTAINER_OF(link, lookup_t, link);
        const note_t *note = find_note(rank, lookup->key);
        if (note != NULL) {
            answer(rank, lookup, true, note->value.data, note->value.size);
        } else if (!rank->running && rank->pid != 0) {
            char *reason = orte_format("rank %d exited without publishing '%s'", rank->rank, lookup->key);
            answer(rank, lookup, false, reason, strlen(reason));
            free(reason);
        }
    }
}

void orte_requests_lookup(orte_message_t *message)
{
    const orte_crew_t *crew = orte_crew_get(message);
    int asker = orte_get_int(message);
    orte_rank_t *rank = orte_crew_rank(crew, orte_get_int(message));
    if (rank != NULL) {
        lookup_t *lookup = orte_allocate(1, sizeof *lookup);
        *lookup = (lookup_t){.node = message->from, .rank = asker};
        (void)snprintf(lookup->key, sizeof lookup->key, "%s", orte_get_text(message));
        opal_list_append(&rank->lookups, &lookup->link);
        answer_lookups(rank);
    }
}

void orte_requests_answer(orte_message_t *message)
{
    const orte_crew_t *crew = orte_crew_get(message);
    const orte_rank_t *rank = orte_crew_rank(crew, orte_get_int(message));
    packet.kind = orte_get_int(message) ? ORTE_REPLY_DONE : ORTE_REPLY_FAILED;
    size_t size = 0;
    const char *value = orte_get_bytes(message, &size);
    size = OPAL_MIN(size, sizeof packet.value);
    memcpy(packet.value, value, size);
    /* A rank has one request out at a time, so its socket has room. */
    if (rank != NULL && rank->channel != NULL) {
        orte_socket_send(opal_watch_fd(rank->channel), &packet, ORTE_PACKET_HEADER + size, NULL, 0);
    }
}

static void publish(orte_rank_t *rank, size_t size)
{
    note_t *note = orte_allocate(1, sizeof *note);
    memcpy(note->key, packet.key, sizeof note->key);
    orte_bytes_append(&note->value, packet.value, size);
    opal_list_append(&rank->published, &note->link);
    answer_lookups(rank);
}

static void forward_lookup(const orte_rank_t *rank)
{
    const orte_plan_t *plan = &rank->crew->plan;
    if (packet.number >= 0 && packet.number < plan->settings.size) {
        orte_message_t *message = orte_message_new(ORTE_LOOKUP);
        orte_put_int(message, plan->settings.number);
        orte_put_int(message, rank->rank);
        orte_put_int(message, packet.number);
        orte_put_text(message, packet.key);
        orte_tree_send(plan->node_of[packet.number], message);
    }
}

static void forward_spawn(const orte_rank_t *rank, size_t size)
{
    orte_message_t *message = orte_message_new(ORTE_SPAWN);
    orte_put_int(message, rank->crew->plan.settings.number);
    orte_put_int(message, rank->rank);
    orte_put_bytes(message, packet.value, size);
    orte_tree_send(ORTE_TO_HEAD, message);
}

static void abort_job(orte_rank_t *rank, size_t size)
{
    if (size == 0) {
        orte_rank_fail(rank, packet.number, " aborted the job with status %d", packet.number);
    } else if (orte_tree_size() > 1 || orte_plan_is_spawned(&rank->crew->plan)) {
        orte_rank_fail(rank, packet.number, ": %.*s", (int)size, packet.value);
    } else {
        orte_output_drain(rank->outputs);
        orte_tree_fail(packet.number, "rank %d: %.*s", rank->rank, (int)size, packet.value);
    }
}

static void check_wrapper(void *argument)
{
    orte_rank_t *rank = argument;
    if (rank->running) {
        orte_rank_fail(rank, EXIT_FAILURE, " ended without calling MPI_Finalize, though its wrapper still runs");
    }
}

static void read_channel(void *argument)
{
    orte_rank_t *rank = argument;
    while (rank->channel != NULL) {
        ssize_t length = orte_socket_receive(opal_watch_fd(rank->channel), &packet, sizeof packet, NULL, 0);
        if (length < 0 && errno == EAGAIN) {
            return;
        }
        packet.key[ORTE_KEY_SIZE - 1] = '\0';
        if (length < ORTE_PACKET_HEADER) {
            opal_watch_close(&rank->channel);
            if (atomic_load(&rank->seat->phase) == ORTE_PHASE_ACTIVE) {
                opal_event_after(WRAPPER_MILLISECONDS, check_wrapper, rank);
            }
        } else if (packet.kind == ORTE_REQUEST_PUBLISH) {
            publish(rank, (size_t)length - ORTE_PACKET_HEADER);
        } else if (packet.kind == ORTE_REQUEST_LOOKUP) {
            forward_lookup(rank);
        } else if (packet.kind == ORTE_REQUEST_SPAWN) {
            forward_spawn(rank, (size_t)length - ORTE_PACKET_HEADER);
        } else if (packet.kind == ORTE_REQUEST_PORTRAIT) {
            orte_watch_take_portrait(rank, packet.value, (size_t)length - ORTE_PACKET_HEADER);
        } else if (packet.kind == ORTE_REQUEST_ABORT) {
            abort_job(rank, (size_t)length - ORTE_PACKET_HEADER);
        }
    }
}

static void admit(orte_rank_t *rank, int channel)
{
    rank->channel = opal_watch_open(channel, read_channel, rank);
    if (!rank->crew->joined) {
        rank->crew->joined = true;
        orte_tree_send_int(ORTE_TO_HEAD, ORTE_JOINED, rank->crew->plan.settings.number);
    }
}

static void read_door(void *argument)
{
    static const char pmi_request[] = "cmd=";
    door_t *door = argument;
    int channel = -1;
    ssize_t length = orte_socket_receive(opal_watch_fd(door->watch), &packet, sizeof packet, &channel, 1);
    if (length < 0 && errno == EAGAIN) {
        return;
    }
    bool joins = length == ORTE_PACKET_HEADER && packet.kind == ORTE_REQUEST_JOIN;
    orte_rank_t *rank = joins ? orte_crew_rank(door->crew, packet.number) : NULL;
    if (rank != NULL && channel >= 0 && rank->channel == NULL) {
        admit(rank, channel);
        return;
    }
    if (channel >= 0) {
        close(channel);
    } else if (rank != NULL) {
        orte_rank_fail(rank, EXIT_FAILURE, " cannot join, because mpirun has too many open files");
    }
    if (length <= 0) {
        opal_watch_close(&door->watch);
        opal_list_remove(&door->link);
        free(door);
    } else if (door->rank != NULL && memcmp(&packet, pmi_request, strlen(pmi_request)) == 0) {
        orte_rank_fail(door->rank, EXIT_FAILURE,
                       " uses the library of MPICH or one of its relatives, which cannot run under this mpirun; "
                       "add --abi mpich to run it on Osprey's library");
    }
}

void orte_requests_add_door(orte_crew_t *crew, int fd, orte_rank_t *rank)
{
    door_t *door = orte_allocate(1, sizeof *door);
    *door = (door_t){.crew = crew, .rank = rank};
    door->watch = opal_watch_open(fd, read_door, door);
    opal_list_append(&crew->doors, &door->link);
}

static void accept_door(void *argument)
{
    orte_crew_t *crew = argument;
    int fd = orte_socket_accept(opal_watch_fd(crew->listener));
    if (fd >= 0) {
        orte_socket_send(fd, "", 1, (int[]){crew->roster_fd, crew->memory_fd}, 2);
        orte_requests_add_door(crew, fd, NULL);
    } else if (errno == EMFILE || errno == ENFILE) {
        opal_watch_pause(crew->listener);
        orte_tree_fail(EXIT_FAILURE, "a rank on %s cannot join: %s", orte_tree_name(orte_tree_self()), strerror(errno));
    }
}

bool orte_requests_listen(orte_crew_t *crew)
{
    int fd = orte_socket_listen(crew->plan.settings.socket);
    if (fd >= 0) {
        crew->listener = opal_watch_open(fd, accept_door, crew);
    }
    return fd >= 0;
}

void orte_requests_settle(orte_rank_t *rank)
{
    if (rank->channel == NULL) {
        OPAL_LIST_FOR_EACH (link, &rank->crew->doors) {
            door_t *door = OPAL_CONTAINER_OF(link, door_t, link);
            if (door->rank == rank || door->rank == NULL) {
                read_door(door);
            }
        }
    }
    read_channel(rank);
    answer_lookups(rank);
}

#include "ompi/runtime/portrait.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "ompi/object/search.h"
#include "ompi/p2p/protocol.h"
#include "ompi/request/idle.h"
#include "ompi/runtime/caller.h"
#include "opal/util/source.h"
#include "orte/client/pulse.h"

enum {
    MOST_LISTED = 4, /* of each of receives, sends and early messages */
    /* Naming an entry's communicator takes a search, which is not repeated for the whole of a long queue. */
    MOST_EXAMINED = 64,
};

/* A receive, a probe or a message, as the user sees it. */
typedef struct address {
    const ompi_comm_t *comm;
    int rank; /* in `comm` */
    int tag;
} address_t;

typedef struct portrait {
    FILE *text;
    address_t wanted[MOST_LISTED];
    int wanted_count;
    int sends;
} portrait_t;

/* ---- The call ---- */

static void write_call(FILE *text, bool waits)
{
    const ompi_caller_t caller = ompi_caller_find();
    char *place = caller.address != NULL ? opal_source_place(caller.address) : NULL;
    (void)fprintf(text, "%s\n%s %s\n", place != NULL ? place : "", waits ? "in" : "polling with",
                  caller.function != NULL ? caller.function : "an MPI call");
    free(place);
}

/* ---- What is pending ---- */

static bool receives_on(void *item, void *context)
{
    return ((const ompi_comm_t *)item)->context == *(const uint64_t *)context;
}

/* NULL for the communicators that windows and files keep for themselves, and for those that the user has freed. */
static const ompi_comm_t *comm_of(ompi_envelope_t envelope)
{
    uint64_t context = envelope.context - envelope.context % OMPI_LANES;
    return ompi_handle_search(OMPI_KIND_COMM, receives_on, &context);
}

static void write_comm(FILE *text, const ompi_comm_t *comm)
{
    char name[MPI_MAX_OBJECT_NAME];
    int length = 0;
    ompi_comm_get_name(comm, name, &length);
    for (int i = 0; i < length; i++) {
        name[i] = (unsigned char)name[i] < ' ' || name[i] == '\x7f' ? '?' : name[i];
    }
    if (length == 0) {
        (void)fprintf(text, "an unnamed communicator of %d rank%s", comm->size, comm->size == 1 ? "" : "s");
    } else {
        (void)fprintf(text, ompi_object_is_predefined(&comm->object) ? "%s" : "\"%s\"", name);
    }
}

static void write_address(FILE *text, address_t address)
{
    const ompi_proc_t *peer = address.rank == MPI_ANY_SOURCE ? NULL : ompi_comm_peer(address.comm, address.rank);
    if (peer == NULL) {
        (void)fputs("any rank", text);
    } else if (peer->job == ompi_procs.self->job) {
        (void)fprintf(text, "rank %c%d", ORTE_PORTRAIT_RANK, peer->rank);
    } else {
        (void)fprintf(text, "rank %d of another job", peer->rank);
    }
    if (address.tag == MPI_ANY_TAG) {
        (void)fputs(", any tag, on ", text);
    } else {
        (void)fprintf(text, ", tag %d, on ", address.tag);
    }
    write_comm(text, address.comm);
}

static void write_wanted(portrait_t *portrait, const char *verb, address_t address)
{
    portrait->wanted[portrait->wanted_count++] = address;
    (void)fprintf(portrait->text, "%s a message from ", verb);
    write_address(portrait->text, address);
    (void)fputc('\n', portrait->text);
}

static void write_collective(FILE *text, const ompi_comm_t *comm)
{
    (void)fputs("waits for a collective operation on ", text);
    write_comm(text, comm);
    (void)fputc('\n', text);
}

static void write_receives(portrait_t *portrait, ompi_subject_t subject)
{
    const ompi_comm_t *collective = subject.is_probe ? NULL : subject.comm;
    if (subject.comm != NULL && subject.is_probe) {
        write_wanted(portrait, "probes for", (address_t){subject.comm, subject.source, subject.tag});
    }
    int examined = 0;
    size_t listed = 0;
    /* The newest first: a blocking call's own is the last. */
    const opal_link_t *posted = &ompi_p2p.match.posted;
    for (opal_link_t *link = posted->previous; link != posted && examined++ < MOST_EXAMINED; link = link->previous) {
        const ompi_envelope_t envelope = OPAL_CONTAINER_OF(link, ompi_entry_t, link)->envelope;
        const ompi_comm_t *comm = comm_of(envelope);
        if (comm != NULL && ompi_envelope_is_users(envelope) && portrait->wanted_count < MOST_LISTED) {
            write_wanted(portrait, "waits for", (address_t){comm, envelope.source, envelope.tag});
            listed++;
        } else if (collective == NULL && envelope.context % OMPI_LANES == OMPI_LANE_COLLECTIVE) {
            collective = comm;
        }
    }
    if (portrait->wanted_count == MOST_LISTED && ompi_p2p.match.users_posted > listed) {
        (void)fputs("waits for more messages\n", portrait->text);
    }
    if (collective != NULL) {
        write_collective(portrait->text, collective);
    }
}

static bool carries(void *item, void *send)
{
    const ompi_comm_t *comm = item;
    const ompi_transfer_t *transfer = send;
    const int rank = ompi_group_rank_of(comm->remote_group, transfer->peer->proc);
    return rank != MPI_UNDEFINED && ompi_comm_context_at(comm, rank) == transfer->entry.envelope.context;
}

static bool write_send(void *item, void *argument)
{
    const ompi_transfer_t *transfer = item;
    portrait_t *portrait = argument;
    const ompi_comm_t *comm = ompi_handle_search(OMPI_KIND_COMM, carries, item);
    if (comm != NULL) {
        const int rank = ompi_group_rank_of(comm->remote_group, transfer->peer->proc);
        (void)fprintf(portrait->text, "waits to send %" PRId64 " bytes to ", transfer->total);
        write_address(portrait->text, (address_t){comm, rank, transfer->entry.envelope.tag});
        (void)fputc('\n', portrait->text);
    }
    return ++portrait->sends == MOST_LISTED;
}

/* The one thing that keeps a message from matching a receive, or NULL. */
static const char *near_miss(const portrait_t *portrait, const ompi_message_t *message)
{
    const ompi_envelope_t envelope = message->arrival.envelope;
    for (const address_t *wanted = portrait->wanted; wanted < portrait->wanted + portrait->wanted_count; wanted++) {
        const bool comm = wanted->comm->context != envelope.context;
        const bool tag = wanted->tag != MPI_ANY_TAG && wanted->tag != envelope.tag;
        const bool source =
            wanted->rank != MPI_ANY_SOURCE && ompi_comm_peer(wanted->comm, wanted->rank) != message->peer->proc;
        if (comm + tag + source == 1) {
            return comm ? "communicator" : tag ? "tag" : "source";
        }
    }
    return NULL;
}

/* Lists the early messages that are near misses, or those that are not. Returns how many. */
static int write_arrivals(const portrait_t *portrait, bool near)
{
    int listed = 0;
    int examined = 0;
    OPAL_LIST_FOR_EACH (link, &ompi_p2p.match.arrivals) {
        const ompi_message_t *message = OPAL_CONTAINER_OF(link, ompi_message_t, arrival.link);
        const ompi_envelope_t envelope = message->arrival.envelope;
        const char *difference = near_miss(portrait, message);
        if (!ompi_envelope_is_users(envelope) || (difference != NULL) != near) {
            continue;
        }
        if (listed == MOST_LISTED || examined++ == MOST_EXAMINED) {
            break;
        }
        const ompi_comm_t *comm = comm_of(envelope);
        if (comm != NULL) {
            (void)fprintf(portrait->text, "has not received %" PRId64 " bytes from ", message->bytes);
            write_address(portrait->text, (address_t){comm, envelope.source, envelope.tag});
            if (difference != NULL) {
                (void)fprintf(portrait->text, ": only the %s differs", difference);
            }
            (void)fputc('\n', portrait->text);
            listed++;
        }
    }
    return listed;
}

void ompi_portrait_send(bool waits)
{
    char *text = NULL;
    size_t size = 0;
    portrait_t portrait = {.text = open_memstream(&text, &size)};
    if (portrait.text == NULL) {
        return;
    }
    write_call(portrait.text, waits);
    write_receives(&portrait, ompi_idle.subject);
    (void)ompi_handle_search(OMPI_KIND_OUTGOING, write_send, &portrait);
    if (write_arrivals(&portrait, true) == 0) {
        (void)write_arrivals(&portrait, false);
    }
    if (fclose(portrait.text) == 0) {
        orte_client_send_portrait(text, size);
    }
    free(text);
}

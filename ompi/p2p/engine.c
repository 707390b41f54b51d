/* Starts, polls and drains the message engine. */
#include "ompi/p2p/protocol.h"

#include "ompi/request/idle.h"
#include "opal/sys/memcheck.h"
#include "orte/client/client.h"

ompi_p2p_t ompi_p2p;

/* None under Memcheck, whose checks lie on the slow ways only. */
static int shortcuts_per_pass;

static OPAL_NOINLINE bool poll_the_rest(bool moved)
{
    if (ompi_network != NULL) {
        ompi_p2p.passes++;
        /* A burst that was held back goes first: what we wait for is probably the answer to it. */
        moved |= !opal_list_is_empty(&ompi_p2p.busy_peers) && ompi_outgoing_pump();
        ompi_p2p.reads_network = true;
        moved |= ompi_network->poll();
        ompi_p2p.reads_network = false;
    }
    if (!opal_list_is_empty(&ompi_p2p.busy_peers)) {
        moved |= ompi_outgoing_pump();
    }
    for (int pieces = 1; ompi_p2p.has_traded && pieces < OMPI_FRAMES_PER_PASS; pieces++) {
        ompi_p2p.has_traded = false;
        moved |= ompi_shm_poll();
        moved |= ompi_outgoing_pump();
    }
    if (!opal_list_is_empty(&ompi_p2p.offered)) {
        moved |= ompi_incoming_fetch();
    }
    return moved;
}

static bool poll(void)
{
    ompi_p2p.shortcuts_left = shortcuts_per_pass;
    const bool moved = ompi_shm_poll();
    const bool is_all =
        ompi_network == NULL && opal_list_is_empty(&ompi_p2p.busy_peers) && opal_list_is_empty(&ompi_p2p.offered);
    return is_all ? moved : poll_the_rest(moved);
}

/* Memcheck does not see other processes write, and would remember what this one last left in shared memory. */
static bool deliver_defined(ompi_proc_t *from, uint8_t type, ompi_header_t header, const void *payload, size_t length)
{
    opal_memcheck_define(payload, length);
    return ompi_incoming_deliver(from, type, header, payload, length);
}

int ompi_p2p_init(void)
{
    static bool started;
    if (started) {
        return MPI_SUCCESS;
    }
    ompi_match_init(&ompi_p2p.match);
    opal_list_init(&ompi_p2p.busy_peers);
    opal_list_init(&ompi_p2p.offered);
    shortcuts_per_pass = opal_memcheck_is_on ? 0 : OMPI_SHORTCUTS_PER_PASS;
    const ompi_frame_handlers_t handlers = {opal_memcheck_is_on ? deliver_defined : ompi_incoming_deliver,
                                            ompi_incoming_place};
    int err = ompi_request_init();
    err = err ? err : ompi_transport_init(handlers);
    if (err == MPI_SUCCESS) {
        ompi_progress_init(poll, &ompi_segment.desks[ompi_segment.rank].bell, orte_job.oversubscribed);
        started = true;
    }
    return err;
}

void ompi_p2p_drain(void)
{
    for (ompi_wait_t wait = {0};
         ompi_p2p.unanswered > 0 || ompi_p2p.incoming > 0 || !opal_list_is_empty(&ompi_p2p.busy_peers);) {
        ompi_wait_step(&wait);
    }
    /* Requests that users freed while active are destroyed by tasks. */
    ompi_progress();
    if (ompi_network != NULL) {
        ompi_idle.timed_waits++;
        ompi_network->quiesce();
        ompi_idle.timed_waits--;
    }
}

void ompi_protocol_violated(const ompi_peer_t *peer, const char *how)
{
    ompi_fatal("rank %d broke the message protocol: it sent %s", peer->proc->rank, how);
}

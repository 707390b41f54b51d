#include "ompi/transport/peer.h"

#include <stdlib.h>

#include "ompi/transport/networks.h"
#include "opal/sys/memcheck.h"
#include "opal/util/tunable.h"

/* Up to this size a payload is cheaper to copy into a network's buffer than to lend. */
enum { NETWORK_COPY_LIMIT = 16 << 10 };

ompi_frame_handlers_t ompi_frame_handlers;
const ompi_network_t *ompi_network;
int64_t ompi_network_balance;

int ompi_transport_open_network(void)
{
    return ompi_network != NULL ? MPI_SUCCESS : ompi_network_open(&ompi_network);
}

int ompi_transport_init(ompi_frame_handlers_t handlers)
{
    ompi_frame_handlers = handlers;
    int err = ompi_shm_init();
    for (int index = 0; index < ompi_procs.count && err == MPI_SUCCESS; index++) {
        if (ompi_procs.table[index]->local_rank < 0) {
            return ompi_transport_open_network();
        }
    }
    return err;
}

ompi_peer_t *ompi_peer_create(ompi_proc_t *proc)
{
    ompi_peer_t *peer = calloc(1, sizeof *peer);
    if (peer == NULL) {
        ompi_fatal("no memory to exchange messages with rank %d", proc->rank);
    }
    peer->proc = proc;
    peer->is_self = proc->local_rank == ompi_segment.rank;
    peer->direct = proc->local_rank >= 0 && !opal_tunables.check;
    if (proc->local_rank >= 0) {
        ompi_shm_link_init(&peer->shm, proc->local_rank);
    } else if (ompi_transport_open_network() == MPI_SUCCESS) {
        peer->network = ompi_network;
    } else {
        ompi_fatal("cannot open a network to reach rank %d", proc->rank);
    }
    opal_list_init(&peer->backlog);
    opal_list_init(&peer->streams);
    opal_list_init(&peer->written);
    opal_list_init(&peer->busy);
    proc->peer = peer;
    return peer;
}

/* Copies part of `data` into a frame on the network, unless that can take fewer than `least` bytes. */
static bool send_copy(const ompi_peer_t *peer, uint8_t type, ompi_header_t header, const ompi_data_t *data,
                      int64_t offset, size_t least, size_t *length)
{
    void *room = peer->network->reserve(peer->proc, length);
    if (room == NULL || *length < least) {
        return false;
    }
    if (*length > 0) {
        ompi_data_pack(data, offset, room, *length);
    }
    if (OPAL_UNLIKELY(opal_memcheck_is_on)) {
        /* The data has been checked by its type. The system call would be blamed for mere padding. */
        opal_memcheck_define(room, *length);
    }
    peer->network->commit(peer->proc, type, header, *length);
    ompi_network_balance++;
    return true;
}

/* What we send ourselves needs no copy in shared memory, unless it would overtake frames there. */
static bool delivers_at_once(const ompi_peer_t *peer)
{
    return peer->is_self && ompi_shm_has_read_own(&peer->shm);
}

/* Returns how many bytes it has delivered. */
static size_t deliver_to_self(const ompi_peer_t *peer, uint8_t type, ompi_header_t header, const ompi_data_t *data,
                              int64_t offset, size_t length)
{
    /* Empty data may have no address, and a payload must. */
    if (ompi_data_is_contiguous(data) && length > 0) {
        ompi_frame_handlers.deliver(peer->proc, type, header, ompi_address_add(ompi_data_start(data), offset), length);
    } else {
        char stage[OMPI_DATA_STAGE];
        length = OPAL_MIN(length, sizeof stage);
        ompi_data_pack(data, offset, stage, length);
        ompi_frame_handlers.deliver(peer->proc, type, header, stage, length);
    }
    /* Another thread may be probing for it. */
    ompi_shm_wake(ompi_segment.rank);
    return length;
}

bool ompi_peer_send_small(ompi_peer_t *peer, uint8_t type, ompi_header_t header, const void *payload, size_t length)
{
    if (peer->network == NULL) {
        return ompi_shm_send_small(&peer->shm, type, header, payload, length);
    }
    const ompi_data_t data = ompi_data_of_bytes(payload, (int64_t)length);
    return send_copy(peer, type, header, &data, 0, length, &length);
}

bool ompi_peer_send_whole(ompi_peer_t *peer, uint8_t type, ompi_header_t header, const ompi_data_t *data)
{
    size_t length = (size_t)data->bytes;
    if (delivers_at_once(peer)) {
        return length <= OMPI_DATA_STAGE && deliver_to_self(peer, type, header, data, 0, length) == length;
    }
    if (peer->network == NULL) {
        return length <= OMPI_SHM_WHOLE && ompi_shm_send_whole(&peer->shm, type, header, data);
    }
    return length <= NETWORK_COPY_LIMIT && send_copy(peer, type, header, data, 0, length, &length);
}

size_t ompi_peer_send_piece(ompi_peer_t *peer, uint8_t type, ompi_header_t header, const ompi_data_t *data,
                            int64_t offset, int64_t length)
{
    if (delivers_at_once(peer)) {
        return deliver_to_self(peer, type, header, data, offset, (size_t)length);
    }
    if (peer->network == NULL) {
        return ompi_shm_send_piece(&peer->shm, type, header, data, offset, length);
    }
    size_t piece = (size_t)length;
    if (piece > NETWORK_COPY_LIMIT && ompi_data_is_contiguous(data) && !opal_memcheck_is_on) {
        piece = peer->network->lend(peer->proc, type, header, ompi_data_start(data) + offset, piece);
        ompi_network_balance += piece > 0;
        return piece;
    }
    return send_copy(peer, type, header, data, offset, 1, &piece) ? piece : 0;
}

/* The memory of messages that came before their receive, and the brake on those who send them. */
#include "ompi/p2p/protocol.h"

#include <stdlib.h>

enum {
    SHORTEST_PAYLOAD = sizeof(ompi_start_t),
    /* The shortest messages are recycled, since malloc would be most of their cost. So are those of a page or more,
     * in sizes that are powers of two, since malloc would give their pages back and fault them in again. */
    SHORTEST_ROUNDED = 4096,
    SIZE_CLASSES = 32,
    MOST_RECYCLED_BYTES = 4 << 20,
};

/* Chained through their `arrival.link`. */
static opal_link_t *recycled[SIZE_CLASSES];
static size_t recycled_bytes;
static int64_t bytes_held;
static bool any_paused;

static size_t size_of(int64_t bytes, bool eager)
{
    return sizeof(ompi_message_t) + (eager && bytes > SHORTEST_PAYLOAD ? (size_t)bytes : SHORTEST_PAYLOAD);
}

/* The list for messages of `*size` bytes, or NULL. It raises the size to that of the list's members. */
static opal_link_t **list_for(size_t *size)
{
    if (*size == size_of(0, true)) {
        return &recycled[0];
    }
    if (*size < SHORTEST_ROUNDED || *size > MOST_RECYCLED_BYTES) {
        return NULL;
    }
    const int bits = 64 - __builtin_clzll(*size - 1);
    *size = (size_t)1 << bits;
    return &recycled[bits];
}

static ompi_message_t *allocate(size_t size)
{
    opal_link_t **list = list_for(&size);
    if (list == NULL || *list == NULL) {
        return malloc(size);
    }
    ompi_message_t *message = OPAL_CONTAINER_OF(*list, ompi_message_t, arrival.link);
    *list = (*list)->next;
    recycled_bytes -= size;
    return message;
}

static void recycle(ompi_message_t *message, size_t size)
{
    opal_link_t **list = list_for(&size);
    if (list == NULL || recycled_bytes + size > MOST_RECYCLED_BYTES) {
        free(message);
        return;
    }
    message->arrival.link.next = *list;
    *list = &message->arrival.link;
    recycled_bytes += size;
}

static OPAL_COLD void resume_senders(void)
{
    any_paused = false;
    for (int index = 0; index < ompi_procs.count; index++) {
        ompi_peer_t *peer = ompi_procs.table[index]->peer;
        if (peer != NULL && peer->pausing) {
            peer->pausing = false;
            ompi_outgoing_control(peer, OMPI_FRAME_RESUME, (ompi_header_t){0});
        }
    }
}

ompi_message_t *ompi_unexpected_add(ompi_peer_t *peer, ompi_envelope_t envelope, int64_t bytes, bool eager)
{
    const size_t size = size_of(bytes, eager);
    ompi_message_t *message = allocate(size);
    if (message == NULL) {
        ompi_fatal("no memory for a message of %" PRId64 " bytes from rank %d, tag %d, that came before its receive",
                   bytes, envelope.source, envelope.tag);
    }
    message->arrival.envelope = envelope;
    message->peer = peer;
    message->bytes = bytes;
    message->stored = 0;
    message->send_id = 0;
    message->eager = eager;
    ompi_match_add_arrival(&ompi_p2p.match, &message->arrival);
    opal_tunables.unexpected_messages++;

    bytes_held += (int64_t)size;
    if (OPAL_UNLIKELY(bytes_held > opal_tunables.unexpected_limit) && !peer->pausing) {
        peer->pausing = true;
        any_paused = true;
        ompi_outgoing_control(peer, OMPI_FRAME_PAUSE, (ompi_header_t){0});
    }
    return message;
}

void ompi_unexpected_free(ompi_message_t *message)
{
    const size_t size = size_of(message->bytes, message->eager);
    recycle(message, size);
    bytes_held -= (int64_t)size;
    /* The gap below the limit keeps senders from being stopped and started for every message. */
    if (OPAL_UNLIKELY(any_paused) && bytes_held <= opal_tunables.unexpected_limit / 4 * 3) {
        resume_senders();
    }
}

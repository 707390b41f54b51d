#include "ompi/transport/tcp/stream.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

#include "ompi/transport/networks.h"
#include "opal/util/tunable.h"

enum {
    ALIGNMENT = 8,
    ENVELOPE_SIZE = sizeof(ompi_tcp_envelope_t),
    /* Holds a packed message of 64 KiB whole, beside a burst of small ones. */
    BATCH_SIZE = 96 << 10,
    BATCH_PIECES = 64,
    /* Rather than cut a frame shorter than this, the batch is written first. */
    SHORTEST_CUT = 8 << 10,
    /* Copying this much costs less than a piece of its own in the system call. */
    SHORTEST_LOAN = 2 << 10,
    /* Enough for the neighbours of a halo exchange. */
    MAX_SPARE_BATCHES = 8,
    /* Whatever part of a long payload comes with the first read is copied twice, so this is modest. It
     * holds a message of 16 KiB with its envelopes. */
    INPUT_SIZE = 17 << 10,
    /* One busy connection must not keep the others waiting. */
    READS_PER_TURN = 8,
};

/* What goes out in one system call: pieces of `bytes`, with lent payloads between them. */
typedef struct ompi_tcp_batch {
    struct ompi_tcp_batch *next_spare;
    size_t used;
    size_t first_piece; /* those before it are written */
    size_t piece_count;
    struct iovec pieces[BATCH_PIECES];
    _Alignas(ALIGNMENT) char bytes[BATCH_SIZE];
} batch_t;

static batch_t *spare_batches;
static int spare_count;

static size_t padding_after(size_t length)
{
    return -length % ALIGNMENT;
}

/* ---- Writing ---- */

static batch_t *batch_of(ompi_tcp_writer_t *writer)
{
    if (writer->batch == NULL) {
        batch_t *batch = spare_batches;
        if (batch == NULL) {
            batch = ompi_network_allocate(sizeof *batch);
        } else {
            spare_batches = batch->next_spare;
            spare_count--;
        }
        batch->used = 0;
        batch->first_piece = 0;
        batch->piece_count = 0;
        writer->batch = batch;
    }
    return writer->batch;
}

void ompi_tcp_writer_discard(ompi_tcp_writer_t *writer)
{
    if (writer->batch != NULL && spare_count < MAX_SPARE_BATCHES) {
        writer->batch->next_spare = spare_batches;
        spare_batches = writer->batch;
        spare_count++;
    } else {
        free(writer->batch);
    }
    writer->batch = NULL;
}

static void add_piece(batch_t *batch, const void *start, size_t size)
{
    if (batch->piece_count > batch->first_piece) {
        struct iovec *last = &batch->pieces[batch->piece_count - 1];
        if ((char *)last->iov_base + last->iov_len == start) {
            last->iov_len += size;
            return;
        }
    }
    batch->pieces[batch->piece_count++] = (struct iovec){.iov_base = (void *)start, .iov_len = size};
}

static void add_envelope(ompi_tcp_writer_t *writer, uint8_t type, ompi_header_t header, size_t length,
                         size_t bytes_behind)
{
    batch_t *batch = writer->batch;
    writer->said_goodbye = type == OMPI_TCP_GOODBYE;
    const ompi_tcp_envelope_t envelope = {.length = (uint32_t)length, .type = type, .header = header};
    memcpy(batch->bytes + batch->used, &envelope, ENVELOPE_SIZE);
    add_piece(batch, batch->bytes + batch->used, ENVELOPE_SIZE + bytes_behind);
    batch->used += ENVELOPE_SIZE + bytes_behind;
}

void *ompi_tcp_writer_reserve(ompi_tcp_writer_t *writer, size_t *length)
{
    batch_t *batch = batch_of(writer);
    if (batch->used + ENVELOPE_SIZE + OPAL_MIN(*length, SHORTEST_CUT) > BATCH_SIZE ||
        batch->piece_count == BATCH_PIECES) {
        return NULL;
    }
    const size_t room = BATCH_SIZE - batch->used - ENVELOPE_SIZE;
    if (*length > room) {
        *length = room - room % OMPI_FRAME_GRAIN;
    }
    return batch->bytes + batch->used + ENVELOPE_SIZE;
}

void ompi_tcp_writer_commit(ompi_tcp_writer_t *writer, uint8_t type, ompi_header_t header, size_t length)
{
    batch_t *batch = writer->batch;
    memset(batch->bytes + batch->used + ENVELOPE_SIZE + length, 0, padding_after(length));
    add_envelope(writer, type, header, length, length + padding_after(length));
}

size_t ompi_tcp_writer_lend(ompi_tcp_writer_t *writer, uint8_t type, ompi_header_t header, const void *payload,
                            size_t length)
{
    if (length < SHORTEST_LOAN) {
        void *room = ompi_tcp_writer_reserve(writer, &length);
        if (room == NULL) {
            return 0;
        }
        memcpy(room, payload, length);
        ompi_tcp_writer_commit(writer, type, header, length);
        return length;
    }
    enum { PIECES_OF_A_LOAN = 3 };
    static const char zeros[ALIGNMENT];
    batch_t *batch = batch_of(writer);
    if (batch->used + ENVELOPE_SIZE > BATCH_SIZE || batch->piece_count + PIECES_OF_A_LOAN > BATCH_PIECES) {
        return 0;
    }
    length = OPAL_MIN(length, OMPI_TCP_MAX_PAYLOAD);
    add_envelope(writer, type, header, length, 0);
    add_piece(batch, payload, length);
    if (padding_after(length) > 0) {
        add_piece(batch, zeros, padding_after(length));
    }
    return length;
}

static void drop_written(batch_t *batch, size_t written)
{
    for (; batch->first_piece < batch->piece_count; batch->first_piece++) {
        struct iovec *piece = &batch->pieces[batch->first_piece];
        if (written < piece->iov_len) {
            *piece = (struct iovec){.iov_base = (char *)piece->iov_base + written, .iov_len = piece->iov_len - written};
            return;
        }
        written -= piece->iov_len;
    }
}

int ompi_tcp_writer_write(ompi_tcp_writer_t *writer, int fd)
{
    batch_t *batch = writer->batch;
    if (batch != NULL && batch->first_piece < batch->piece_count) {
        struct iovec *first = &batch->pieces[batch->first_piece];
        const struct msghdr message = {.msg_iov = first, .msg_iovlen = batch->piece_count - batch->first_piece};
        const ssize_t written = message.msg_iovlen == 1 ? send(fd, first->iov_base, first->iov_len, MSG_NOSIGNAL)
                                                        : sendmsg(fd, &message, MSG_NOSIGNAL);
        if (written < 0) {
            return errno;
        }
        opal_tunables.tcp_writes++;
        drop_written(batch, (size_t)written);
        if (batch->first_piece < batch->piece_count) {
            return EAGAIN;
        }
    }
    ompi_tcp_writer_discard(writer);
    return 0;
}

/* ---- Reading ---- */

void ompi_tcp_reader_discard(ompi_tcp_reader_t *reader)
{
    if (reader->is_staged) {
        free(reader->payload);
    }
    reader->is_staged = false;
    reader->payload = NULL;
    reader->payload_got = 0;
    reader->envelope_got = 0;
}

static void deliver(ompi_tcp_reader_t *reader, ompi_proc_t *from, const void *payload)
{
    const ompi_tcp_envelope_t *envelope = &reader->envelope;
    if (!reader->heard_goodbye) {
        ompi_network_deliver(from, (uint8_t)envelope->type, envelope->header, payload, envelope->length);
    }
    reader->padding = padding_after(envelope->length);
    ompi_tcp_reader_discard(reader);
}

static void await_payload(ompi_tcp_reader_t *reader, ompi_proc_t *from)
{
    const ompi_tcp_envelope_t *envelope = &reader->envelope;
    reader->payload = ompi_frame_handlers.place(from, (uint8_t)envelope->type, envelope->header, envelope->length);
    if (reader->payload == NULL) {
        reader->payload = ompi_network_allocate(envelope->length);
        reader->is_staged = true;
    }
}

static void count_payload(ompi_tcp_reader_t *reader, ompi_proc_t *from, size_t size)
{
    reader->payload_got += size;
    if (reader->payload_got == reader->envelope.length) {
        deliver(reader, from, reader->payload);
    }
}

static bool is_well_formed(const ompi_tcp_envelope_t *envelope)
{
    return envelope->type < OMPI_FRAME_PRIVATE ? envelope->length <= OMPI_TCP_MAX_PAYLOAD
                                               : envelope->type == OMPI_TCP_GOODBYE && envelope->length == 0;
}

/* Takes bytes that follow no partial payload. Returns false for a malformed frame. */
static bool parse(ompi_tcp_reader_t *reader, ompi_proc_t *from, const char *next, const char *end)
{
    while (next < end) {
        const size_t skipped = OPAL_MIN(reader->padding, (size_t)(end - next));
        reader->padding -= skipped;
        next += skipped;

        const size_t taken = OPAL_MIN(ENVELOPE_SIZE - reader->envelope_got, (size_t)(end - next));
        memcpy((char *)&reader->envelope + reader->envelope_got, next, taken);
        reader->envelope_got += taken;
        next += taken;
        if (reader->envelope_got < ENVELOPE_SIZE) {
            break;
        }
        if (!is_well_formed(&reader->envelope)) {
            return false;
        }
        reader->heard_goodbye = reader->envelope.type == OMPI_TCP_GOODBYE;
        if (reader->envelope.length > (size_t)(end - next)) {
            await_payload(reader, from);
            memcpy(reader->payload, next, (size_t)(end - next));
            count_payload(reader, from, (size_t)(end - next));
            break;
        }
        deliver(reader, from, next);
        next += reader->envelope.length;
    }
    return true;
}

/* One system call. `*is_drained` tells whether it got less than it had room for. */
static int read_once(ompi_tcp_reader_t *reader, int fd, ompi_proc_t *from, bool *is_drained)
{
    static _Alignas(OMPI_FRAME_GRAIN) char input[ALIGNMENT + INPUT_SIZE];
    const bool in_payload = reader->payload != NULL;
    const size_t missing = in_payload ? reader->envelope.length - reader->payload_got : 0;
    const size_t padding = in_payload ? padding_after(reader->envelope.length) : reader->padding;
    /* Bytes land at their offset in the stream modulo the alignment, so a whole payload is aligned. */
    char *start = input + (reader->envelope_got - padding) % ALIGNMENT;
    /* After a long payload another is likely, so only its envelope is taken. */
    const size_t room = in_payload && reader->envelope.length > INPUT_SIZE ? padding + ENVELOPE_SIZE : INPUT_SIZE;
    ssize_t got = 0;
    if (in_payload) {
        struct iovec pieces[] = {{reader->payload + reader->payload_got, missing}, {start, room}};
        got = recvmsg(fd, &(struct msghdr){.msg_iov = pieces, .msg_iovlen = OPAL_COUNT_OF(pieces)}, 0);
    } else {
        got = recv(fd, start, room, 0);
    }
    if (got <= 0) {
        return got == 0 ? ENOTCONN : errno;
    }
    *is_drained = (size_t)got < missing + room;
    if (in_payload) {
        count_payload(reader, from, OPAL_MIN((size_t)got, missing));
    }
    return (size_t)got <= missing || parse(reader, from, start, start + ((size_t)got - missing)) ? 0 : EPROTO;
}

int ompi_tcp_reader_read(ompi_tcp_reader_t *reader, int fd, ompi_proc_t *from)
{
    bool is_drained = false;
    for (int reads = 0; reads < READS_PER_TURN && !is_drained; reads++) {
        const int failure = read_once(reader, fd, from, &is_drained);
        if (failure != 0) {
            return failure == EAGAIN && reads > 0 ? 0 : failure;
        }
    }
    return 0;
}

/* Floors: moving data between ranks in bare C, with no envelopes, queues or checks.
 *
 * A group that uses the channel names the ways to try in its line "floor:", and the fastest counts. With `cached` and
 * `streaming`, pieces are written to a wide ring by those kinds of store. With `returning` they are written to the
 * buffers that the rank has just read. */
#ifndef TEST_BENCH_BARE_H
#define TEST_BENCH_BARE_H

#include "test/bench/bench.h"

/* Collective. Zeroed memory that all ranks share, for the rest of the run. */
__attribute__((returns_nonnull)) void *bare_share(size_t size);

/* Collective, for any number of ranks. The last to arrive on each processor spins, and the others yield. */
void bare_barrier(void);

/* Stores a piece that has arrived; memcpy is one. Every piece but the last is a multiple of 64 bytes. */
typedef void *bare_store_t(void *to, const void *piece, size_t length);

/* Between ranks 0 and 1: sends `outgoing` and receives `incoming`, through a pipeline of two copies. NULL leaves a
 * direction out; a size of 0 still signals. Up to 56 bytes share the line of their flag. */
void bare_move(const void *outgoing, size_t outgoing_size, void *incoming, size_t incoming_size, bare_store_t *store);

static inline void bare_send(const void *buffer, size_t size)
{
    bare_move(buffer, size, NULL, 0, NULL);
}

static inline void bare_recv(void *buffer, size_t size)
{
    bare_move(NULL, 0, buffer, size, memcpy);
}

/* The least that two copies cost where ranks take turns: they pass through a buffer that never leaves this processor's
 * cache. NULL leaves one out. */
void bare_copy_twice(void *to, const void *from, size_t size, bare_store_t *store);

/* For the harness. Collective. */
void bare_open(void);

#endif

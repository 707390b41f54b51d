/* The node's shared memory. It is valid while still zero, so ranks use it without waiting for each other.
 *
 * It grows linearly with the ranks, and only pages that are used are ever touched. Like parts of all ranks lie
 * together, which keeps page tables small. The heap follows at the end. */
#ifndef OMPI_TRANSPORT_SHM_SEGMENT_H
#define OMPI_TRANSPORT_SHM_SEGMENT_H

#include "ompi/transport/frame.h"
#include "ompi/transport/shm/stores.h"
#include "opal/shmem/doorbell.h"

enum {
    OMPI_QUEUE_CELLS = 256,
    OMPI_OFFERS = 256,
    /* A rank's pool holds the payloads that do not fit a cell: see pool.h. */
    OMPI_BLOCK_SIZE = 64 << 10,
    OMPI_BLOCKS = 64,
    /* Its spare buffers follow the blocks: see spare.h. */
    OMPI_SPARES = 64,
    OMPI_SPARE_STRIDE = 36 << 10,
    OMPI_SPARES_OFFSET = OMPI_BLOCKS * OMPI_BLOCK_SIZE,
    OMPI_POOL_SIZE = OMPI_SPARES_OFFSET + OMPI_SPARES * OMPI_SPARE_STRIDE,
};

/* One frame, in one cache line. */
typedef struct ompi_cell {
    _Alignas(OPAL_CACHE_LINE) _Atomic uint32_t stamp; /* its position in the queue plus one; written last */
    uint16_t sender;
    uint8_t type;
    uint8_t length; /* of the payload, or OMPI_CELL_POOLED */
    ompi_header_t header;
    union {
        char bytes[OMPI_FRAME_SMALL];
        struct {
            uint32_t offset; /* in the owner's pool */
            uint32_t length;
            ompi_probe_t probe;
            uint16_t owner; /* the sender, except of a spare buffer */
        } pooled;
    };
} ompi_cell_t;

enum { OMPI_CELL_POOLED = UINT8_MAX };

_Static_assert(sizeof(ompi_cell_t) == OPAL_CACHE_LINE, "a cell is one cache line");

/* A ring of cells with one reader. An inbox has many writers, who claim positions; a private ring has one. */
typedef struct ompi_queue {
    _Alignas(OPAL_FALSE_SHARING) _Atomic uint64_t claimed;
    _Alignas(OPAL_FALSE_SHARING) _Atomic uint64_t consumed;
    _Alignas(OPAL_FALSE_SHARING) ompi_cell_t shuttle; /* see shm.h */
    _Alignas(OPAL_FALSE_SHARING) ompi_cell_t cells[OMPI_QUEUE_CELLS];
} ompi_queue_t;

typedef struct ompi_block_count {
    _Alignas(OPAL_CACHE_LINE) _Atomic uint32_t released;
} ompi_block_count_t;

/* What others need to know of a rank. */
typedef struct ompi_desk {
    _Alignas(OPAL_FALSE_SHARING) opal_doorbell_t bell;
    int32_t pid;
    uint64_t proof_address; /* of a word in the rank's own memory that only it holds: see reach.c */
    _Alignas(OPAL_FALSE_SHARING) atomic_bool stalled; /* it waits for room in a queue or its pool */
    _Atomic uint32_t rings_taken;
    _Atomic uint64_t spares_away;
    _Alignas(OPAL_FALSE_SHARING) _Atomic uint32_t offers[OMPI_OFFERS];
    ompi_block_count_t blocks[OMPI_BLOCKS];
} ompi_desk_t;

typedef struct ompi_segment {
    int rank; /* this process's local rank */
    int size;
    uint32_t rings_per_rank;
    bool crowded;
    bool evicts; /* see ompi_shm_look_ahead */
    bool uses_spares;
    int pauses_per_answer;
    atomic_int *armed_bells;
    ompi_desk_t *desks;
    ompi_queue_t *inboxes;
    ompi_queue_t *rings;
    ompi_advice_t *advice; /* of each receiver to each sender */
    char *pools;
} ompi_segment_t;

extern OPAL_HIDDEN ompi_segment_t ompi_segment;

/* Maps the segment and starts the doorbells and the heap. */
OPAL_MUST_CHECK int ompi_segment_map(void);

/* Fills in this rank's desk for ompi_shm_reachable_pid. */
OPAL_MUST_CHECK int ompi_reach_init(void);

#endif

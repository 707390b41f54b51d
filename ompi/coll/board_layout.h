/* The memory of a board, and why it is safe. Every word has one writer at a time.
 *
 * A member posts round r in its slot r % SLOTS: the bytes (in the slot, or in its ring), and then the stamp r + 1 with
 * release. A reader that loads this stamp with acquire therefore sees the bytes. Stamps never repeat, and bytes never
 * lie where a stamp does, so nothing stale is taken for a post.
 *
 * A member that ends round r stores r + 1 in its `finished` with release, after its last read of that round. A poster
 * reuses the slot or ring space of round r only after it has loaded, with acquire, a `finished` above r from every
 * member. So no read overlaps a later write, and no stamp is replaced before everybody has had it. The least of those
 * counts is remembered, so that they are read about once in SLOTS rounds.
 *
 * Reading a line that another core has written moves it, and writing it again moves it back. Members that all post and
 * all read avoid the second move by trading places: each two have two cells, and each writes the one that the other
 * wrote last time. That needs no further signal. The last writer let go of the cell when it stamped its post, and the
 * next one has seen that stamp and has been the only reader since. The two members of a pair trade a slot in the same
 * way. So no member may end a round that trades before it has seen the others' stamps, even with nothing to read. */
#ifndef OMPI_COLL_BOARD_LAYOUT_H
#define OMPI_COLL_BOARD_LAYOUT_H

#include "ompi/coll/board.h"
#include "ompi/transport/shm/stores.h"

enum {
    PAGE = 4096,
    /* How far a root may run ahead of its readers. */
    SLOTS = 64,
    /* A poster that has run out of slots polls counts that change only this often, and so leaves its readers in peace.
     */
    ROUGH_ROUNDS = 16,
    SLOT_BYTES = OPAL_FALSE_SHARING - 16,
    FIRST_LINE_BYTES = OPAL_CACHE_LINE - 16,
    /* Two posts, so that one is written while the other is read, and an empty ring always has room in one piece. */
    RING_BYTES = 2 * OMPI_BOARD_POST,
};

/* Positions of posts that are not in a ring. */
enum { IN_SLOT = RING_BYTES, IN_CELL, NO_ROOM };

typedef struct {
    alignas(OPAL_FALSE_SHARING) _Atomic uint64_t stamp;
    uint32_t length;
    uint32_t position;
    char bytes[SLOT_BYTES];
} slot_t;

typedef struct {
    alignas(OPAL_FALSE_SHARING) _Atomic uint64_t finished;
    alignas(OPAL_FALSE_SHARING) _Atomic uint64_t roughly_finished; /* that, rounded down to ROUGH_ROUNDS */
    slot_t slots[SLOTS];
} desk_t;

/* The shared block: this, the members' processors, from the next page on their rings, and then the cells. */
typedef struct {
    alignas(OPAL_FALSE_SHARING) atomic_int visitors; /* members other than the creator that have joined and not left */
    slot_t traded_slots[2];
    desk_t desks[];
} shared_t;

/* What all members know about a round. Without any of these, a poster may be rounds ahead of its readers. */
typedef enum {
    ONE_WAY = 0,
    MUTUAL = 1,       /* all post, and wait for each other's posts */
    TRADES_SLOTS = 2, /* only in a mutual round of a pair */
    TRADES_CELLS = 4, /* only in a round in which each member awaits every other's stamp */
    DEALS = 8,        /* each reader has a cell of its own, however short the post */
} way_t;

struct ompi_board {
    const ompi_team_t *team;
    int rank;
    int size;
    shared_t *shared;
    _Atomic int *processors; /* where each member of a crowded team last waited */
    char *rings;
    char *cells;
    size_t cell_size;
    uint64_t round;
    way_t way;             /* of this round, once this member has posted */
    slot_t *slot;          /* of the post that is being written, */
    uint32_t position;     /* where its bytes lie, */
    ompi_probe_t probe;    /* and with which stores; while it is being timed, `ticks` holds the start */
    unsigned own_slot;     /* which of the traded slots it writes next */
    bool transposed;       /* flips whenever cells are traded */
    uint32_t warm;         /* in a pair: the bytes just read from the cell that this member writes next */
    uint64_t all_finished; /* every member has ended the rounds before this one */
    uint64_t ring_end;     /* of our last post, counting every byte that the ring has ever passed */
    uint64_t ring_written;
    uint64_t ring_touched;
    uint64_t starts[SLOTS]; /* `ring_end` as each recent round began */
    uint64_t spun_stamp;    /* what this member last spun for, and until when */
    int64_t spin_end;
    ompi_stores_t stores;
    ompi_advice_t advice;
    opal_block_t block;
    struct ompi_board *next_retired;
};

#endif

/* The ranks that opened a file together, and the notes by which they agree.
 *
 * If they all share memory, notes go through it and need no engine, so workers finish collective accesses on their own.
 * Otherwise they go over a private communicator. One thread of a rank at a time may exchange notes; it needs no lock.
 */
#ifndef OMPI_IO_TEAM_H
#define OMPI_IO_TEAM_H

#include "ompi/io/worker.h"
#include "ompi/p2p/transfer.h"
#include "opal/shmem/heap.h"

enum { OMPI_IO_NOTE_VALUES = 6, OMPI_IO_COUNTERS = 3 };

/* With its generation it fills a cache line. */
typedef struct ompi_io_note {
    int error;
    unsigned flags;
    union {
        int64_t values[OMPI_IO_NOTE_VALUES];
        char text[OMPI_IO_NOTE_VALUES * sizeof(int64_t)];
        struct {
            int64_t start; /* of the bytes that the rank accesses; equal to `end` if there are none */
            int64_t end;
            int64_t slab_size;
            int aggregators;
        } plan;
        struct {
            opal_block_t block;
            int64_t description_size; /* of the part that is new; 0 if the rank brings no data */
        } box;
        struct {
            int64_t next;     /* the rank's first byte after this round */
            int64_t file_end; /* if the rank has met it */
        } round;
    };
} ompi_io_note_t;

typedef struct ompi_io_team {
    int rank;
    int size;
    int nodes;
    ompi_group_t *group;
    ompi_io_note_t *notes;     /* every rank's, after ompi_io_team_collect */
    int *ranks_by_node;        /* all ranks, with those of each node together */
    ompi_comm_t *comm;         /* NULL if all share memory */
    _Atomic int64_t *counters; /* the ledger's, if all share memory */
    /* The rest is private. */
    struct ompi_io_board *board;
    opal_block_t block;
    int *local_ranks;
    uint64_t generation;
    ompi_io_note_t posted;
    ompi_request_t *gather;
} ompi_io_team_t;

/* Tags on the user's lane of `comm`. Replies take those from OMPI_IO_TAG_REPLY on. */
enum { OMPI_IO_TAG_DATA, OMPI_IO_TAG_QUERY, OMPI_IO_TAG_REPLY };

/* A zeroed team is formed in three steps, between which the caller passes on rank 0's `block` and agrees on errors. The
 * last is collective. ompi_io_team_discard undoes any of them. */
OPAL_MUST_CHECK int ompi_io_team_prepare(ompi_io_team_t *team, ompi_comm_t *comm, opal_block_t *block);
OPAL_MUST_CHECK int ompi_io_team_join(ompi_io_team_t *team, opal_block_t block);
OPAL_MUST_CHECK int ompi_io_team_connect(ompi_io_team_t *team, ompi_comm_t *comm);
void ompi_io_team_discard(ompi_io_team_t *team);

/* Collective: discards a team that has been in use. */
void ompi_io_team_leave(ompi_io_team_t *team);

/* An allgather in two halves. What a rank wrote before posting is visible to all that have collected. */
void ompi_io_team_post(ompi_io_team_t *team, const ompi_io_note_t *note);
void ompi_io_team_collect(ompi_io_team_t *team);

/* The lowest rank whose collected note has an error, or -1. */
int ompi_io_team_first_failure(const ompi_io_team_t *team);

/* Both halves. If a note has an error, all return the lowest rank's, with its text, and the notes are lost. */
OPAL_MUST_CHECK int ompi_io_team_gather(ompi_io_team_t *team, const ompi_io_note_t *note);
OPAL_MUST_CHECK int ompi_io_team_agree(ompi_io_team_t *team, int err);

/* MPI_ERR_NOT_SAME unless value number `index` is the same in all collected notes. */
OPAL_MUST_CHECK int ompi_io_team_check_same(const ompi_io_team_t *team, int index, const char *name);

/* Agrees on an error and on a value. */
OPAL_MUST_CHECK int ompi_io_team_agree_on(ompi_io_team_t *team, int err, int64_t value, const char *name);

/* Waits for something in shared memory, whose writer calls ompi_io_team_wake. `has_happened` must need no lock. */
void ompi_io_team_await(const ompi_io_team_t *team, ompi_io_step_t *has_happened, void *argument);
void ompi_io_team_wake(const ompi_io_team_t *team);

/* The same for waits in a queue, whose turns are numbered: the first names the caller as the one to wake.
 * For a turn that nobody has named, all are woken. */
void ompi_io_team_queue(const ompi_io_team_t *team, uint32_t turn);
void ompi_io_team_wake_turn(const ompi_io_team_t *team, uint32_t turn);

/* Whether a request for the team's traffic is complete. A failure ends the job: it would leave the others waiting. */
bool ompi_io_request_is_done(ompi_request_t *request);

/* Start a message of plain bytes on `comm`. These need the lock. */
void ompi_io_team_send(const ompi_io_team_t *team, ompi_transfer_t *transfer, const void *bytes, int64_t length,
                       int rank, int tag);
void ompi_io_team_recv(const ompi_io_team_t *team, ompi_transfer_t *transfer, void *bytes, int64_t length, int rank,
                       int tag);

#endif

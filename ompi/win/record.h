/* Records: accesses written down, for memory that the origin cannot map. A batch of them is carried out in order, by
 * the target or, through cross-process copies, by the origin itself. Their results follow each other in the reply. */
#ifndef OMPI_WIN_RECORD_H
#define OMPI_WIN_RECORD_H

#include <sys/types.h>

#include "ompi/datatype/cursor.h"
#include "ompi/win/target.h"
#include "ompi/win/update.h"

enum {
    /* The most that a batch and its reply take together. A message of this size is sent without a handshake. */
    OMPI_BATCH_SIZE = 64 << 10,
    /* What a record may need besides its operand, its result and all but its last few runs. */
    OMPI_RECORD_OVERHEAD = 272,
    /* With this much room, at least one element of any access fits in a record. */
    OMPI_RECORD_ROOM = 512,
    OMPI_RECORD_ALIGNMENT = 8,
    /* For fewer bytes, the fence after streaming stores costs more than they can save. */
    OMPI_SHORTEST_STREAMED = 1 << 10,
};

/* Followed by `run_count` runs and then the operand, packed. Without runs it covers `bytes` bytes at `address`. */
typedef struct ompi_record {
    uint8_t action;
    uint8_t op; /* predefined handles */
    uint16_t element;
    uint16_t run_count;
    uint16_t bytes;
    int64_t address;
} ompi_record_t;

OPAL_INLINE ompi_record_t ompi_record_of(const ompi_update_t *update, int64_t address, int64_t bytes)
{
    const bool accumulates = ompi_action_accumulates(update->action);
    return (ompi_record_t){.action = (uint8_t)update->action,
                           .op = accumulates ? (uint8_t)update->op->object.handle : 0,
                           .element = accumulates ? (uint16_t)update->element->object.handle : 0,
                           .bytes = (uint16_t)bytes,
                           .address = address};
}

OPAL_INLINE size_t ompi_record_size(const ompi_record_t *record)
{
    const size_t operand = ompi_action_operands(record->action) * record->bytes;
    return sizeof *record + record->run_count * sizeof(ompi_run_t) + OPAL_ROUND_UP(operand, OMPI_RECORD_ALIGNMENT);
}

/* An access whose arguments have been checked. */
typedef struct ompi_access {
    ompi_update_t update;
    const ompi_data_t *origin; /* NULL if the action has no operand */
    const ompi_data_t *result; /* NULL if it has no result */
    const ompi_data_t *shape;  /* the target's count and type */
    int64_t address;           /* where those start: bytes into the window, or an address in a dynamic one */
    int64_t bytes;             /* of the target's stream that take part */
} ompi_access_t;

/* Copies an operand or a result into or out of a batch. */
OPAL_INLINE void ompi_record_copy(void *to, const void *from, size_t length)
{
    if (length <= OPAL_CACHE_LINE) {
        opal_copy_short(to, from, length);
    } else {
        opal_copy_shared(to, from, length);
    }
}

/* What one record took. */
typedef struct ompi_written {
    size_t record_size;
    uint32_t bytes;  /* of the target's stream */
    uint32_t effort; /* see ompi_record_effort */
} ompi_written_t;

/* About how many half microseconds it takes to carry out a record of so many blocks from another process. The kernel
 * looks up the pages of each block, and an update takes two system calls of its own. */
OPAL_INLINE uint32_t ompi_record_effort(ompi_action_t action, int64_t blocks)
{
    return (uint32_t)(ompi_action_is_update(action) ? 4 + 2 * blocks : blocks);
}

/* Writes as much of the access, from `position` on, as lets the record and its result fit in `room`. With
 * `streaming`, a long operand bypasses the caches. */
ompi_written_t ompi_record_write(const ompi_access_t *access, int64_t position, char *to, size_t room, bool streaming);

/* In the reply of a dynamic window to another node, a verdict precedes each result. */
typedef struct ompi_verdict {
    uint64_t refused;
    uint64_t stray; /* an address that is not attached */
} ompi_verdict_t;

/* Where records are carried out. */
typedef struct ompi_site {
    ompi_win_t *win;
    ompi_target_t *target;
    pid_t pid;               /* of the target, or 0 if that is this process */
    ompi_verdict_t *verdict; /* if not NULL, addresses are checked against the attached regions; gets any refusal */
    bool streaming;          /* the long results of gets bypass the caches */
} ompi_site_t;

/* Returns an error if a cross-process copy failed. */
int ompi_records_run(const ompi_site_t *site, const char *records, size_t length, char *reply);

/* Carries out a put or get whose two sides are contiguous, by cross-process copy and with no record. */
OPAL_MUST_CHECK int ompi_access_copy_across(const ompi_site_t *site, const ompi_access_t *access);

#endif

/* Mailboxes: how batches reach a rank of the same node. An origin has one for each target whose memory it cannot map.
 *
 * A target that is inside MPI carries a batch out for the price of a cache line's round trip. If it does not come, the
 * origin claims the batch and carries it out itself, by cross-process copies. */
#ifndef OMPI_WIN_MAILBOX_H
#define OMPI_WIN_MAILBOX_H

#include "ompi/transport/shm/stores.h"
#include "ompi/win/record.h"

/* Batches that may be in flight to one target, on any node. */
enum { OMPI_BATCHES_IN_FLIGHT = 8 };

enum { OMPI_BRIEF_LETTER = OPAL_CACHE_LINE - 8 };

/* Records, followed by room for their reply, in the shared heap. */
typedef struct ompi_letter {
    char *records;
    opal_block_t block; /* that holds them */
    size_t start;       /* of them within it */
    size_t length;
    size_t reply_length;
    uint32_t effort;               /* the sum of its records' */
    ompi_probe_t probe;            /* if it is timed, the target adds its ticks */
    struct ompi_letter_slot *slot; /* that announces it; NULL if the origin carried it out at once */
} ompi_letter_t;

/* Whether a letter and its reply travel in the line that announces them, so that no other rank sees its block. */
static inline bool ompi_letter_is_brief(const ompi_letter_t *letter)
{
    return letter->length + letter->reply_length <= OMPI_BRIEF_LETTER;
}

/* Bracket a copy of the letter's contents, to add its time to a probe that is timed. */
static inline uint64_t ompi_probe_start(ompi_probe_t probe)
{
    return probe.ticks != 0 ? opal_cpu_ticks() : 0;
}

static inline void ompi_probe_stop(ompi_probe_t *probe, uint64_t start)
{
    if (probe->ticks != 0) {
        probe->ticks += (uint32_t)(opal_cpu_ticks() - start);
    }
}

/* Asks ahead for what the other side wrote, unless much of it lies in that side's cache, where this gains nothing. */
static inline void ompi_probe_prefetch(ompi_probe_t probe, const char *bytes, size_t length)
{
    if (probe.streaming || length < OMPI_SHORTEST_STREAMED) {
        opal_prefetch_buffer(bytes, length);
    }
}

/* The origin's side. */
typedef struct ompi_mailer {
    ompi_site_t site; /* its pid is 0 without cross-process copies */
    int local_rank;
    struct ompi_mailbox *mailbox;
    bool is_crowded;           /* ranks outnumber processors, so the origin does alone what takes little effort */
    uint32_t effort_of_a_turn; /* the most that counts as little */
    opal_block_t block;
    uint64_t collected;
    unsigned looks;
    int64_t waiting_since; /* or 0 */
} ompi_mailer_t;

OPAL_MUST_CHECK int ompi_mailer_open(ompi_mailer_t *mailer, ompi_win_t *win, ompi_target_t *target);

/* Letters are numbered from 0, and collected in order. */
void ompi_mailer_post(ompi_mailer_t *mailer, uint64_t number, ompi_letter_t *letter);

/* Whether the letter has been carried out, so that its reply is in place. It does that itself if the target is late. */
bool ompi_mailer_collect(ompi_mailer_t *mailer, uint64_t number, ompi_letter_t *letter);

/* Whether the origin had better copy by itself than wait for the target. */
bool ompi_mailer_is_alone(const ompi_mailer_t *mailer);

/* Waits until the target has stopped looking at the mailbox, and frees it. */
void ompi_mailer_close(const ompi_mailer_t *mailer);

/* The target's side: serves the mailbox in `block`, whose owner has knocked, until that has been quiet for a while. */
void ompi_mailbox_listen(ompi_win_t *win, int origin, opal_block_t block);

#endif

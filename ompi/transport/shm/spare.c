#include "ompi/transport/shm/spare.h"

/* The latest payloads, in a circle. With more, the oldest would have left the cache. */
static ompi_spare_t kept[OMPI_SPARES];
static unsigned kept_count;
static unsigned next_place;

/* Where more pieces flow than there are buffers, replacing those that are kept would make all of them cold. One gives
 * way to a mere right only when it has been of no use while this many payloads came. */
enum { PATIENCE = 128 };
static uint32_t payloads;

/* A rank on a ring comes to map the buffers of all others, which on a larger node would cost more than it gains. */
enum { MOST_RANKS_IN_RING = 16 };

/* Each payload along a chain pays for a vain search, and on a ring one of the last few suits. */
enum { SEARCHED_FOR_RING = 4 };

/* Filling a chain takes all buffers, at up to three times the cost. A pause of this many payloads makes that 1 %. */
enum { CHAIN_PAUSE = 200 * OMPI_SPARES };
static uint32_t paused_at = (uint32_t)-CHAIN_PAUSE;

/* Own buffers that a third rank's payload put into play, and when the last was. The end of a chain sends them home
 * within so many payloads; those that come later have been round a ring. */
enum { CHAIN_ECHO = 3 * PATIENCE };
static uint64_t passed_on;
static uint32_t passed_on_at;

_Static_assert(OMPI_SPARES == 64, "a desk has one bit of a word for each spare buffer");

static void send_home(int owner, uint32_t offset)
{
    const uint64_t bit = UINT64_C(1) << (offset - OMPI_SPARES_OFFSET) / OMPI_SPARE_STRIDE;
    /* Release: our reads of the buffer come before the owner's next writes there. */
    atomic_fetch_and_explicit(&ompi_segment.desks[owner].spares_away, ~bit, memory_order_release);
}

static ompi_spare_t *oldest(void)
{
    return &kept[next_place % OMPI_SPARES];
}

static void replace_oldest(ompi_spare_t spare)
{
    if (oldest()->offset != 0) {
        send_home(oldest()->owner, oldest()->offset);
    }
    *oldest() = spare;
    next_place++;
}

void ompi_spare_keep(ompi_spare_t spare)
{
    spare.arrival = payloads++;
    if (kept_count < OMPI_SPARES) {
        kept[next_place++ % OMPI_SPARES] = spare;
        kept_count++;
    } else if (spare.arrival - oldest()->arrival > PATIENCE) {
        replace_oldest(spare);
    } else if (spare.offset != 0) {
        /* A mere right goes before any buffer does. */
        for (ompi_spare_t *right = kept; right < kept + OMPI_SPARES; right++) {
            if (right->offset == 0) {
                *right = spare;
                return;
            }
        }
        replace_oldest(spare);
    }
}

static bool take_own(ompi_spare_t *spare, bool passes_on)
{
    _Atomic uint64_t *away = &ompi_segment.desks[ompi_segment.rank].spares_away;
    /* Acquire, for send_home. Only this rank sets bits, so one that is clear stays so. */
    const uint64_t at_home = ~atomic_load_explicit(away, memory_order_acquire);
    if ((at_home & passed_on) != 0) {
        passed_on = 0;
        paused_at = payloads - passed_on_at <= CHAIN_ECHO ? payloads : paused_at;
    }
    if (at_home == 0 || (passes_on && payloads - paused_at < CHAIN_PAUSE)) {
        return false;
    }
    const unsigned number = (unsigned)__builtin_ctzll(at_home);
    atomic_fetch_or_explicit(away, UINT64_C(1) << number, memory_order_relaxed);
    if (passes_on) {
        passed_on |= UINT64_C(1) << number;
        passed_on_at = payloads;
    }
    spare->owner = (uint16_t)ompi_segment.rank;
    spare->offset = OMPI_SPARES_OFFSET + number * OMPI_SPARE_STRIDE;
    return true;
}

OPAL_INLINE bool take_latest(int peer, bool passes_on, size_t length, ompi_spare_t *spare_out)
{
    const unsigned searched = passes_on ? OPAL_MIN(kept_count, SEARCHED_FOR_RING) : kept_count;
    bool has_own = true;
    for (unsigned age = 1; age <= searched; age++) {
        ompi_spare_t *spare = &kept[(next_place - age) % OMPI_SPARES];
        /* Lines that only one direction uses would be the slowest of all to write. */
        const bool is_alike = length <= spare->length + spare->length / 4 && spare->length <= length + length / 4;
        if ((spare->peer != peer) != passes_on || !is_alike) {
            continue;
        }
        has_own = has_own && (spare->offset != 0 || take_own(spare, passes_on));
        if (spare->offset != 0) {
            *spare_out = *spare;
            *spare = kept[--next_place % OMPI_SPARES];
            kept_count--;
            return true;
        }
    }
    return false;
}

bool ompi_spare_take(int peer, size_t length, ompi_spare_t *spare_out)
{
    return take_latest(peer, false, length, spare_out);
}

bool ompi_spare_pass_on(int peer, size_t length, ompi_spare_t *spare_out)
{
    return ompi_segment.size <= MOST_RANKS_IN_RING && take_latest(peer, true, length, spare_out);
}

/* Matching: pairs arriving messages with posted receives, in the order MPI guarantees.
 *
 * Each of the two queues is a list in order of entry, which is searched from its head. Once a search goes deep the
 * queue gets a hash index for that pattern of wildcards, and keeps it until it is empty. Communicators are only
 * numbers here, so they cost nothing, and a message may arrive before its communicator exists. */
#ifndef OMPI_P2P_MATCH_H
#define OMPI_P2P_MATCH_H

#include "ompi/comm/context.h"
#include "opal/util/list.h"

typedef struct ompi_envelope {
    uint64_t context;
    int32_t source;
    int32_t tag;
} ompi_envelope_t;

/* Which of source and tag are wildcards: one bit each. */
enum { OMPI_PATTERNS = 4 };

/* A posted receive. */
typedef struct ompi_entry {
    opal_link_t link;
    ompi_envelope_t envelope;
    opal_link_t chain;
    uint64_t stamp;
} ompi_entry_t;

/* A message that came before its receive. */
typedef struct ompi_arrival {
    opal_link_t link;
    ompi_envelope_t envelope;
    opal_link_t chains[OMPI_PATTERNS];
} ompi_arrival_t;

typedef struct ompi_index {
    opal_link_t *buckets;
    size_t size; /* a power of two */
} ompi_index_t;

typedef struct ompi_match {
    opal_link_t posted;
    opal_link_t arrivals;
    size_t posted_count;
    size_t arrival_count;
    size_t users_posted; /* those in OMPI_LANE_USER, as opposed to the library's own */
    size_t users_arrived;
    uint64_t next_stamp;
    unsigned posted_patterns;  /* a bit for each pattern among the indexed receives; 0 if they have no index */
    unsigned arrival_patterns; /* a bit for each index that is in use */
    ompi_index_t posted_index;
    ompi_index_t arrival_indexes[OMPI_PATTERNS];
} ompi_match_t;

void ompi_match_init(ompi_match_t *match);

static inline bool ompi_envelope_accepts(ompi_envelope_t wanted, ompi_envelope_t message)
{
    return wanted.context == message.context && (wanted.source == message.source || wanted.source == MPI_ANY_SOURCE) &&
           (wanted.tag == message.tag || wanted.tag == MPI_ANY_TAG);
}

static inline bool ompi_envelope_is_users(ompi_envelope_t envelope)
{
    return envelope.context % OMPI_LANES == OMPI_LANE_USER;
}

void ompi_match_index_posted(ompi_match_t *match, ompi_entry_t *entry);
void ompi_match_unindex_posted(ompi_match_t *match, ompi_entry_t *entry);
ompi_entry_t *ompi_match_search_posted(ompi_match_t *match, ompi_envelope_t envelope);
ompi_arrival_t *ompi_match_search_arrivals(ompi_match_t *match, ompi_envelope_t wanted);

static inline void ompi_match_post(ompi_match_t *match, ompi_entry_t *entry)
{
    opal_list_append(&match->posted, &entry->link);
    match->posted_count++;
    match->users_posted += ompi_envelope_is_users(entry->envelope);
    if (OPAL_UNLIKELY(match->posted_patterns != 0)) {
        ompi_match_index_posted(match, entry);
    }
}

static inline void ompi_match_unpost(ompi_match_t *match, ompi_entry_t *entry)
{
    opal_list_remove(&entry->link);
    match->posted_count--;
    match->users_posted -= ompi_envelope_is_users(entry->envelope);
    if (OPAL_UNLIKELY(match->posted_patterns != 0)) {
        ompi_match_unindex_posted(match, entry);
    }
}

/* Removes and returns the oldest posted receive that accepts `envelope`, or NULL. */
OPAL_INLINE ompi_entry_t *ompi_match_take_posted(ompi_match_t *match, ompi_envelope_t envelope)
{
    if (match->posted_count == 0) {
        return NULL;
    }
    ompi_entry_t *entry = OPAL_CONTAINER_OF(match->posted.next, ompi_entry_t, link);
    if (!ompi_envelope_accepts(entry->envelope, envelope)) {
        entry = ompi_match_search_posted(match, envelope);
    }
    if (entry != NULL) {
        ompi_match_unpost(match, entry);
    }
    return entry;
}

void ompi_match_add_arrival(ompi_match_t *match, ompi_arrival_t *arrival);
void ompi_match_remove_arrival(ompi_match_t *match, ompi_arrival_t *arrival);

/* The oldest message that `wanted` accepts, or NULL. It stays in the queue. */
static inline ompi_arrival_t *ompi_match_find_arrival(ompi_match_t *match, ompi_envelope_t wanted)
{
    return match->arrival_count == 0 ? NULL : ompi_match_search_arrivals(match, wanted);
}

#endif

/* The arithmetic of a reader-writer lock that serves in order of arrival, so that nobody starves.
 *
 * It has two counters, of requests and of releases. Both count exclusive locks in their low half and shared ones in
 * their high half. The count of requests before one's own is the ticket. An exclusive lock is granted when all those
 * have been released, and a shared one when the exclusive ones have. A carry out of the low half reaches both counters
 * alike, and only exclusive locks, which wait for the release that causes it, look at the high half. */
#ifndef OPAL_UTIL_TICKET_H
#define OPAL_UTIL_TICKET_H

#include <stdbool.h>
#include <stdint.h>

/* What a request and a release add to their counters. */
static inline uint64_t opal_ticket_step(bool exclusive)
{
    return exclusive ? 1 : (uint64_t)UINT32_MAX + 1;
}

static inline bool opal_ticket_is_granted(uint64_t releases, uint64_t ticket, bool exclusive)
{
    return exclusive ? releases == ticket : (uint32_t)releases == (uint32_t)ticket;
}

/* Whether anybody may have been waiting for the release that made the count `releases`. */
static inline bool opal_ticket_may_be_awaited(uint64_t requests, uint64_t releases, bool was_exclusive)
{
    return !opal_ticket_is_granted(releases, requests, was_exclusive);
}

/* A ticket's place in the order of arrival. */
static inline uint32_t opal_ticket_turn(uint64_t ticket)
{
    return (uint32_t)(ticket + ticket / opal_ticket_step(false));
}

#endif

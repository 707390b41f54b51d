/* What the ranks of a file update without meeting: the shared file pointer, and the lock of atomic mode.
 *
 * They are counters in shared memory or, if the ranks span nodes, at rank 0, which answers as it makes progress. So
 * there is no side file and no file lock. Only opening and closing need the library's lock. */
#ifndef OMPI_IO_LEDGER_H
#define OMPI_IO_LEDGER_H

#include "ompi/io/team.h"

typedef struct ompi_ledger {
    const ompi_io_team_t *team;
    int queries_sent;
    /* Rank 0's, across nodes. */
    int64_t counters[OMPI_IO_COUNTERS];
    struct ompi_query *listening;
    opal_link_t deferred;
} ompi_ledger_t;

void ompi_ledger_open(ompi_ledger_t *ledger, const ompi_io_team_t *team);

/* No rank may be using the ledger any more. */
void ompi_ledger_close(ompi_ledger_t *ledger);

/* Returns the shared pointer as it was before. */
int64_t ompi_ledger_advance(ompi_ledger_t *ledger, int64_t etypes);

/* The lock is granted in the order of asking, to one access that `writes` or to any number that read. */
void ompi_ledger_lock(ompi_ledger_t *ledger, bool writes);
void ompi_ledger_unlock(ompi_ledger_t *ledger, bool writes);

#endif

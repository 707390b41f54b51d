/* Telling users why an access was not aggregated: through MPI_File_get_info, and in a summary at close. */
#ifndef OMPI_IO_EXPLAIN_H
#define OMPI_IO_EXPLAIN_H

#include "ompi/io/team.h"

/* Reason number n is bit n of a set. */
enum {
    OMPI_REASON_INDEPENDENT = 1 << 0,
    OMPI_REASON_HINT = 1 << 1,
    OMPI_REASON_ATOMIC = 1 << 2,
    OMPI_REASON_CONVERSION = 1 << 3,
    OMPI_REASON_OVERLAPPING_VIEW = 1 << 4,
    OMPI_REASON_LARGE_RUNS = 1 << 5,
    OMPI_REASON_ONE_RUN = 1 << 6,
    OMPI_REASON_SMALL_RANGE = 1 << 7,
    OMPI_REASON_NO_INTERLEAVING = 1 << 8,
    OMPI_REASON_NO_DATA = 1 << 9,
    OMPI_REASONS = 10,
    OMPI_RUN_CLASSES = 4,
};

/* How one access went. It was aggregated if there is no local reason. */
typedef struct ompi_io_outcome {
    unsigned local_reasons;
    unsigned global_reasons; /* those of all ranks */
    int64_t bytes;           /* in the file */
    int64_t run_size;        /* on average */
    int64_t ns;              /* 0 unless a summary is wanted */
} ompi_io_outcome_t;

/* Reads or writes. All members are sums. */
typedef struct ompi_io_totals {
    int64_t calls;
    int64_t aggregated;
    int64_t ns;
    int64_t bytes_by_run_size[OMPI_RUN_CLASSES];
    int64_t calls_by_reason[OMPI_REASONS];
    int64_t split_calls_by_reason[OMPI_REASONS]; /* those with several small runs */
} ompi_io_totals_t;

/* It starts zeroed. */
typedef struct ompi_io_record {
    ompi_io_outcome_t last;
    ompi_io_totals_t reads;
    ompi_io_totals_t writes;
} ompi_io_record_t;

void ompi_io_record(ompi_io_record_t *record, bool writes, const ompi_io_outcome_t *outcome);

/* Adds keys about the last access, if there has been one. */
OPAL_MUST_CHECK int ompi_io_describe_last_access(const ompi_io_record_t *record, ompi_info_t *info);

/* Collective. Rank 0 prints the summary of all ranks' accesses. */
void ompi_io_explain(const ompi_io_record_t *record, ompi_io_team_t *team, const char *name);

#endif

/* The processes that this one knows of. A process's index never changes; in this job it equals the rank,
 * and the processes form one array. */
#ifndef OMPI_GROUP_PROC_H
#define OMPI_GROUP_PROC_H

#include "ompi/object/error.h"

typedef struct ompi_proc {
    struct ompi_peer *peer; /* the transport's; NULL until first used */
    uint64_t job;           /* job and rank name the process for every other */
    int rank;
    int index;
    int node;          /* equal for processes that share memory; comparable only within one job */
    int local_rank;    /* its place in this node's shared memory, or -1 if it shares none with us */
    int communicators; /* how many reach it; counted by ompi/comm, and only for processes of other jobs */
} ompi_proc_t;

typedef struct ompi_procs {
    ompi_proc_t **table;
    int count;
    ompi_proc_t *self;
} ompi_procs_t;

extern OPAL_HIDDEN ompi_procs_t ompi_procs;

/* Enters the ranks of the job, which must have been joined; later calls do nothing. */
OPAL_MUST_CHECK int ompi_proc_init(void);

/* Finds a process by name, entering it if it is new. */
OPAL_MUST_CHECK int ompi_proc_find(uint64_t job, int rank, ompi_proc_t **proc_out);

#endif

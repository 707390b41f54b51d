/* What the ranks of a node can do to each other besides sending frames. Ranks are named by `ompi_proc_t.local_rank`. */
#ifndef OMPI_TRANSPORT_NODE_H
#define OMPI_TRANSPORT_NODE_H

#include <sys/types.h>

#include "ompi/object/error.h"
#include "ompi/transport/shm/segment.h"

/* Call after writing shared memory that a rank may be waiting for. It costs a load unless that rank sleeps. */
void ompi_shm_wake(int local_rank);

/* Call after such a write for many ranks: unless it returns true, none needs waking. */
static inline bool ompi_shm_has_sleepers(void)
{
    opal_doorbell_order();
    return atomic_load_explicit(ompi_segment.armed_bells, memory_order_relaxed) != 0;
}

/* Whether the node has more ranks than processors. All its ranks get the same answer. */
bool ompi_shm_is_crowded(void);

/* The process id with which process_vm_readv and process_vm_writev reach a rank that we have heard from, or 0 if they
 * are forbidden or turned off. It is probed once. */
pid_t ompi_shm_reachable_pid(int local_rank);

#endif

/* The hardware of this node, and where in it this process runs.
 *
 * The first call that needs the topology discovers it, which takes milliseconds: keep such calls out of start-up.
 * Callers serialise these calls. HWLOC_SYNTHETIC (such as "package:2 l3:2 core:4 pu:2") replaces the real machine;
 * the bindings that mpirun then reports are what its ranks see here. */
#ifndef OPAL_TOPO_TOPO_H
#define OPAL_TOPO_TOPO_H

#include <stdbool.h>
#include <stdint.h>

#include "opal/sys/compiler.h"

/* Kinds of resource, usually from small to large. On some machines a NUMA node lies inside an L3 cache. */
typedef enum {
    OPAL_TOPO_THREAD,
    OPAL_TOPO_CORE,
    OPAL_TOPO_L1,
    OPAL_TOPO_L2,
    OPAL_TOPO_L3,
    OPAL_TOPO_NUMA,
    OPAL_TOPO_PACKAGE,
    OPAL_TOPO_MACHINE,
    OPAL_TOPO_LEVELS
} opal_topo_level_t;

enum { OPAL_TOPO_NONE = -1 };

/* hwloc's name of a level: "PU", "Core", "L1Cache", "L2Cache", "L3Cache", "NUMANode", "Package" or "Machine". */
const char *opal_topo_level_name(opal_topo_level_t level);

/* Accepts those names in any case, with or without "hwloc://" before them, and "hwthread", "numa" and "socket". */
OPAL_MUST_CHECK bool opal_topo_level_parse(const char *name, opal_topo_level_t *level);

/* How many instances of a level the node has; 0 when it has none or discovery fails. Instances are numbered from 0,
 * alike in all processes of the node. */
int opal_topo_count(opal_topo_level_t level);

/* The instance that holds every processor that this thread may run on, or OPAL_TOPO_NONE. */
int opal_topo_bound_within(opal_topo_level_t level);

/* For each level, the instance that holds the first processor that this thread may run on, or 0 when the node lacks
 * the level. Processes that are not bound all get the same answer. */
void opal_topo_place(int place[OPAL_TOPO_LEVELS]);

/* Bytes in one cache of a level, or 0. */
int64_t opal_topo_cache_size(opal_topo_level_t level);

/* How many processors the process `pid` (0 for this one) may run on. Needs no discovery. */
int opal_topo_affinity_count(int pid);

/* If `sharers` outnumber the processors that this thread may run on, deals these out in turn and moves the thread to
 * that of sharer `index`. Its binding stays as it was. Returns the processor that it is then on. Needs no discovery. */
int opal_topo_visit(int index, int sharers);

/* How many processors' worth of time this process's cgroups allow, rounded up, or INT_MAX. Needs no discovery. */
int opal_topo_quota(void);

/* Frees the topology. A later call discovers it again. */
void opal_topo_release(void);

#endif

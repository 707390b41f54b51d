/* How much processor a process may use, asked of the kernel directly, because start-up cannot wait for discovery. */
#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "opal/topo/map.h"
#include "opal/topo/topo.h"
#include "opal/util/cgroup.h"

enum { DECIMAL = 10, NUMBERS_SIZE = 64 };

int opal_topo_affinity_count(int pid)
{
    opal_topo_mask_t mask;
    return sched_getaffinity(pid, sizeof mask, mask.sets) == 0 ? CPU_COUNT_S(sizeof mask, mask.sets) : 1;
}

int opal_topo_visit(int index, int sharers)
{
    opal_topo_mask_t allowed;
    if (sched_getaffinity(0, sizeof allowed, allowed.sets) != 0) {
        return sched_getcpu();
    }
    const int count = CPU_COUNT_S(sizeof allowed, allowed.sets);
    size_t cpu = 0;
    for (int left = index % count; !CPU_ISSET_S(cpu, sizeof allowed, allowed.sets) || left-- > 0;) {
        cpu++;
    }
    if (sharers <= count || (int)cpu == sched_getcpu()) {
        return sched_getcpu();
    }
    opal_topo_mask_t one = {0};
    CPU_SET_S(cpu, sizeof one, one.sets);
    const bool moved =
        sched_setaffinity(0, sizeof one, one.sets) == 0 && sched_setaffinity(0, sizeof allowed, allowed.sets) == 0;
    return moved ? (int)cpu : sched_getcpu();
}

void opal_topo_unbind(void)
{
    opal_topo_mask_t all;
    memset(&all, UCHAR_MAX, sizeof all);
    sched_setaffinity(0, sizeof all, all.sets);
}

/* Version 2 keeps "QUOTA PERIOD" in one file, where a quota of "max" reads as 0. */
static void read_unified_quota(const char *folder, int64_t *quota, int64_t *period)
{
    char path[PATH_MAX + NAME_MAX];
    char text[NUMBERS_SIZE] = "";
    (void)snprintf(path, sizeof path, "%s/cpu.max", folder);
    FILE *stream = fopen(path, "re");
    if (stream != NULL) {
        text[fread(text, 1, sizeof text - 1, stream)] = '\0';
        (void)fclose(stream);
    }
    char *end = NULL;
    *quota = strtoll(text, &end, DECIMAL);
    *period = strtoll(end, NULL, DECIMAL);
}

static int64_t quota_of(const char *folder, bool unified)
{
    int64_t quota = 0;
    int64_t period = 0;
    if (unified) {
        read_unified_quota(folder, &quota, &period);
    } else if ((quota = opal_cgroup_read(folder, "cpu.cfs_quota_us", "")) > 0) {
        period = opal_cgroup_read(folder, "cpu.cfs_period_us", "");
    }
    return quota > 0 && period > 0 ? (quota + period - 1) / period : INT64_MAX;
}

int opal_topo_quota(void)
{
    int64_t quota = opal_cgroup_least("cpu", quota_of);
    return (int)OPAL_MIN(quota, INT_MAX);
}

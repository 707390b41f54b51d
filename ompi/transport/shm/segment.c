#include "ompi/transport/shm/segment.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>

#include "ompi/transport/node.h"
#include "opal/shmem/heap.h"
#include "opal/util/tunable.h"
#include "orte/client/client.h"

typedef struct {
    _Alignas(OPAL_FALSE_SHARING) atomic_int armed_bells;
    _Alignas(OPAL_FALSE_SHARING) _Atomic uint64_t heap_claimed;
    _Atomic uint32_t rings_per_rank; /* plus one; the first rank to arrive decides for all */
    _Atomic uint32_t crowded;        /* 1 more than the verdict of the first rank to come */
} preamble_t;

/* A multiple of every page size. */
enum { PART_ALIGNMENT = 64 << 10, MOST_RINGS = 64 };

/* Users' long buffers mostly begin just after a page boundary. A copy from just before that place in a page is a sixth
 * slower, since the processor takes its loads for the stores before them. */
enum { POOL_SKEW = 2048 };

ompi_segment_t ompi_segment;

static size_t reserve(size_t *total, size_t size)
{
    const size_t start = *total;
    *total += OPAL_ROUND_UP(size, PART_ALIGNMENT);
    return start;
}

int ompi_segment_map(void)
{
    const size_t ranks = (size_t)orte_job.local_size;
    if (ranks > UINT16_MAX) {
        return ompi_error(MPI_ERR_OTHER, "%zu ranks on one node exceed the limit of %d", ranks, UINT16_MAX);
    }
    size_t total = PART_ALIGNMENT;
    const size_t desks = reserve(&total, ranks * sizeof(ompi_desk_t));
    const size_t inboxes = reserve(&total, ranks * sizeof(ompi_queue_t));
    const size_t advice = reserve(&total, ranks * ranks * sizeof(ompi_advice_t));
    const size_t pools = reserve(&total, POOL_SKEW + ranks * OMPI_POOL_SIZE) + POOL_SKEW;
    /* Room for the most rings that the tunable allows, so that ranks agree on the layout whatever they were told. */
    const size_t rings = reserve(&total, ranks * OPAL_MIN(ranks, MOST_RINGS) * sizeof(ompi_queue_t));

    /* Unlike ftruncate, this never cuts off a heap that a faster rank has begun to use. */
    const int fd = orte_job.memory_fd;
    int failure = 0;
    do {
        failure = posix_fallocate(fd, (off_t)total - 1, 1);
    } while (failure == EINTR);
    char *base = failure != 0 ? MAP_FAILED : mmap(NULL, total, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (base == MAP_FAILED) {
        return ompi_error(MPI_ERR_NO_MEM, "cannot map %zu bytes of shared memory: %s", total,
                          strerror(failure != 0 ? failure : errno));
    }
    /* Writing a core file would touch every page. */
    madvise(base, total, MADV_DONTDUMP);

    /* About how long a rank takes from reading a short message to writing its answer. */
    enum { ANSWER_NS = 40 };
    preamble_t *preamble = (void *)base;
    uint32_t undecided = 0;
    const size_t wanted = OPAL_MIN(OPAL_MIN(ranks, MOST_RINGS), (size_t)opal_tunables.private_rings);
    atomic_compare_exchange_strong(&preamble->rings_per_rank, &undecided, (uint32_t)wanted + 1);
    undecided = 0;
    atomic_compare_exchange_strong(&preamble->crowded, &undecided, 1U + orte_job.oversubscribed);
    ompi_segment = (ompi_segment_t){.rank = orte_job.local_rank,
                                    .size = orte_job.local_size,
                                    .rings_per_rank = atomic_load(&preamble->rings_per_rank) - 1,
                                    .crowded = atomic_load(&preamble->crowded) > 1,
                                    .evicts = !orte_job.oversubscribed && opal_cpu_can_evict(),
                                    .uses_spares = opal_tunables.copy_stores == OMPI_STORES_AUTO,
                                    .pauses_per_answer = opal_cpu_pauses_in(ANSWER_NS),
                                    .armed_bells = &preamble->armed_bells,
                                    .desks = (void *)(base + desks),
                                    .inboxes = (void *)(base + inboxes),
                                    .rings = (void *)(base + rings),
                                    .advice = (void *)(base + advice),
                                    .pools = base + pools};
    opal_doorbell_init(&preamble->armed_bells);
    opal_heap_init(fd, total, &preamble->heap_claimed);
    return MPI_SUCCESS;
}

void ompi_shm_wake(int local_rank)
{
    opal_doorbell_ring(&ompi_segment.desks[local_rank].bell);
}

bool ompi_shm_is_crowded(void)
{
    return ompi_segment.crowded;
}

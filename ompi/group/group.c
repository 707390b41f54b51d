/* How groups are stored, and what can be asked of them. */
#include "ompi/group/group.h"

#include <stdlib.h>
#include <string.h>

#include "ompi/object/memory.h"

enum { VACANT = -1 };

static ompi_group_t empty;

/* Of a group with room for `extra` integers after it. */
static size_t memory_size(size_t extra)
{
    return sizeof(ompi_group_t) + extra * sizeof(int);
}

static void destroy(ompi_object_t *object)
{
    ompi_group_t *group = (ompi_group_t *)object;
    ompi_object_release(group->session);
    ompi_memory_give(group,
                     memory_size(group->indices != NULL ? (size_t)group->size + ((size_t)1 << group->hash_bits) : 0));
}

static const ompi_object_class_t group_class = {.kind = OMPI_KIND_GROUP, .destroy = destroy};

void ompi_group_init(void)
{
    if (empty.object.class == NULL) {
        empty = (ompi_group_t){.rank = MPI_UNDEFINED, .stride = 1};
        ompi_object_init_predefined(&empty.object, &group_class, MPI_GROUP_EMPTY);
    }
}

/* The place in the hash table that holds the rank of process `index`, or the vacant one where it belongs. */
static int *find_place(const ompi_group_t *group, int index)
{
    const uint64_t golden_ratio = 0x9e3779b97f4a7c15U;
    const size_t mask = ((size_t)1 << group->hash_bits) - 1;
    int *table = group->indices + group->size;
    size_t at = (uint64_t)index * golden_ratio >> (64 - group->hash_bits);
    while (table[at] != VACANT && group->indices[table[at]] != index) {
        at = (at + 1) & mask;
    }
    return &table[at];
}

int ompi_group_rank_of(const ompi_group_t *group, const ompi_proc_t *proc)
{
    if (group->indices != NULL) {
        const int rank = *find_place(group, proc->index);
        return rank != VACANT ? rank : MPI_UNDEFINED;
    }
    const int distance = proc->index - group->first;
    /* Most strides need no division. */
    const int rank = abs(group->stride) == 1 ? distance * group->stride : distance / group->stride;
    return rank >= 0 && rank < group->size && rank * group->stride == distance ? rank : MPI_UNDEFINED;
}

OPAL_INLINE int allocate(int size, size_t extra, ompi_group_t **group_out)
{
    ompi_group_t *group = ompi_memory_take(memory_size(extra));
    if (group == NULL) {
        return ompi_error_no_memory();
    }
    memset(&group->size, 0, sizeof *group - offsetof(ompi_group_t, size));
    group->size = size;
    const int err = ompi_object_init(&group->object, &group_class);
    if (err != MPI_SUCCESS) {
        free(group);
        return err;
    }
    *group_out = group;
    return MPI_SUCCESS;
}

int ompi_group_create_strided(int first, int stride, int size, ompi_group_t **group_out)
{
    if (size == 0) {
        ompi_object_retain(&empty.object);
        *group_out = &empty;
        return MPI_SUCCESS;
    }
    ompi_group_t *group = NULL;
    const int err = allocate(size, 0, &group);
    if (err != MPI_SUCCESS) {
        return err;
    }
    group->first = first;
    group->stride = size > 1 ? stride : 1;
    group->rank = ompi_group_rank_of(group, ompi_procs.self);
    *group_out = group;
    return MPI_SUCCESS;
}

static int create_listed(const int *indices, int size, ompi_group_t **group_out)
{
    /* At most half full, so that probes stay short. */
    const int hash_bits = 64 - __builtin_clzll(2 * (uint64_t)size - 1);
    const size_t places = (size_t)1 << hash_bits;
    ompi_group_t *group = NULL;
    const int err = allocate(size, (size_t)size + places, &group);
    if (err != MPI_SUCCESS) {
        return err;
    }
    group->indices = memcpy(group + 1, indices, (size_t)size * sizeof *indices);
    group->hash_bits = hash_bits;
    memset(group->indices + size, VACANT, places * sizeof(int));
    for (int rank = 0; rank < size; rank++) {
        *find_place(group, indices[rank]) = rank;
    }
    group->rank = ompi_group_rank_of(group, ompi_procs.self);
    *group_out = group;
    return MPI_SUCCESS;
}

int ompi_group_create(const int *indices, int size, ompi_object_t *session, ompi_group_t **group_out)
{
    const int stride = size > 1 ? indices[1] - indices[0] : 1;
    int even = 2;
    while (even < size && indices[even] - indices[even - 1] == stride) {
        even++;
    }
    const int err = even < size ? create_listed(indices, size, group_out)
                                : ompi_group_create_strided(size > 0 ? indices[0] : 0, stride, size, group_out);
    if (err == MPI_SUCCESS) {
        ompi_group_set_session(*group_out, session);
    }
    return err;
}

void ompi_group_set_session(ompi_group_t *group, ompi_object_t *session)
{
    if (session != NULL && group != &empty) {
        ompi_object_retain(session);
        group->session = session;
    }
}

int ompi_group_find_outsider(const ompi_group_t *group, const ompi_group_t *whole)
{
    for (int rank = 0; group != whole && rank < group->size; rank++) {
        if (ompi_group_rank_of(whole, ompi_group_member(group, rank)) == MPI_UNDEFINED) {
            return rank;
        }
    }
    return MPI_UNDEFINED;
}

int ompi_group_likeness(const ompi_group_t *first, const ompi_group_t *second)
{
    if (first->size != second->size) {
        return MPI_UNEQUAL;
    }
    for (int rank = 0; first != second && rank < first->size; rank++) {
        if (ompi_group_index(first, rank) != ompi_group_index(second, rank)) {
            return ompi_group_find_outsider(first, second) == MPI_UNDEFINED ? MPI_SIMILAR : MPI_UNEQUAL;
        }
    }
    return MPI_IDENT;
}

int ompi_group_compare(const ompi_group_t *first, const ompi_group_t *second, int *result)
{
    *result = ompi_group_likeness(first, second);
    return MPI_SUCCESS;
}

int ompi_group_translate(const ompi_group_t *from, int count, const int *ranks, const ompi_group_t *to, int *results)
{
    for (int i = 0; i < count; i++) {
        if (ranks[i] != MPI_PROC_NULL && (ranks[i] < 0 || ranks[i] >= from->size)) {
            return ompi_error(MPI_ERR_RANK, "ranks1[%d] is %d, but group1 has %d members", i, ranks[i], from->size);
        }
    }
    for (int i = 0; i < count; i++) {
        results[i] =
            ranks[i] == MPI_PROC_NULL ? MPI_PROC_NULL : ompi_group_rank_of(to, ompi_group_member(from, ranks[i]));
    }
    return MPI_SUCCESS;
}

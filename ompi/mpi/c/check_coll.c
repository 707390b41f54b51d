#include "ompi/mpi/c/check_coll.h"

enum { BUFFER, COUNTS, DISPLACEMENTS, TYPES };

int ompi_refuse_blocks(int64_t count, int peers, const char *name)
{
    return ompi_error(MPI_ERR_COUNT, "%s is %" PRId64 ": %d blocks of that many items exceed 2^63 bytes", name, count,
                      peers);
}

OPAL_INLINE int check_counts(ompi_integers_t counts, int peers, const char *name)
{
    const int err = ompi_check_array(counts.values, peers, name);
    int64_t signs = 0;
    for (int i = 0; i < peers && err == MPI_SUCCESS; i++) {
        signs |= ompi_integers_at(counts, i);
    }
    return signs >= 0 ? err : ompi_check_all_at_least(counts, peers, 0, name, MPI_ERR_COUNT);
}

OPAL_INLINE int check_arrays(const void *buffer, ompi_integers_t counts, ompi_integers_t displacements,
                             const char *const *names, int peers, ompi_blocks_t *blocks)
{
    /* A rank without neighbours may pass no arrays, and its blocks must still count as uneven. */
    static const int32_t none[1];
    blocks->first.base = (void *)buffer;
    blocks->counts = peers != 0 ? counts : OMPI_INTEGERS(none);
    blocks->displacements = displacements;
    const int err = check_counts(counts, peers, names[COUNTS]);
    return err ? err : ompi_check_array(displacements.values, peers, names[DISPLACEMENTS]);
}

/* Adds the bytes of block `index` to `*total`. Its displacement is in units of `unit` bytes. */
OPAL_INLINE int check_block(const ompi_blocks_t *blocks, int index, const ompi_datatype_t *type, int64_t unit,
                            const char *const *names, int64_t *total)
{
    const int64_t count = ompi_integers_at(blocks->counts, index);
    const int64_t displacement = ompi_integers_at(blocks->displacements, index);
    int64_t bytes = 0;
    int64_t offset = 0;
    if (__builtin_mul_overflow(count, type->size, &bytes) || __builtin_add_overflow(*total, bytes, total)) {
        return ompi_error(MPI_ERR_COUNT, "%s[%d] is %" PRId64 ", which takes the blocks past 2^63 bytes", names[COUNTS],
                          index, count);
    }
    if (count != 0 && __builtin_mul_overflow(displacement, unit, &offset)) {
        return ompi_error(MPI_ERR_ARG, "%s[%d] is %" PRId64 ", which is more than 2^63 bytes away",
                          names[DISPLACEMENTS], index, displacement);
    }
    /* From MPI_BOTTOM, a displacement may be an address. */
    const void *base = blocks->first.base;
    if ((uintptr_t)base < OMPI_LOWEST_ADDRESS && (base != MPI_BOTTOM || (uint64_t)offset < OMPI_LOWEST_ADDRESS)) {
        return ompi_check_low_buffer(base, bytes, type, names[BUFFER]);
    }
    return MPI_SUCCESS;
}

int ompi_check_uneven(const void *buffer, ompi_integers_t counts, ompi_integers_t displacements, MPI_Datatype type,
                      const char *const *names, ompi_use_t use, int peers, ompi_blocks_t *blocks)
{
    if (ompi_is_skipped(buffer, use, blocks)) {
        return MPI_SUCCESS;
    }
    int err = OMPI_RESOLVE(type, OMPI_KIND_DATATYPE, names[TYPES], blocks->first.type);
    err = err ? err : ompi_check_committed(blocks->first.type, names[TYPES]);
    err = err ? err : check_arrays(buffer, counts, displacements, names, peers, blocks);
    int64_t total = 0;
    for (int i = 0; i < peers && err == MPI_SUCCESS; i++) {
        err = check_block(blocks, i, blocks->first.type, blocks->first.type->extent, names, &total);
    }
    return err;
}

int ompi_check_typed(const void *buffer, ompi_integers_t counts, ompi_integers_t displacements,
                     const MPI_Datatype *types, const char *const *names, ompi_use_t use, int peers,
                     ompi_blocks_t *blocks)
{
    if (ompi_is_skipped(buffer, use, blocks)) {
        return MPI_SUCCESS;
    }
    int err = check_arrays(buffer, counts, displacements, names, peers, blocks);
    err = err ? err : ompi_check_array(types, peers, names[TYPES]);
    if (err != MPI_SUCCESS || peers == 0) {
        return err;
    }
    ompi_datatype_t **objects = malloc((size_t)peers * sizeof(ompi_datatype_t *));
    if (objects == NULL) {
        return ompi_error_no_memory();
    }
    blocks->types = objects;
    int64_t total = 0;
    for (int i = 0; i < peers && err == MPI_SUCCESS; i++) {
        if (ompi_integers_at(counts, i) == 0) {
            objects[i] = NULL;
            continue;
        }
        objects[i] = ompi_handle_find((uintptr_t)types[i], OMPI_KIND_DATATYPE);
        if (objects[i] == NULL) {
            err = ompi_refuse_handle_at(types[i], OMPI_KIND_DATATYPE, names[TYPES], i);
        } else if (!objects[i]->committed) {
            err = ompi_error(MPI_ERR_TYPE, "%s[%d] has not been committed", names[TYPES], i);
        } else {
            err = check_block(blocks, i, objects[i], 1, names, &total);
        }
    }
    return err;
}

int ompi_check_scattered_operands(const void *sendbuf, const void *recvbuf, int64_t count,
                                  const ompi_integers_t *counts, MPI_Datatype type, const char *const *names,
                                  const ompi_comm_t *comm, ompi_blocks_t *send, ompi_blocks_t *recv)
{
    int64_t total = 0;
    if (counts != NULL) {
        const int err = check_counts(*counts, comm->size, names[COUNTS]);
        if (err != MPI_SUCCESS) {
            return err;
        }
        for (int rank = 0; rank < comm->size; rank++) {
            if (__builtin_add_overflow(total, ompi_integers_at(*counts, rank), &total)) {
                return ompi_error(MPI_ERR_COUNT, "%s add up to more than 2^63", names[COUNTS]);
            }
        }
        count = ompi_integers_at(*counts, comm->rank);
        send->counts = *counts;
    } else if (count > 0 && __builtin_mul_overflow(count, comm->size, &total)) {
        return ompi_refuse_blocks(count, comm->size, names[COUNTS]);
    }
    return ompi_check_operands(sendbuf, total, recvbuf, count, type, names, ompi_use_unless_in_place(comm), OMPI_USED,
                               send, recv);
}

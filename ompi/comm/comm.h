/* Communicators. */
#ifndef OMPI_COMM_COMM_H
#define OMPI_COMM_COMM_H

#include "ompi/comm/context.h"
#include "ompi/group/group.h"

/* State that a higher layer keeps with a communicator, made when first needed and destroyed with it. */
typedef enum { OMPI_PART_COLLECTIVE, OMPI_PART_TOPOLOGY, OMPI_PARTS } ompi_part_kind_t;

typedef struct ompi_comm_part {
    void (*destroy)(struct ompi_comm_part *part);
} ompi_comm_part_t;

struct ompi_comm {
    ompi_object_t object;
    ompi_group_t *local_group;
    ompi_group_t *remote_group; /* the same group in an intracommunicator */
    int rank;
    int size;
    int remote_size;
    int orphans; /* requests on it that the user has freed and that are still active */
    bool is_inter;
    bool is_disconnected; /* its end may end the connection to processes of other jobs */
    uint8_t assertions;   /* one bit for each hint that hints.c knows */
    /* Remote rank r is `peer_step` * r bytes from `first_peer`, which saves each message a chain of three loads. NULL
     * unless the remote group is evenly spaced within this job. */
    ompi_proc_t *first_peer;
    ptrdiff_t peer_step;
    uint64_t context;
    /* Remote rank r receives on context + context_offsets[r], modulo 2^64. NULL if all offsets are 0. */
    const uint64_t *context_offsets;
    ompi_comm_t *local_comm; /* of an intercommunicator: an intracommunicator of the local group, for our own use */
    ompi_object_t *session;  /* a reference to the session that it derives from; NULL in the world model */
    ompi_comm_part_t *parts[OMPI_PARTS];
    ompi_reserve_t reserve; /* contexts for the communicators derived from this one */
};

/* What MPI_Comm_get_parent gives: the user's reference, or NULL once that is freed. */
extern OPAL_HIDDEN ompi_comm_t *ompi_comm_parent;

static inline ompi_proc_t *ompi_comm_peer(const ompi_comm_t *comm, int rank)
{
    return OPAL_LIKELY(comm->first_peer != NULL) ? (ompi_proc_t *)((char *)comm->first_peer + rank * comm->peer_step)
                                                 : ompi_group_member(comm->remote_group, rank);
}

static inline uint64_t ompi_comm_context_at(const ompi_comm_t *comm, int rank)
{
    return comm->context + (comm->context_offsets != NULL ? comm->context_offsets[rank] : 0);
}

/* Creates MPI_COMM_WORLD and MPI_COMM_SELF without communicating. Releasing them makes their handles invalid. */
OPAL_MUST_CHECK int ompi_comm_create_predefined(ompi_comm_t **world_out, ompi_comm_t **self_out);

/* Creates this process's side of a communicator. It retains the groups, and takes over the block's reference even if
 * it fails. An intercommunicator still needs its `local_comm`. */
OPAL_MUST_CHECK int ompi_comm_create_on(ompi_block_t block, ompi_group_t *local_group, ompi_group_t *remote_group,
                                        ompi_errhandler_t *errhandler, ompi_comm_t **comm_out);

/* The offsets that `context_offsets` lies in, or NULL. */
static inline ompi_offsets_t *ompi_comm_offsets(const ompi_comm_t *comm)
{
    return comm->context_offsets != NULL ? OPAL_CONTAINER_OF(comm->context_offsets, ompi_offsets_t, values) : NULL;
}

/* The engines of the MPI functions. */

static inline int ompi_comm_rank(const ompi_comm_t *comm, int *rank)
{
    *rank = comm->rank;
    return MPI_SUCCESS;
}

static inline int ompi_comm_size(const ompi_comm_t *comm, bool remote, int *size)
{
    *size = remote ? comm->remote_size : comm->size;
    return MPI_SUCCESS;
}

static inline int ompi_comm_test_inter(const ompi_comm_t *comm, bool *is_inter)
{
    *is_inter = comm->is_inter;
    return MPI_SUCCESS;
}

int ompi_comm_group(const ompi_comm_t *comm, bool remote, ompi_group_t **group_out);
int ompi_comm_compare(const ompi_comm_t *first, const ompi_comm_t *second, int *result);
int ompi_comm_get_name(const ompi_comm_t *comm, char *name, int *length); /* NULL is MPI_COMM_NULL */
int ompi_comm_set_info(ompi_comm_t *comm, const ompi_info_t *info);
int ompi_comm_get_info(const ompi_comm_t *comm, ompi_info_t **info_out);

#endif

/* Splitting a communicator by colour and key. */
#include <stdlib.h>

#include "ompi/coll/coll.h"
#include "ompi/construct/construct.h"
#include "ompi/object/memory.h"

/* What each rank tells the others. Once a member is chosen, its rank takes the place of its colour. */
typedef struct {
    int key;
    union {
        int color;
        int rank;
    };
} choice_t;

static int compare_members(const void *left, const void *right)
{
    const choice_t *a = left;
    const choice_t *b = right;
    return a->key != b->key ? (a->key > b->key) - (a->key < b->key) : a->rank - b->rank;
}

/* Gathers the choices of the remote group, and makes a group of those who chose our colour. */
static int gather_group(ompi_comm_t *comm, choice_t mine, bool within_node, ompi_group_t **group_out)
{
    const size_t room = (size_t)comm->remote_size * (sizeof(choice_t) + sizeof(int));
    choice_t *choices = ompi_memory_take(room);
    if (choices == NULL) {
        return ompi_error_no_memory();
    }
    int err = ompi_coll_allgather_bytes(&mine, choices, sizeof mine, comm, OMPI_BLOCKING, NULL);
    int count = 0;
    bool sorted = true;
    for (int rank = 0; err == MPI_SUCCESS && mine.color != MPI_UNDEFINED && rank < comm->remote_size; rank++) {
        if (choices[rank].color == mine.color && (!within_node || ompi_comm_peer(comm, rank)->local_rank >= 0)) {
            sorted &= count == 0 || choices[count - 1].key <= choices[rank].key;
            choices[count++] = (choice_t){.key = choices[rank].key, .rank = rank};
        }
    }
    if (!sorted) {
        qsort(choices, (size_t)count, sizeof *choices, compare_members);
    }
    int *indices = (int *)(choices + comm->remote_size);
    for (int i = 0; i < count; i++) {
        indices[i] = ompi_group_index(comm->remote_group, choices[i].rank);
    }
    err = err ? err : ompi_group_create(indices, count, comm->session, group_out);
    ompi_memory_give(choices, room);
    return err;
}

static int split(ompi_comm_t *comm, choice_t mine, bool within_node, ompi_comm_t **comm_out)
{
    ompi_group_t *remote_group = NULL;
    ompi_group_t *local_group = NULL;
    int err = gather_group(comm, mine, within_node, &remote_group);
    if (err == MPI_SUCCESS && comm->is_inter) {
        err = gather_group(comm->local_comm, mine, within_node, &local_group);
    }
    err = err ? err : ompi_comm_derive(comm, comm->is_inter ? local_group : remote_group, remote_group, comm_out);
    ompi_object_release(OMPI_OBJECT(local_group));
    ompi_object_release(OMPI_OBJECT(remote_group));
    return err;
}

int ompi_comm_split(ompi_comm_t *comm, int color, int key, ompi_comm_t **comm_out)
{
    if (color < 0 && color != MPI_UNDEFINED) {
        return ompi_error(MPI_ERR_ARG, "color is %d, but must be at least 0, or MPI_UNDEFINED", color);
    }
    return split(comm, (choice_t){.key = key, .color = color}, false, comm_out);
}

int ompi_comm_split_node(ompi_comm_t *comm, int color, int key, ompi_comm_t **comm_out)
{
    return split(comm, (choice_t){.key = key, .color = color}, true, comm_out);
}

#include "ompi/comm/comm.h"

#include <stdlib.h>
#include <string.h>

#include "ompi/object/memory.h"
#include "ompi/transport/contact.h"
#include "orte/client/client.h"

ompi_comm_t *ompi_comm_parent;

static bool knows_other_jobs(void)
{
    return OPAL_UNLIKELY(ompi_procs.count > orte_job.size);
}

/* Counts the communicators that reach each process of another job, so that a disconnection knows if it is the last. */
static OPAL_COLD void count_strangers(const ompi_comm_t *comm, int change)
{
    for (int rank = 0; rank < comm->remote_size; rank++) {
        ompi_proc_t *proc = ompi_comm_peer(comm, rank);
        if (proc->job != orte_job.id) {
            proc->communicators += change;
            if (proc->communicators == 0 && comm->is_disconnected) {
                ompi_contact_release(proc);
            }
        }
    }
}

static void destroy(ompi_object_t *object)
{
    ompi_comm_t *comm = (ompi_comm_t *)object;
    for (int kind = 0; kind < OMPI_PARTS; kind++) {
        if (comm->parts[kind] != NULL) {
            comm->parts[kind]->destroy(comm->parts[kind]);
        }
    }
    if (knows_other_jobs()) {
        count_strangers(comm, -1);
    }
    ompi_offsets_release(ompi_comm_offsets(comm));
    ompi_offsets_release(comm->reserve.offsets);
    ompi_object_release(OMPI_OBJECT(comm->local_comm));
    ompi_object_release(&comm->local_group->object);
    ompi_object_release(&comm->remote_group->object);
    ompi_object_release(comm->session);
    ompi_memory_give(comm, sizeof *comm);
}

static const ompi_object_class_t comm_class = {.kind = OMPI_KIND_COMM, .destroy = destroy};

static bool is_strided_in_job(const ompi_group_t *group)
{
    return group->indices == NULL && group->size > 0 &&
           OPAL_MAX(group->first, ompi_group_index(group, group->size - 1)) < orte_job.size;
}

/* Fills in all but the header. */
static void set_up(ompi_comm_t *comm, ompi_block_t block, ompi_group_t *local_group, ompi_group_t *remote_group)
{
    comm->local_group = local_group;
    comm->remote_group = remote_group;
    ompi_object_retain(&local_group->object);
    ompi_object_retain(&remote_group->object);
    comm->rank = local_group->rank;
    comm->size = local_group->size;
    comm->remote_size = remote_group->size;
    comm->first_peer = is_strided_in_job(remote_group) ? ompi_group_member(remote_group, 0) : NULL;
    comm->peer_step = remote_group->stride * (ptrdiff_t)sizeof(ompi_proc_t);
    comm->is_inter = local_group != remote_group;
    comm->orphans = 0;
    comm->is_disconnected = false;
    comm->assertions = 0;
    comm->local_comm = NULL;
    comm->session = local_group->session;
    if (comm->session != NULL) {
        ompi_object_retain(comm->session);
    }
    for (int kind = 0; kind < OMPI_PARTS; kind++) {
        comm->parts[kind] = NULL;
    }
    comm->reserve = ompi_reserve_of(block);
    const ompi_block_t own = ompi_reserve_take(&comm->reserve);
    comm->context = own.first;
    comm->context_offsets = own.offsets != NULL ? own.offsets->values : NULL;
    if (knows_other_jobs()) {
        count_strangers(comm, 1);
    }
}

int ompi_comm_create_on(ompi_block_t block, ompi_group_t *local_group, ompi_group_t *remote_group,
                        ompi_errhandler_t *errhandler, ompi_comm_t **comm_out)
{
    ompi_comm_t *comm = ompi_memory_take(sizeof *comm);
    const int err = comm != NULL ? ompi_object_init(&comm->object, &comm_class) : ompi_error_no_memory();
    if (err != MPI_SUCCESS) {
        ompi_offsets_release(block.offsets);
        free(comm);
        return err;
    }
    set_up(comm, block, local_group, remote_group);
    ompi_object_set_errhandler(&comm->object, errhandler);
    *comm_out = comm;
    return MPI_SUCCESS;
}

static int create_predefined(bool world, ompi_comm_t **comm_out)
{
    ompi_group_t *group = NULL;
    int err = ompi_group_create_strided(world ? 0 : orte_job.rank, 1, world ? orte_job.size : 1, &group);
    if (err != MPI_SUCCESS) {
        return err;
    }
    ompi_comm_t *comm = ompi_memory_take(sizeof *comm);
    if (comm == NULL) {
        ompi_object_release(&group->object);
        return ompi_error_no_memory();
    }
    ompi_object_init_predefined(&comm->object, &comm_class, world ? MPI_COMM_WORLD : MPI_COMM_SELF);
    set_up(comm, ompi_block_predefined(world), group, group);
    ompi_object_release(&group->object);
    err = ompi_object_set_name(&comm->object, world ? "MPI_COMM_WORLD" : "MPI_COMM_SELF");
    if (err != MPI_SUCCESS) {
        ompi_object_release(&comm->object);
        return err;
    }
    *comm_out = comm;
    return MPI_SUCCESS;
}

int ompi_comm_create_predefined(ompi_comm_t **world_out, ompi_comm_t **self_out)
{
    ompi_comm_t *world = NULL;
    int err = create_predefined(true, &world);
    err = err ? err : create_predefined(false, self_out);
    if (err != MPI_SUCCESS) {
        ompi_object_release(OMPI_OBJECT(world));
        return err;
    }
    *world_out = world;
    return MPI_SUCCESS;
}

int ompi_comm_group(const ompi_comm_t *comm, bool remote, ompi_group_t **group_out)
{
    *group_out = remote ? comm->remote_group : comm->local_group;
    ompi_object_retain(OMPI_OBJECT(*group_out));
    return MPI_SUCCESS;
}

int ompi_comm_compare(const ompi_comm_t *first, const ompi_comm_t *second, int *result)
{
    const int local = ompi_group_likeness(first->local_group, second->local_group);
    const int remote = ompi_group_likeness(first->remote_group, second->remote_group);
    if (first == second) {
        *result = MPI_IDENT;
    } else if (local == MPI_UNEQUAL || remote == MPI_UNEQUAL) {
        *result = MPI_UNEQUAL;
    } else {
        *result = local == MPI_IDENT && remote == MPI_IDENT ? MPI_CONGRUENT : MPI_SIMILAR;
    }
    return MPI_SUCCESS;
}

int ompi_comm_get_name(const ompi_comm_t *comm, char *name, int *length)
{
    if (comm != NULL) {
        return ompi_object_get_name(&comm->object, name, length);
    }
    *length = (int)(stpcpy(name, "MPI_COMM_NULL") - name);
    return MPI_SUCCESS;
}

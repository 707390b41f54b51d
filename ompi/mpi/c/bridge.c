#include "ompi/mpi/c/bridge.h"

#include <pthread.h>
#include <search.h>
#include <stdlib.h>

#include "ompi/comm/comm.h"
#include "ompi/comm/neighbors.h"
#include "ompi/mpi/c/call.h"

_Thread_local ompi_callback_t ompi_adaptations[OMPI_ADAPTATIONS] __attribute__((tls_model("initial-exec")));
static _Thread_local unsigned adaptation_count;

/* A box is in both trees. They have their own lock, because callbacks use them. */
static pthread_mutex_t boxes_lock = PTHREAD_MUTEX_INITIALIZER;
static void *boxes_by_number;
static void *boxes_by_address;

void *osprey_adapt(ompi_function_t *adapter, ompi_function_t *function)
{
    if (function == NULL) {
        return NULL;
    }
    ompi_callback_t *adaptation = &ompi_adaptations[adaptation_count++ % OMPI_ADAPTATIONS];
    *adaptation = (ompi_callback_t){.function = adapter, .adapted = function};
    return adaptation;
}

ompi_function_t *osprey_adapted(void)
{
    return ompi_callback_adapted;
}

int osprey_peer_count(MPI_Comm comm, osprey_peers_t peers)
{
    (void)ompi_call_enter_anytime();
    const ompi_comm_t *object = ompi_handle_find((uintptr_t)comm, OMPI_KIND_COMM);
    const ompi_neighbors_t *neighbors = object != NULL ? ompi_comm_neighbors(object) : NULL;
    int count = 0;
    if (peers == OSPREY_RANKS) {
        count = object != NULL ? object->remote_size : 0;
    } else if (neighbors != NULL) {
        count = peers == OSPREY_SOURCES ? neighbors->source_count : neighbors->destination_count;
    }
    (void)ompi_call_leave_quietly(MPI_SUCCESS);
    return count;
}

bool osprey_is_root(MPI_Comm comm, int root)
{
    (void)ompi_call_enter_anytime();
    const ompi_comm_t *object = ompi_handle_find((uintptr_t)comm, OMPI_KIND_COMM);
    const bool is_root = object != NULL && object->rank == root;
    (void)ompi_call_leave_quietly(MPI_SUCCESS);
    return is_root;
}

static int compare_numbers(const void *a, const void *b)
{
    return (*(const MPI_Aint *)a > *(const MPI_Aint *)b) - (*(const MPI_Aint *)a < *(const MPI_Aint *)b);
}

static int compare_addresses(const void *a, const void *b)
{
    return ((uintptr_t)a > (uintptr_t)b) - ((uintptr_t)a < (uintptr_t)b);
}

void *osprey_box(MPI_Aint number)
{
    _Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "a box is read as an int too");
    pthread_mutex_lock(&boxes_lock);
    MPI_Aint *const *found = tfind(&number, &boxes_by_number, compare_numbers);
    MPI_Aint *box = found != NULL ? *found : malloc(sizeof *box);
    if (found == NULL && box != NULL) {
        *box = number;
    }
    if (box == NULL || tsearch(box, &boxes_by_number, compare_numbers) == NULL ||
        tsearch(box, &boxes_by_address, compare_addresses) == NULL) {
        osprey_fatal("out of memory for the value of an attribute");
    }
    pthread_mutex_unlock(&boxes_lock);
    return box;
}

MPI_Aint osprey_unbox(const void *value)
{
    pthread_mutex_lock(&boxes_lock);
    MPI_Aint *const *found = tfind(value, &boxes_by_address, compare_addresses);
    const MPI_Aint number = found != NULL ? **found : (MPI_Aint)value;
    pthread_mutex_unlock(&boxes_lock);
    return number;
}

void osprey_fatal(const char *reason)
{
    ompi_fatal("%s", reason);
}

#include "ompi/coll/coll.h"

#include <stdio.h>

#include "ompi/coll/collectives.h"
#include "ompi/op/op.h"

static ompi_blocks_t blocks_of_bytes(const void *base, int64_t length)
{
    return (ompi_blocks_t){.first = ompi_data_of_bytes(base, base != MPI_IN_PLACE ? length : 0)};
}

int ompi_coll_bcast_bytes(void *bytes, int64_t length, int root, ompi_comm_t *comm)
{
    const ompi_blocks_t data = blocks_of_bytes(bytes, length);
    return ompi_coll_bcast(&data, root, comm, OMPI_BLOCKING, NULL);
}

int ompi_coll_allgather_bytes(const void *mine, void *all, int64_t length, ompi_comm_t *comm, ompi_form_t form,
                              ompi_request_t **request_out)
{
    const ompi_blocks_t send = blocks_of_bytes(mine, length);
    const ompi_blocks_t recv = blocks_of_bytes(all, length);
    return ompi_coll_allgather(&send, &recv, comm, form, request_out);
}

int ompi_coll_allreduce_int64(int64_t *values, int count, MPI_Op op, ompi_comm_t *comm)
{
    const ompi_blocks_t data = {.first = ompi_data_of(values, count, ompi_datatype_predefined(MPI_INT64_T))};
    return ompi_coll_allreduce(&data, &data, ompi_op_predefined(op), comm, OMPI_BLOCKING, NULL);
}

int ompi_coll_agree(int err, ompi_comm_t *comm)
{
    struct {
        int code;
        char text[MPI_MAX_ERROR_STRING];
    } failure = {err, ""};
    /* The text is saved first, since progress may record others. */
    if (err != MPI_SUCCESS && ompi_error_text(err) != NULL) {
        (void)snprintf(failure.text, sizeof failure.text, "%s", ompi_error_text(err));
    }
    int64_t culprit = err != MPI_SUCCESS ? comm->rank : comm->size;
    err = ompi_coll_allreduce_int64(&culprit, 1, MPI_MIN, comm);
    if (err != MPI_SUCCESS || culprit == comm->size) {
        return err;
    }
    err = ompi_coll_bcast_bytes(&failure, sizeof failure, (int)culprit, comm);
    if (err != MPI_SUCCESS) {
        return err;
    }
    const char *text = failure.text[0] != '\0' ? failure.text : "the call failed";
    return culprit == comm->rank ? ompi_error(failure.code, "%s", text)
                                 : ompi_error(failure.code, "on rank %d: %s", (int)culprit, text);
}

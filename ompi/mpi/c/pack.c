#include "ompi/mpi/c/pack.h"

#include <string.h>

#include "ompi/datatype/external.h"
#include "ompi/mpi/c/check.h"

int ompi_pack_size(const char *representation, int64_t count, const ompi_datatype_t *type, int64_t *size)
{
    if (representation != NULL && strcmp(representation, "external32") != 0) {
        return ompi_error(MPI_ERR_UNSUPPORTED_DATAREP, "datarep is \"%s\", not \"external32\"", representation);
    }
    const int64_t item = representation != NULL ? type->external_size : type->size;
    if (__builtin_mul_overflow(count, item, size)) {
        return ompi_error(MPI_ERR_COUNT, "incount is %" PRId64 ": that many items of %" PRId64 " bytes exceed 2^63",
                          count, item);
    }
    return MPI_SUCCESS;
}

/* Checks that the packed buffer has room for the data, and gives its packed size. `side` is "in" or "out". */
OPAL_INLINE int check_packed(const char *representation, const ompi_data_t *data, const void *buffer, int64_t size,
                             int64_t position, const char *side, int64_t *bytes)
{
    *bytes = data->bytes;
    const int err =
        representation != NULL ? ompi_pack_size(representation, data->count, data->type, bytes) : MPI_SUCCESS;
    if (err != MPI_SUCCESS || *bytes == 0) {
        return err;
    }
    if (*bytes > size - position) {
        return ompi_error(MPI_ERR_TRUNCATE, "%" PRId64 " bytes from position %" PRId64 " exceed %ssize, %" PRId64,
                          *bytes, position, side, size);
    }
    if ((uintptr_t)buffer < OMPI_LOWEST_ADDRESS) {
        return ompi_error(MPI_ERR_BUFFER, "%sbuf (%p) is not an address", side, buffer);
    }
    return MPI_SUCCESS;
}

int ompi_pack(const char *representation, const ompi_data_t *data, void *buffer, int64_t size, int64_t *position)
{
    int64_t bytes = 0;
    const int err = check_packed(representation, data, buffer, size, *position, "out", &bytes);
    if (err != MPI_SUCCESS) {
        return err;
    }
    if (representation != NULL) {
        ompi_data_pack_external(data, 0, data->bytes, ompi_address_add(buffer, *position));
    } else {
        ompi_data_pack(data, 0, ompi_address_add(buffer, *position), (size_t)bytes);
    }
    *position += bytes;
    return MPI_SUCCESS;
}

int ompi_unpack(const char *representation, const void *buffer, int64_t size, int64_t *position,
                const ompi_data_t *data)
{
    int64_t bytes = 0;
    const int err = check_packed(representation, data, buffer, size, *position, "in", &bytes);
    if (err != MPI_SUCCESS) {
        return err;
    }
    if (representation != NULL) {
        ompi_data_unpack_external(data, 0, data->bytes, ompi_address_add(buffer, *position));
    } else {
        ompi_data_unpack(data, 0, ompi_address_add(buffer, *position), (size_t)bytes);
    }
    *position += bytes;
    return MPI_SUCCESS;
}

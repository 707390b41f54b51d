#include "ompi/attribute/keyval.h"

#include <stdlib.h>

#include "ompi/object/lock.h"
#include "ompi/object/memory.h"

int ompi_keyval_create(ompi_kind_t serves, ompi_callback_t copy, ompi_callback_t delete, int *number, void *state)
{
    ompi_keyval_t *key = ompi_memory_take(sizeof *key);
    if (key == NULL) {
        return ompi_error_no_memory();
    }
    const uint32_t handle = ompi_handle_open(OMPI_KIND_KEYVAL, key);
    if (handle == 0) {
        free(key);
        return MPI_ERR_NO_MEM;
    }
    *key = (ompi_keyval_t){(int)handle, serves, .references = 1, .copy = copy, .delete = delete, .state = state};
    *number = key->number;
    return MPI_SUCCESS;
}

void ompi_keyval_refuse(ompi_kind_t serves, int number)
{
    static const char *const nouns[] = {
        [OMPI_KIND_COMM] = "communicators", [OMPI_KIND_DATATYPE] = "datatypes", [OMPI_KIND_WIN] = "windows"};
    const ompi_keyval_t *key = ompi_handle_find((uintptr_t)number, OMPI_KIND_KEYVAL);
    if (key != NULL) {
        ompi_error_record(MPI_ERR_KEYVAL, "keyval (%#x) was created for %s, not for %s", number, nouns[key->serves],
                          nouns[serves]);
    } else if (number == MPI_KEYVAL_INVALID) {
        ompi_error_record(MPI_ERR_KEYVAL, "keyval is MPI_KEYVAL_INVALID");
    } else if ((number >= MPI_TAG_UB && number <= MPI_UNIVERSE_SIZE) ||
               (number >= MPI_WIN_BASE && number <= MPI_WIN_MODEL)) {
        ompi_error_record(MPI_ERR_KEYVAL, "keyval (%d) is predefined: it can only be read, and only from %s", number,
                          nouns[number < MPI_WIN_BASE ? OMPI_KIND_COMM : OMPI_KIND_WIN]);
    } else {
        ompi_error_record(MPI_ERR_KEYVAL, "keyval (%#x) is not a key: it has been freed, or was never one", number);
    }
}

void ompi_keyval_destroy(ompi_keyval_t *key)
{
    ompi_handle_close((uint32_t)key->number);
    ompi_memory_give(key, sizeof *key);
}

int ompi_keyval_free(ompi_kind_t serves, int *number)
{
    ompi_keyval_t *key = NULL;
    const int err = ompi_keyval_find(serves, *number, &key);
    if (err != MPI_SUCCESS) {
        return err;
    }
    /* Libraries free a key from its delete callback, which runs once for each object. */
    if (!key->freed) {
        key->freed = true;
        ompi_keyval_release(key);
    }
    *number = MPI_KEYVAL_INVALID;
    return MPI_SUCCESS;
}

static int callback_result(int code, const ompi_keyval_t *key, const char *which)
{
    return code == MPI_SUCCESS
               ? code
               : ompi_error(code, "the %s callback of keyval %#x returned %d", which, key->number, code);
}

int ompi_keyval_call_copy(const ompi_keyval_t *key, ompi_object_t *object, void *value, void **copy_out, bool *keep)
{
    ompi_function_t *function = ompi_callback_target(key->copy);
    /* The predefined callbacks are the same two numbers for every kind of object. */
    if (function == NULL || function == (ompi_function_t *)MPI_COMM_DUP_FN) {
        *copy_out = value;
        *keep = function != NULL;
        return MPI_SUCCESS;
    }
    void *handle = ompi_object_lend(object);
    const bool held = ompi_lock_drop();
    int flag = 0;
    /* Windows are never duplicated. */
    const int code =
        key->serves == OMPI_KIND_COMM
            ? ((MPI_Comm_copy_attr_function *)function)(handle, key->number, key->state, value, copy_out, &flag)
            : ((MPI_Type_copy_attr_function *)function)(handle, key->number, key->state, value, copy_out, &flag);
    ompi_lock_restore(held);
    ompi_object_revoke(object);
    *keep = flag != 0;
    return callback_result(code, key, "copy");
}

int ompi_keyval_call_delete(const ompi_keyval_t *key, ompi_object_t *object, void *value)
{
    ompi_function_t *function = ompi_callback_target(key->delete);
    if (function == NULL) {
        return MPI_SUCCESS;
    }
    void *handle = ompi_object_lend(object);
    const bool held = ompi_lock_drop();
    int code = MPI_SUCCESS;
    if (key->serves == OMPI_KIND_COMM) {
        code = ((MPI_Comm_delete_attr_function *)function)(handle, key->number, value, key->state);
    } else if (key->serves == OMPI_KIND_DATATYPE) {
        code = ((MPI_Type_delete_attr_function *)function)(handle, key->number, value, key->state);
    } else {
        code = ((MPI_Win_delete_attr_function *)function)(handle, key->number, value, key->state);
    }
    ompi_lock_restore(held);
    ompi_object_revoke(object);
    return callback_result(code, key, "delete");
}

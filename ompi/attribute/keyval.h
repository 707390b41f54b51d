/* Attribute keys. A key's number is valid for as long as the user or any attribute refers to it. */
#ifndef OMPI_ATTRIBUTE_KEYVAL_H
#define OMPI_ATTRIBUTE_KEYVAL_H

#include <stdlib.h>

#include "ompi/object/error.h"

/* Libraries attach an attribute to many short-lived objects, so the last block of each kind is kept in a `spare`. */
static inline void *ompi_spare_or_new(void **spare, size_t size)
{
    void *block = *spare;
    *spare = NULL;
    return block != NULL ? block : malloc(size);
}

static inline void ompi_keep_or_free(void **spare, void *block)
{
    if (*spare == NULL) {
        *spare = block;
    } else {
        free(block);
    }
}

typedef struct ompi_keyval {
    int number;
    ompi_kind_t serves;
    int64_t references;
    bool freed; /* the user's reference is gone */
    ompi_callback_t copy;
    ompi_callback_t delete;
    void *state;
} ompi_keyval_t;

OPAL_MUST_CHECK int ompi_keyval_create(ompi_kind_t serves, ompi_callback_t copy, ompi_callback_t delete, int *number,
                                       void *state);
OPAL_MUST_CHECK int ompi_keyval_free(ompi_kind_t serves, int *number);

/* Says why `number` is no key for objects of this kind. */
OPAL_COLD void ompi_keyval_refuse(ompi_kind_t serves, int number);

/* MPI_ERR_KEYVAL unless a user created `number` for objects of this kind. It is not a new reference. */
OPAL_MUST_CHECK static inline int ompi_keyval_find(ompi_kind_t serves, int number, ompi_keyval_t **key_out)
{
    ompi_keyval_t *key = ompi_handle_find((uintptr_t)number, OMPI_KIND_KEYVAL);
    if (OPAL_UNLIKELY(key == NULL || key->serves != serves)) {
        ompi_keyval_refuse(serves, number);
        return MPI_ERR_KEYVAL;
    }
    *key_out = key;
    return MPI_SUCCESS;
}

void ompi_keyval_destroy(ompi_keyval_t *key);

static inline void ompi_keyval_release(ompi_keyval_t *key)
{
    if (--key->references == 0) {
        ompi_keyval_destroy(key);
    }
}

/* These run the callbacks without the lock, so the caller holds a reference to the key. */
OPAL_MUST_CHECK int ompi_keyval_call_copy(const ompi_keyval_t *key, ompi_object_t *object, void *value, void **copy_out,
                                          bool *keep);
OPAL_MUST_CHECK int ompi_keyval_call_delete(const ompi_keyval_t *key, ompi_object_t *object, void *value);

#endif

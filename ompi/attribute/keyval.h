/* Attribute keys. A key's number is valid for as long as the user or any attribute refers to it. */
#ifndef OMPI_ATTRIBUTE_KEYVAL_H
#define OMPI_ATTRIBUTE_KEYVAL_H

#include "ompi/object/error.h"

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

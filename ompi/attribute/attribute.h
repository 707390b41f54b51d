/* Attributes: users' values cached on communicators, datatypes and windows. Callbacks run without the lock. */
#ifndef OMPI_ATTRIBUTE_ATTRIBUTE_H
#define OMPI_ATTRIBUTE_ATTRIBUTE_H

#include <string.h>

#include "ompi/object/error.h"
#include "opal/util/list.h"

typedef struct ompi_attribute {
    int keyval;
    bool deleting;               /* its delete callback is running */
    struct ompi_attribute *next; /* in its bucket */
    void *value;
    struct ompi_keyval *key; /* a reference */
    opal_link_t link;
} ompi_attribute_t;

enum { OMPI_ATTRIBUTE_FIRST_BUCKETS = 16 };

/* An object has this only while it has attributes. */
struct ompi_attributes {
    opal_link_t oldest_first;
    uint32_t count;
    uint32_t mask; /* the number of buckets, less one */
    ompi_attribute_t **buckets;
    ompi_attribute_t *first_buckets[OMPI_ATTRIBUTE_FIRST_BUCKETS];
};

static inline ompi_attribute_t *ompi_attribute_find(const ompi_object_t *object, int keyval)
{
    const struct ompi_attributes *table = object->attributes;
    ompi_attribute_t *attribute = table != NULL ? table->buckets[(uint32_t)keyval & table->mask] : NULL;
    while (attribute != NULL && OPAL_UNLIKELY(attribute->keyval != keyval)) {
        attribute = attribute->next;
    }
    return attribute;
}

/* Gives the new object `to` what the copy callbacks of `from` choose. After a failure it has no attributes. */
OPAL_MUST_CHECK int ompi_attribute_copy_all(ompi_object_t *from, ompi_object_t *to);

/* Runs the delete callbacks, newest first, and stops at one that fails. */
OPAL_MUST_CHECK int ompi_attribute_delete_all(ompi_object_t *object);

/* The same, but an attribute goes even if its callback fails. Returns the last failure. */
int ompi_attribute_purge(ompi_object_t *object);

OPAL_MUST_CHECK int ompi_attribute_set(ompi_object_t *object, int keyval, void *value);
OPAL_MUST_CHECK int ompi_attribute_delete(ompi_object_t *object, int keyval);

/* MPI_ERR_KEYVAL unless users may set `keyval` on `object`. */
OPAL_MUST_CHECK int ompi_attribute_check_key(const ompi_object_t *object, int keyval);

/* MPI_Comm_get_attr and its kin, for keys that users created. `value_out` is a `void **`. */
OPAL_MUST_CHECK static inline int ompi_attribute_get(const ompi_object_t *object, int keyval, void *value_out,
                                                     bool *found)
{
    const ompi_attribute_t *attribute = ompi_attribute_find(object, keyval);
    *found = attribute != NULL;
    if (attribute == NULL) {
        return ompi_attribute_check_key(object, keyval);
    }
    memcpy(value_out, &attribute->value, sizeof attribute->value);
    return MPI_SUCCESS;
}

#endif

/* A callback may change any attribute, so nothing here keeps a pointer to one across a callback: only its key. */
#include "ompi/attribute/attribute.h"

#include <stdlib.h>

#include "ompi/attribute/keyval.h"
#include "ompi/object/memory.h"

static ompi_attribute_t *attribute_of(opal_link_t *link)
{
    return OPAL_CONTAINER_OF(link, ompi_attribute_t, link);
}

static void chain(struct ompi_attributes *table, ompi_attribute_t *attribute)
{
    ompi_attribute_t **bucket = &table->buckets[(uint32_t)attribute->keyval & table->mask];
    attribute->next = *bucket;
    *bucket = attribute;
}

static struct ompi_attributes *make_table(void)
{
    struct ompi_attributes *table = ompi_memory_take(sizeof *table);
    if (table != NULL) {
        *table = (struct ompi_attributes){.mask = OMPI_ATTRIBUTE_FIRST_BUCKETS - 1, .buckets = table->first_buckets};
        opal_list_init(&table->oldest_first);
    }
    return table;
}

static void drop_empty_table(struct ompi_attributes *table)
{
    if (table->buckets != table->first_buckets) {
        free(table->buckets);
    }
    ompi_memory_give(table, sizeof *table);
}

static OPAL_NOINLINE bool double_buckets(struct ompi_attributes *table)
{
    ompi_attribute_t **buckets = calloc(2 * ((size_t)table->mask + 1), sizeof(ompi_attribute_t *));
    if (buckets == NULL) {
        return false;
    }
    if (table->buckets != table->first_buckets) {
        free(table->buckets);
    }
    table->buckets = buckets;
    table->mask = 2 * table->mask + 1;
    OPAL_LIST_FOR_EACH (link, &table->oldest_first) {
        chain(table, attribute_of(link));
    }
    return true;
}

/* Keeps the buckets at most half full. */
static bool make_room(ompi_object_t *object)
{
    if (object->attributes == NULL) {
        object->attributes = make_table();
        return object->attributes != NULL;
    }
    return object->attributes->count <= object->attributes->mask / 2 || double_buckets(object->attributes);
}

/* Stores a value as the newest, without any callback. */
static int store(ompi_object_t *object, ompi_keyval_t *key, void *value)
{
    ompi_attribute_t *attribute = ompi_attribute_find(object, key->number);
    if (attribute != NULL) {
        opal_list_remove(&attribute->link);
    } else {
        attribute = ompi_memory_take(sizeof *attribute);
        if (attribute == NULL || !make_room(object)) {
            free(attribute);
            return ompi_error_no_memory();
        }
        *attribute = (ompi_attribute_t){.keyval = key->number, .key = key};
        key->references++;
        object->attributes->count++;
        chain(object->attributes, attribute);
    }
    attribute->value = value;
    opal_list_append(&object->attributes->oldest_first, &attribute->link);
    return MPI_SUCCESS;
}

/* Removes an attribute if it is there, without any callback. */
static void discard(ompi_object_t *object, int keyval)
{
    ompi_attribute_t *attribute = ompi_attribute_find(object, keyval);
    if (attribute == NULL) {
        return;
    }
    struct ompi_attributes *table = object->attributes;
    ompi_attribute_t **link = &table->buckets[(uint32_t)keyval & table->mask];
    while (*link != attribute) {
        link = &(*link)->next;
    }
    *link = attribute->next;
    opal_list_remove(&attribute->link);
    ompi_keyval_release(attribute->key);
    ompi_memory_give(attribute, sizeof *attribute);
    if (--table->count == 0) {
        drop_empty_table(table);
        object->attributes = NULL;
    }
}

/* Runs the delete callback for the present value, unless either is missing or the callback is what called us. */
OPAL_INLINE int retire_value(ompi_object_t *object, const ompi_keyval_t *key)
{
    ompi_attribute_t *attribute = key->delete.function != NULL ? ompi_attribute_find(object, key->number) : NULL;
    if (attribute == NULL || attribute->deleting) {
        return MPI_SUCCESS;
    }
    attribute->deleting = true;
    const int err = ompi_keyval_call_delete(key, object, attribute->value);
    attribute = ompi_attribute_find(object, key->number);
    if (attribute != NULL) {
        attribute->deleting = false;
    }
    return err;
}

static int delete_value(ompi_object_t *object, ompi_keyval_t *key, bool regardless)
{
    key->references++;
    const int err = retire_value(object, key);
    if (err == MPI_SUCCESS || regardless) {
        discard(object, key->number);
    }
    ompi_keyval_release(key);
    return err;
}

int ompi_attribute_check_key(const ompi_object_t *object, int keyval)
{
    ompi_keyval_t *key = NULL;
    return ompi_keyval_find(object->class->kind, keyval, &key);
}

int ompi_attribute_set(ompi_object_t *object, int keyval, void *value)
{
    ompi_keyval_t *key = NULL;
    int err = ompi_keyval_find(object->class->kind, keyval, &key);
    if (err != MPI_SUCCESS) {
        return err;
    }
    key->references++;
    err = retire_value(object, key);
    err = err ? err : store(object, key, value);
    ompi_keyval_release(key);
    return err;
}

int ompi_attribute_delete(ompi_object_t *object, int keyval)
{
    ompi_keyval_t *key = NULL;
    const int err = ompi_keyval_find(object->class->kind, keyval, &key);
    return err ? err : delete_value(object, key, false);
}

static ompi_keyval_t *newest_key(const ompi_object_t *object)
{
    return attribute_of(object->attributes->oldest_first.previous)->key;
}

int ompi_attribute_delete_all(ompi_object_t *object)
{
    int err = MPI_SUCCESS;
    while (err == MPI_SUCCESS && object->attributes != NULL) {
        err = delete_value(object, newest_key(object), false);
    }
    return err;
}

int ompi_attribute_purge(ompi_object_t *object)
{
    int last_failure = MPI_SUCCESS;
    while (object->attributes != NULL) {
        const int err = delete_value(object, newest_key(object), true);
        last_failure = err ? err : last_failure;
    }
    return last_failure;
}

static int copy_value(ompi_object_t *from, ompi_object_t *to, int keyval)
{
    const ompi_attribute_t *attribute = ompi_attribute_find(from, keyval);
    if (attribute == NULL) {
        return MPI_SUCCESS;
    }
    ompi_keyval_t *key = attribute->key;
    void *copy = NULL;
    bool keep = false;
    key->references++;
    int err = ompi_keyval_call_copy(key, from, attribute->value, &copy, &keep);
    if (err == MPI_SUCCESS && keep) {
        err = store(to, key, copy);
    }
    ompi_keyval_release(key);
    return err;
}

int ompi_attribute_copy_all(ompi_object_t *from, ompi_object_t *to)
{
    if (from->attributes == NULL) {
        return MPI_SUCCESS;
    }
    int *keyvals = calloc(from->attributes->count, sizeof *keyvals);
    if (keyvals == NULL) {
        return ompi_error_no_memory();
    }
    size_t count = 0;
    OPAL_LIST_FOR_EACH (link, &from->attributes->oldest_first) {
        keyvals[count++] = attribute_of(link)->keyval;
    }
    int err = MPI_SUCCESS;
    for (size_t i = 0; i < count && err == MPI_SUCCESS; i++) {
        err = copy_value(from, to, keyvals[i]);
    }
    free(keyvals);
    if (err != MPI_SUCCESS) {
        (void)ompi_attribute_purge(to);
    }
    return err;
}

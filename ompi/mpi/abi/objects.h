/* Finds the handle of one of Open MPI's predefined objects from its address. The objects are never read: a program may
 * pass garbage where the standard says that a handle is ignored. The generated source defines `objects` first. */
#ifndef OMPI_MPI_ABI_OBJECTS_H
#define OMPI_MPI_ABI_OBJECTS_H

/* Objects are at least this large, so neighbours get different buckets. */
enum { OBJECT_BUCKETS = 1024, SMALLEST_OBJECT = 256 };

static struct {
    intptr_t address;
    intptr_t handle;
} object_buckets[OBJECT_BUCKETS];

OPAL_INLINE size_t home_bucket(intptr_t address)
{
    return (size_t)address / SMALLEST_OBJECT % OBJECT_BUCKETS;
}

/* The bucket that holds `address`, or else an empty one. */
static OPAL_NOINLINE size_t object_bucket(intptr_t address)
{
    size_t bucket = home_bucket(address);
    while (object_buckets[bucket].address != address && object_buckets[bucket].address != 0) {
        bucket = (bucket + 1) % OBJECT_BUCKETS;
    }
    return bucket;
}

__attribute__((constructor)) static void index_objects(void)
{
    for (size_t i = 0; i < OPAL_COUNT_OF(objects); i++) {
        const size_t bucket = object_bucket((intptr_t)objects[i].address);
        object_buckets[bucket].address = (intptr_t)objects[i].address;
        object_buckets[bucket].handle = objects[i].handle;
    }
}

/* 0, which is no handle, for an unknown address. */
OPAL_INLINE intptr_t object_handle(intptr_t address)
{
    const size_t home = home_bucket(address);
    return object_buckets[OPAL_LIKELY(object_buckets[home].address == address) ? home : object_bucket(address)].handle;
}

#endif

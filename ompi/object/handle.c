#include "ompi/object/handle.h"

#include <pthread.h>
#include <stdlib.h>

#include "ompi/object/error.h"

ompi_slot_t ompi_handle_first_slots[OMPI_HANDLE_FIRST_SLOTS];
ompi_slot_t *ompi_handle_chunks[OMPI_HANDLE_CHUNKS] = {ompi_handle_first_slots};

ompi_slot_t *ompi_handle_free_slots;
static uint32_t slots_used = OMPI_HANDLE_CHUNK_SLOTS;
static pthread_mutex_t growth_lock = PTHREAD_MUTEX_INITIALIZER;

static ompi_slot_t *free_slots_apart;
static pthread_mutex_t apart_lock = PTHREAD_MUTEX_INITIALIZER;

static ompi_slot_t *grow(void)
{
    const uint32_t chunk = slots_used / OMPI_HANDLE_CHUNK_SLOTS;
    if (chunk == OMPI_HANDLE_CHUNKS) {
        ompi_error_record(MPI_ERR_NO_MEM, "all %u handles are in use; free some requests or objects", slots_used);
        return NULL;
    }
    if (ompi_handle_chunks[chunk] == NULL) {
        ompi_handle_chunks[chunk] = slots_used < OMPI_HANDLE_FIRST_SLOTS
                                        ? &ompi_handle_first_slots[slots_used]
                                        : calloc(OMPI_HANDLE_CHUNK_SLOTS, sizeof(ompi_slot_t));
        if (ompi_handle_chunks[chunk] == NULL) {
            ompi_error_record(MPI_ERR_NO_MEM, "no memory for another handle");
            return NULL;
        }
    }
    ompi_slot_t *slot = ompi_handle_slot(slots_used);
    slot->key = ompi_handle_key(ompi_handle_successor(slots_used++), OMPI_KIND_NONE);
    return slot;
}

ompi_slot_t *ompi_handle_new_slot(void)
{
    pthread_mutex_lock(&growth_lock);
    ompi_slot_t *slot = grow();
    pthread_mutex_unlock(&growth_lock);
    return slot;
}

uint32_t ompi_handle_open_apart(ompi_kind_t kind, void *item)
{
    pthread_mutex_lock(&apart_lock);
    const uint32_t handle = ompi_handle_open_from(&free_slots_apart, kind, item);
    pthread_mutex_unlock(&apart_lock);
    return handle;
}

void ompi_handle_close_apart(uint32_t handle)
{
    pthread_mutex_lock(&apart_lock);
    ompi_handle_close_to(&free_slots_apart, handle);
    pthread_mutex_unlock(&apart_lock);
}

void ompi_handle_open_predefined(uint32_t handle, ompi_kind_t kind, void *item)
{
    ompi_handle_first_slots[handle] = (ompi_slot_t){.key = ompi_handle_key(handle, kind), .item = item};
}

/* Looking through all handles. It is slow, and meant for reports. */
#ifndef OMPI_OBJECT_SEARCH_H
#define OMPI_OBJECT_SEARCH_H

#include <stddef.h>

#include "ompi/object/handle.h"

/* The first item of this kind that `is_wanted`, or NULL. */
static inline void *ompi_handle_search(ompi_kind_t kind, bool (*is_wanted)(void *item, void *argument), void *argument)
{
    for (int chunk = 0; chunk < OMPI_HANDLE_CHUNKS && ompi_handle_chunks[chunk] != NULL; chunk++) {
        for (int index = 0; index < OMPI_HANDLE_CHUNK_SLOTS; index++) {
            const ompi_slot_t *slot = &ompi_handle_chunks[chunk][index];
            if (ompi_slot_kind(slot) == kind && slot->item != NULL && is_wanted(slot->item, argument)) {
                return slot->item;
            }
        }
    }
    return NULL;
}

#endif

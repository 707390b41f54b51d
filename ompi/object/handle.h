/* Handles: 31-bit numbers that name things in a table whose entries never move.
 *
 * The low 24 bits are the slot and the next seven its generation. Values below 4096 are the predefined handles.
 * No generation is a multiple of four, which keeps every other handle apart from those and from MPICH's constants. */
#ifndef OMPI_OBJECT_HANDLE_H
#define OMPI_OBJECT_HANDLE_H

#include <stdbool.h>
#include <stdint.h>

#include "opal/sys/compiler.h"

typedef enum {
    OMPI_KIND_NONE, /* a slot in this state answers no lookup */
    OMPI_KIND_COMM,
    OMPI_KIND_DATATYPE,
    OMPI_KIND_ERRHANDLER,
    OMPI_KIND_FILE,
    OMPI_KIND_GROUP,
    OMPI_KIND_INFO,
    OMPI_KIND_KEYVAL,
    OMPI_KIND_MESSAGE,
    OMPI_KIND_OP,
    OMPI_KIND_REQUEST,
    OMPI_KIND_SESSION,
    OMPI_KIND_WIN,
    OMPI_KIND_TOOL,     /* the handles of MPI_T */
    OMPI_KIND_OUTGOING, /* transfers, as frames name them */
    OMPI_KIND_INCOMING,
} ompi_kind_t;

enum { OMPI_KINDS = OMPI_KIND_INCOMING + 1 };

enum {
    OMPI_HANDLE_SLOT_BITS = 24,
    OMPI_HANDLE_CHUNK_SLOTS = 4096,
    OMPI_HANDLE_CHUNKS = (1 << OMPI_HANDLE_SLOT_BITS) / OMPI_HANDLE_CHUNK_SLOTS,
    OMPI_HANDLE_FIRST_SLOTS = 4 * OMPI_HANDLE_CHUNK_SLOTS,
};

typedef struct ompi_slot {
    uint64_t key; /* the handle and the kind, which one comparison checks: see ompi_handle_key */
    union {
        void *item;
        struct ompi_slot *next_free;
    };
} ompi_slot_t;

_Static_assert(sizeof(ompi_slot_t) == OMPI_KINDS, "a key's low bits are also the distance to its slot");

/* The top four bits of a value that claims to be a handle are lost. No pointer has them set. */
static inline uint64_t ompi_handle_key(uintptr_t handle, ompi_kind_t kind)
{
    return (uint64_t)handle * OMPI_KINDS + kind;
}

static inline ompi_kind_t ompi_slot_kind(const ompi_slot_t *slot)
{
    return (ompi_kind_t)(slot->key % OMPI_KINDS);
}

extern OPAL_HIDDEN ompi_slot_t *ompi_handle_chunks[OMPI_HANDLE_CHUNKS];

/* The first few chunks, whose fixed place saves most lookups a load. */
extern OPAL_HIDDEN ompi_slot_t ompi_handle_first_slots[OMPI_HANDLE_FIRST_SLOTS];

/* The slot of a handle that is known to be allocated. */
static inline ompi_slot_t *ompi_handle_slot(uint32_t handle)
{
    if (OPAL_LIKELY(handle % (1U << OMPI_HANDLE_SLOT_BITS) < OMPI_HANDLE_FIRST_SLOTS)) {
        return &ompi_handle_first_slots[handle % OMPI_HANDLE_FIRST_SLOTS];
    }
    return &ompi_handle_chunks[handle / OMPI_HANDLE_CHUNK_SLOTS % OMPI_HANDLE_CHUNKS][handle % OMPI_HANDLE_CHUNK_SLOTS];
}

/* What a constant such as MPI_BYTE names. */
static inline void *ompi_handle_predefined(const void *handle)
{
    return ompi_handle_first_slots[(uintptr_t)handle].item;
}

/* What `handle` names, or NULL if it is garbage, stale or of another kind. */
OPAL_INLINE void *ompi_handle_find(uintptr_t handle, ompi_kind_t kind)
{
    const uint64_t key = ompi_handle_key(handle, kind);
    const size_t distance = ompi_handle_key(handle, OMPI_KIND_NONE) % sizeof ompi_handle_first_slots;
    const ompi_slot_t *slot = (const ompi_slot_t *)((const char *)ompi_handle_first_slots + distance);
    if (OPAL_UNLIKELY(slot->key != key)) {
        const ompi_slot_t *chunk = ompi_handle_chunks[handle / OMPI_HANDLE_CHUNK_SLOTS % OMPI_HANDLE_CHUNKS];
        if (chunk == NULL || (slot = &chunk[handle % OMPI_HANDLE_CHUNK_SLOTS])->key != key) {
            return NULL;
        }
    }
    OPAL_ASSUME(slot->item != NULL);
    return slot->item;
}

/* Decides which lookups an open handle answers. */
static inline void ompi_handle_set_kind(uint32_t handle, ompi_kind_t kind)
{
    ompi_handle_slot(handle)->key = ompi_handle_key(handle, kind);
}

extern OPAL_HIDDEN ompi_slot_t *ompi_handle_free_slots;

/* A slot that was never used, or NULL. Any thread may ask. */
ompi_slot_t *ompi_handle_new_slot(void);

OPAL_INLINE uint32_t ompi_handle_open_from(ompi_slot_t **free_slots, ompi_kind_t kind, void *item)
{
    ompi_slot_t *slot = *free_slots;
    if (OPAL_LIKELY(slot != NULL)) {
        *free_slots = slot->next_free;
    } else if ((slot = ompi_handle_new_slot()) == NULL) {
        return 0;
    }
    const uint32_t handle = (uint32_t)(slot->key / OMPI_KINDS);
    OPAL_ASSUME(handle != 0);
    slot->key += kind;
    slot->item = item;
    return handle;
}

/* Gives `item` a handle. Returns 0, having recorded an MPI_ERR_NO_MEM, if there is none to be had. */
OPAL_MUST_CHECK static inline uint32_t ompi_handle_open(ompi_kind_t kind, void *item)
{
    return ompi_handle_open_from(&ompi_handle_free_slots, kind, item);
}

void ompi_handle_open_predefined(uint32_t handle, ompi_kind_t kind, void *item);

/* The next generation in the same slot. */
static inline uint32_t ompi_handle_successor(uint32_t handle)
{
    const uint32_t step = 1U << OMPI_HANDLE_SLOT_BITS;
    const uint32_t next = handle + step;
    return ((next & 3 * step) == 0 ? next + step : next) & INT32_MAX;
}

OPAL_INLINE void ompi_handle_close_to(ompi_slot_t **free_slots, uint32_t handle)
{
    ompi_slot_t *slot = ompi_handle_slot(handle);
    if (OPAL_LIKELY(handle >= OMPI_HANDLE_CHUNK_SLOTS)) {
        *slot = (ompi_slot_t){ompi_handle_key(ompi_handle_successor(handle), OMPI_KIND_NONE), .next_free = *free_slots};
        *free_slots = slot;
    } else {
        *slot = (ompi_slot_t){0};
    }
}

static inline void ompi_handle_close(uint32_t handle)
{
    ompi_handle_close_to(&ompi_handle_free_slots, handle);
}

/* The same two for threads that may not hold the library's lock. Their slots are kept apart. */
OPAL_MUST_CHECK uint32_t ompi_handle_open_apart(ompi_kind_t kind, void *item);
void ompi_handle_close_apart(uint32_t handle);

/* A handle as the user holds it; it converts to any of the MPI handle types. */
static inline void *ompi_handle_to_user(uint32_t handle)
{
    return (void *)(uintptr_t)handle; /* NOLINT(performance-no-int-to-ptr): the ABI's handles are pointer types */
}

#endif

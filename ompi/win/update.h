/* Updates: what the accumulate functions do to a target's memory, atomically.
 *
 * Aligned words are updated with atomic instructions until the first update that is not one word. From then on that
 * target is *guarded*, and all updates of it take its guard, so the two ways never meet on one element. */
#ifndef OMPI_WIN_UPDATE_H
#define OMPI_WIN_UPDATE_H

#include "ompi/win/win.h"
#include "opal/sys/copy.h"

typedef enum {
    OMPI_ACTION_PUT,
    OMPI_ACTION_GET,
    OMPI_ACTION_CHECK, /* touches nothing: asks a dynamic window whether the memory is attached */
    /* The rest are updates. */
    OMPI_ACTION_FETCH,
    OMPI_ACTION_ACCUMULATE,
    OMPI_ACTION_FETCH_AND_ACCUMULATE,
    OMPI_ACTION_SWAP, /* its operand is the new value followed by the expected one */
} ompi_action_t;

/* The largest predefined type, a complex of long doubles. */
enum { OMPI_LARGEST_ELEMENT = 32 };

typedef struct ompi_update {
    ompi_action_t action;
    /* Only where it accumulates: */
    const ompi_op_t *op;
    const ompi_datatype_t *element;
    ompi_op_kernel_t *kernel;
    size_t element_size; /* also where it fetches or swaps; 1 otherwise */
} ompi_update_t;

static inline bool ompi_action_is_update(ompi_action_t action)
{
    return action >= OMPI_ACTION_FETCH;
}

static inline bool ompi_action_accumulates(ompi_action_t action)
{
    return action == OMPI_ACTION_ACCUMULATE || action == OMPI_ACTION_FETCH_AND_ACCUMULATE;
}

/* Bytes that go to the target, and that come back, for each byte of its memory. */
static inline size_t ompi_action_operands(ompi_action_t action)
{
    return action == OMPI_ACTION_SWAP ? 2 : action == OMPI_ACTION_PUT || ompi_action_accumulates(action);
}

static inline size_t ompi_action_results(ompi_action_t action)
{
    return action == OMPI_ACTION_GET || (ompi_action_is_update(action) && action != OMPI_ACTION_ACCUMULATE);
}

OPAL_INLINE void ompi_win_copy(void *to, const void *from, int64_t bytes)
{
    if (OPAL_LIKELY(bytes == sizeof(uint64_t))) {
        memmove(to, from, sizeof(uint64_t));
    } else if (bytes <= OPAL_CACHE_LINE) {
        opal_copy_short(to, from, (size_t)bytes);
    } else {
        memmove(to, from, (size_t)bytes);
    }
}

static inline bool ompi_update_is_word(const void *memory, size_t bytes)
{
    return bytes <= sizeof(uint64_t) && (((uintptr_t)memory | bytes) & (bytes - 1)) == 0;
}

/* Bracket an atomic instruction, which is allowed only if the first returns true. update.c has the other half of the
 * argument. */
OPAL_INLINE bool ompi_update_begin_instruction(const ompi_win_t *win, const ompi_control_t *control)
{
    atomic_store_explicit(&win->control->updating, true, memory_order_relaxed);
    opal_doorbell_order();
    return OPAL_LIKELY(!atomic_load_explicit(&control->guarded, memory_order_relaxed));
}

OPAL_INLINE void ompi_update_end_instruction(const ompi_win_t *win)
{
    /* Release: whoever waits for this flag goes on to read the word with a plain load. */
    atomic_store_explicit(&win->control->updating, false, memory_order_release);
}

/* Swaps or adds an integer with the instruction that never has to retry. It is sequentially consistent, so that
 * programs may build locks and queues from updates. */
#define OMPI_DEFINE_INTEGER_UPDATE(name, word_t)                                               \
    OPAL_INLINE void name(bool swaps, _Atomic word_t *word, const void *operand, void *result) \
    {                                                                                          \
        word_t value = 0;                                                                      \
        word_t old = 0;                                                                        \
        memcpy(&value, operand, sizeof value);                                                 \
        if (swaps) {                                                                           \
            memcpy(&old, (const char *)operand + sizeof value, sizeof old);                    \
            atomic_compare_exchange_strong(word, &old, value);                                 \
        } else {                                                                               \
            old = atomic_fetch_add(word, value);                                               \
        }                                                                                      \
        if (result != NULL) {                                                                  \
            memcpy(result, &old, sizeof old);                                                  \
        }                                                                                      \
    }

OMPI_DEFINE_INTEGER_UPDATE(ompi_update_integer_32, uint32_t)
OMPI_DEFINE_INTEGER_UPDATE(ompi_update_integer_64, uint64_t)

OPAL_INLINE bool ompi_update_is_sum(const ompi_update_t *update, size_t bytes, ompi_family_t family)
{
    return ompi_action_accumulates(update->action) && update->op->operation == OMPI_OP_SUM &&
           update->element->family == family && update->element_size == bytes;
}

void ompi_update_any(ompi_win_t *win, ompi_control_t *control, const ompi_update_t *update, void *memory,
                     const void *operand, void *result, size_t bytes);

/* Updates `bytes` contiguous bytes of the memory that `control` stands for. `result` is NULL unless it fetches. */
OPAL_INLINE void ompi_update_memory(ompi_win_t *win, ompi_control_t *control, ompi_update_t update, void *memory,
                                    const void *operand, void *result, size_t bytes)
{
    const bool swaps = update.action == OMPI_ACTION_SWAP;
    bool is_done = false;
    if ((swaps || ompi_update_is_sum(&update, bytes, OMPI_FAMILY_INTEGER)) && bytes >= sizeof(uint32_t) &&
        ompi_update_is_word(memory, bytes)) {
        is_done = ompi_update_begin_instruction(win, control);
        if (is_done && bytes == sizeof(uint64_t)) {
            ompi_update_integer_64(swaps, memory, operand, result);
        } else if (is_done) {
            ompi_update_integer_32(swaps, memory, operand, result);
        }
        ompi_update_end_instruction(win);
    }
    if (!is_done) {
        /* A copy, so that the caller's need not exist in memory. */
        ompi_update_any(win, control,
                        &(ompi_update_t){update.action, update.op, update.element, update.kernel, update.element_size},
                        memory, operand, result, bytes);
    }
}

/* Takes `control->update_guard`, after which the caller may update with plain loads and stores. */
void ompi_update_take_guard(ompi_win_t *win, ompi_control_t *control);

/* The update itself, for memory that nobody else is updating. */
void ompi_update_apply(const ompi_update_t *update, void *memory, const void *operand, void *result, size_t bytes);

#endif

#include "ompi/win/update.h"

void ompi_update_apply(const ompi_update_t *update, void *memory, const void *operand, void *result, size_t bytes)
{
    if (result != NULL) {
        ompi_win_copy(result, memory, (int64_t)bytes);
    }
    if (ompi_action_accumulates(update->action)) {
        update->kernel(operand, memory, memory, bytes == update->element_size ? 1 : bytes / update->element_size);
    } else if (update->action == OMPI_ACTION_SWAP && memcmp(memory, (const char *)operand + bytes, bytes) == 0) {
        memcpy(memory, operand, bytes);
    }
}

/* A rank sets `updating` and then reads `guarded`; we set `guarded` and then read `updating`. With a full fence between
 * on both sides, it sees our flag or we see its. That happens once, so we pay for both fences. */
static OPAL_COLD void end_atomic_instructions(const ompi_win_t *win, ompi_control_t *control)
{
    atomic_store_explicit(&control->guarded, true, memory_order_relaxed);
    if (win->neighbour_count > 1) {
        opal_doorbell_fence_all();
    }
    for (int i = 0; i < win->neighbour_count; i++) {
        ompi_guard_await(&win->controls[i].updating);
    }
}

void ompi_update_take_guard(ompi_win_t *win, ompi_control_t *control)
{
    win->stored = true;
    ompi_guard_take(&control->update_guard);
    /* Relaxed: it is set only under the guard. */
    if (OPAL_UNLIKELY(!atomic_load_explicit(&control->guarded, memory_order_relaxed))) {
        end_atomic_instructions(win, control);
    }
}

/* Sequentially consistent, so that programs may build locks and queues from updates. */
#define DEFINE_WORD_UPDATE(name, word_t)                                                                        \
    OPAL_INLINE void name(const ompi_update_t *update, _Atomic word_t *word, const void *operand, void *result) \
    {                                                                                                           \
        word_t old = 0;                                                                                         \
        word_t new = 0;                                                                                         \
        if (update->action == OMPI_ACTION_FETCH) {                                                              \
            old = atomic_load(word);                                                                            \
        } else if (update->action == OMPI_ACTION_SWAP) {                                                        \
            memcpy(&new, operand, sizeof new);                                                                  \
            memcpy(&old, (const char *)operand + sizeof new, sizeof old);                                       \
            atomic_compare_exchange_strong(word, &old, new);                                                    \
        } else {                                                                                                \
            opal_cpu_prefetch_for_write(word);                                                                  \
            old = atomic_load_explicit(word, memory_order_relaxed);                                             \
            do {                                                                                                \
                update->kernel(operand, &old, &new, (uint32_t)sizeof new / (uint32_t)update->element_size);     \
            } while (!atomic_compare_exchange_weak(word, &old, new));                                           \
        }                                                                                                       \
        if (result != NULL) {                                                                                   \
            memcpy(result, &old, sizeof old);                                                                   \
        }                                                                                                       \
    }

DEFINE_WORD_UPDATE(update_8, uint8_t)
DEFINE_WORD_UPDATE(update_16, uint16_t)
DEFINE_WORD_UPDATE(update_32, uint32_t)
DEFINE_WORD_UPDATE(update_64, uint64_t)

OPAL_INLINE void add_double(_Atomic double *word, const void *operand, void *result)
{
    double term = 0;
    memcpy(&term, operand, sizeof term);
    opal_cpu_prefetch_for_write(word);
    double old = atomic_load_explicit(word, memory_order_relaxed);
    while (!atomic_compare_exchange_weak(word, &old, term + old)) {
    }
    if (result != NULL) {
        memcpy(result, &old, sizeof old);
    }
}

OPAL_INLINE bool update_word(const ompi_win_t *win, const ompi_control_t *control, const ompi_update_t *update,
                             void *word, const void *operand, void *result, size_t bytes)
{
    const bool allowed = ompi_update_begin_instruction(win, control);
    if (OPAL_LIKELY(allowed)) {
        if (bytes == sizeof(double) && ompi_update_is_sum(update, bytes, OMPI_FAMILY_REAL)) {
            add_double(word, operand, result);
        } else if (bytes == sizeof(uint64_t)) {
            update_64(update, word, operand, result);
        } else if (bytes == sizeof(uint32_t)) {
            update_32(update, word, operand, result);
        } else if (bytes == sizeof(uint16_t)) {
            update_16(update, word, operand, result);
        } else {
            update_8(update, word, operand, result);
        }
    }
    ompi_update_end_instruction(win);
    return allowed;
}

void ompi_update_any(ompi_win_t *win, ompi_control_t *control, const ompi_update_t *update, void *memory,
                     const void *operand, void *result, size_t bytes)
{
    /* Relaxed: it is never cleared, and update_word looks again. */
    if (!ompi_update_is_word(memory, bytes) || atomic_load_explicit(&control->guarded, memory_order_relaxed) ||
        !update_word(win, control, update, memory, operand, result, bytes)) {
        ompi_update_take_guard(win, control);
        ompi_update_apply(update, memory, operand, result, bytes);
        ompi_guard_drop(&control->update_guard);
    }
}

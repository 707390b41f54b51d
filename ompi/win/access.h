/* The engines of put, get and the accumulate functions. The commonest accesses are done here, inside their bindings:
 * plain data, in memory that is mapped, or a little of it elsewhere. Everything else, including every error, is left to
 * access.c. */
#ifndef OMPI_WIN_ACCESS_H
#define OMPI_WIN_ACCESS_H

#include "ompi/win/channel.h"

/* The target side of an access. The base of `data` means nothing. */
typedef struct ompi_place {
    int rank;
    int64_t displacement;
    ompi_data_t data;
} ompi_place_t;

/* `request_out` is NULL unless the user wants a request. */
int ompi_win_put_any(const ompi_data_t *origin, const ompi_place_t *place, ompi_win_t *win,
                     ompi_request_t **request_out);
int ompi_win_get_any(const ompi_data_t *result, const ompi_place_t *place, ompi_win_t *win,
                     ompi_request_t **request_out);
int ompi_win_accumulate_any(const ompi_data_t *origin, const ompi_place_t *place, const ompi_op_t *op, ompi_win_t *win,
                            ompi_request_t **request_out);
int ompi_win_fetch_and_op_any(const void *origin, void *result, ompi_datatype_t *type, int rank, int64_t displacement,
                              const ompi_op_t *op, ompi_win_t *win);
int ompi_win_get_accumulate_any(const ompi_data_t *origin, const ompi_data_t *result, const ompi_place_t *place,
                                const ompi_op_t *op, ompi_win_t *win, ompi_request_t **request_out);
int ompi_win_compare_and_swap_any(const void *origin, const void *compare, void *result, ompi_datatype_t *type,
                                  int rank, int64_t displacement, ompi_win_t *win);

/* As OMPI_DATA_COPY. */
#define OMPI_PLACE_COPY(place) (&(ompi_place_t){(place)->rank, (place)->displacement, *OMPI_DATA_COPY(&(place)->data)})

/* An access to one run of predefined elements, which the origin describes in the same way. */
typedef struct ompi_plain {
    const ompi_target_t *target;
    int64_t offset;
    int64_t bytes;
} ompi_plain_t;

OPAL_INLINE bool ompi_win_is_alike(const ompi_data_t *data, const ompi_place_t *place)
{
    return OPAL_LIKELY(data->type == place->data.type) && OPAL_LIKELY(data->count == place->data.count);
}

/* Whether the target's side is plain and valid, and either in place or brief. A request for a result must wait for a
 * channel's reply, so `is_awaited` rules out the latter. */
OPAL_INLINE bool ompi_win_is_plain(const ompi_place_t *place, const ompi_win_t *win, bool is_awaited,
                                   ompi_plain_t *plain)
{
    const ompi_datatype_t *type = place->data.type;
    const ompi_target_t *target = OPAL_LIKELY(place->rank >= 0) ? win->targets[place->rank] : NULL;
    *plain = (ompi_plain_t){.target = target, .bytes = place->data.bytes};
    return OPAL_LIKELY(target != NULL) && OPAL_LIKELY(type->predefined && type->dense) &&
           OPAL_LIKELY((win->epoch | target->epoch) != OMPI_EPOCH_NONE) &&
           OPAL_LIKELY(!__builtin_mul_overflow(place->displacement, target->disp_unit, &plain->offset)) &&
           OPAL_LIKELY((uint64_t)plain->offset < (uint64_t)target->size) &&
           OPAL_LIKELY((uint64_t)plain->bytes - 1 < (uint64_t)(target->size - plain->offset)) &&
           (OPAL_LIKELY(target->view.start != NULL) ||
            (!is_awaited && plain->bytes <= OMPI_LONGEST_BRIEF_ACCESS && target->channel != NULL));
}

/* `operand` and `result` are NULL where the action has none. */
OPAL_INLINE int ompi_win_access_plainly(ompi_win_t *win, ompi_plain_t plain, ompi_update_t update, const void *operand,
                                        void *result, ompi_request_t **request_out)
{
    win->accessed = true;
    if (request_out != NULL) {
        *request_out = &ompi_request_done;
    }
    if (OPAL_UNLIKELY(plain.target->view.start == NULL)) {
        return ompi_channel_access_briefly(plain.target->channel, ompi_record_of(&update, plain.offset, plain.bytes),
                                           operand, result);
    }
    char *memory = plain.target->view.start + plain.offset;
    if (update.action == OMPI_ACTION_PUT) {
        win->stored = true;
        ompi_win_copy(memory, operand, plain.bytes);
    } else if (update.action == OMPI_ACTION_GET) {
        ompi_win_copy(result, memory, plain.bytes);
    } else {
        ompi_update_memory(win, plain.target->control, update, memory, operand, result, (size_t)plain.bytes);
    }
    return MPI_SUCCESS;
}

OPAL_INLINE int ompi_win_put(const ompi_data_t *origin, const ompi_place_t *place, ompi_win_t *win, ompi_form_t form,
                             ompi_request_t **request_out)
{
    (void)form;
    ompi_plain_t plain;
    if (ompi_win_is_alike(origin, place) && ompi_win_is_plain(place, win, false, &plain)) {
        return ompi_win_access_plainly(win, plain, (ompi_update_t){.action = OMPI_ACTION_PUT}, origin->base, NULL,
                                       request_out);
    }
    return ompi_win_put_any(OMPI_DATA_COPY(origin), OMPI_PLACE_COPY(place), win, request_out);
}

OPAL_INLINE int ompi_win_get(const ompi_data_t *result, const ompi_place_t *place, ompi_win_t *win, ompi_form_t form,
                             ompi_request_t **request_out)
{
    (void)form;
    ompi_plain_t plain;
    if (ompi_win_is_alike(result, place) && ompi_win_is_plain(place, win, request_out != NULL, &plain)) {
        return ompi_win_access_plainly(win, plain, (ompi_update_t){.action = OMPI_ACTION_GET}, NULL, result->base,
                                       request_out);
    }
    return ompi_win_get_any(OMPI_DATA_COPY(result), OMPI_PLACE_COPY(place), win, request_out);
}

/* Whether `op` combines an operand with elements of the predefined `type`. */
OPAL_INLINE bool ompi_win_combines(ompi_action_t action, const ompi_op_t *op, const ompi_datatype_t *type,
                                   ompi_update_t *update)
{
    *update = (ompi_update_t){.action = action, .op = op, .element = type->element};
    update->kernel = ompi_op_kernel(op, type, &update->element_size);
    return OPAL_LIKELY(update->kernel != NULL) && OPAL_LIKELY(op->operation != OMPI_OP_NO_OP);
}

OPAL_INLINE int ompi_win_accumulate(const ompi_data_t *origin, const ompi_place_t *place, const ompi_op_t *op,
                                    ompi_win_t *win, ompi_form_t form, ompi_request_t **request_out)
{
    (void)form;
    ompi_plain_t plain;
    ompi_update_t update;
    if (ompi_win_is_alike(origin, place) && ompi_win_is_plain(place, win, false, &plain) &&
        ompi_win_combines(OMPI_ACTION_ACCUMULATE, op, origin->type, &update)) {
        return ompi_win_access_plainly(win, plain, update, origin->base, NULL, request_out);
    }
    return ompi_win_accumulate_any(OMPI_DATA_COPY(origin), OMPI_PLACE_COPY(place), op, win, request_out);
}

OPAL_INLINE int ompi_win_get_accumulate(const ompi_data_t *origin, const ompi_data_t *result, const ompi_place_t *place,
                                        const ompi_op_t *op, ompi_win_t *win, ompi_form_t form,
                                        ompi_request_t **request_out)
{
    (void)form;
    ompi_plain_t plain;
    ompi_update_t update;
    if (ompi_win_is_alike(origin, place) && ompi_win_is_alike(result, place) &&
        ompi_win_is_plain(place, win, request_out != NULL, &plain) &&
        ompi_win_combines(OMPI_ACTION_FETCH_AND_ACCUMULATE, op, origin->type, &update)) {
        return ompi_win_access_plainly(win, plain, update, origin->base, result->base, request_out);
    }
    return ompi_win_get_accumulate_any(OMPI_DATA_COPY(origin), OMPI_DATA_COPY(result), OMPI_PLACE_COPY(place), op, win,
                                       request_out);
}

OPAL_INLINE int ompi_win_fetch_and_op(const void *origin, void *result, ompi_datatype_t *type, int rank,
                                      int64_t displacement, const ompi_op_t *op, ompi_win_t *win)
{
    const ompi_place_t place = {rank, displacement, ompi_data_of(NULL, 1, type)};
    ompi_plain_t plain;
    ompi_update_t update;
    if (OPAL_LIKELY(origin != NULL && origin != result) && ompi_win_is_plain(&place, win, false, &plain) &&
        ompi_win_combines(OMPI_ACTION_FETCH_AND_ACCUMULATE, op, type, &update)) {
        return ompi_win_access_plainly(win, plain, update, origin, result, NULL);
    }
    return ompi_win_fetch_and_op_any(origin, result, type, rank, displacement, op, win);
}

OPAL_INLINE int ompi_win_compare_and_swap(const void *origin, const void *compare, void *result, ompi_datatype_t *type,
                                          int rank, int64_t displacement, ompi_win_t *win)
{
    const ompi_place_t place = {rank, displacement, ompi_data_of(NULL, 1, type)};
    ompi_plain_t plain;
    if (ompi_win_is_plain(&place, win, false, &plain) && OPAL_LIKELY(type->family == OMPI_FAMILY_INTEGER) &&
        (plain.bytes == sizeof(uint64_t) || plain.bytes == sizeof(uint32_t))) {
        /* As large as a short copy may be, which only an optimising compiler knows not to happen. */
        char values[OPAL_CACHE_LINE];
        if (plain.bytes == sizeof(uint64_t)) {
            memcpy(mempcpy(values, origin, sizeof(uint64_t)), compare, sizeof(uint64_t));
        } else {
            memcpy(mempcpy(values, origin, sizeof(uint32_t)), compare, sizeof(uint32_t));
        }
        return ompi_win_access_plainly(win, plain, (ompi_update_t){.action = OMPI_ACTION_SWAP}, values, result, NULL);
    }
    return ompi_win_compare_and_swap_any(origin, compare, result, type, rank, displacement, win);
}

#endif

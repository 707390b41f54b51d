/* Put, get and the accumulate functions: checks an access, and does it in place if the memory is mapped. */
#include "ompi/win/access.h"

#include "ompi/win/regions.h"

OPAL_INLINE void copy_data(const ompi_data_t *to, const ompi_data_t *from, int64_t bytes)
{
    if (!ompi_data_is_contiguous(to) || !ompi_data_is_contiguous(from)) {
        ompi_data_copy(to, from);
    } else {
        ompi_win_copy(ompi_data_start(to), ompi_data_start(from), bytes);
    }
}

static void accumulate_typed(const ompi_update_t *update, const ompi_data_t *origin, const ompi_data_t *memory)
{
    const ompi_layout_t *layout = memory->type->layout;
    if (update->op->operation == OMPI_OP_REPLACE) {
        ompi_data_copy(memory, origin);
    } else if (ompi_data_is_contiguous(origin)) {
        ompi_op_apply(update->kernel, update->element_size, layout, memory->base, 0, ompi_data_start(origin),
                      (size_t)origin->bytes);
    } else {
        char piece[OMPI_DATA_STAGE];
        const int64_t most = (int64_t)(sizeof piece / update->element_size * update->element_size);
        for (int64_t position = 0; position < origin->bytes; position += most) {
            const size_t length = (size_t)OPAL_MIN(origin->bytes - position, most);
            ompi_data_pack(origin, position, piece, length);
            ompi_op_apply(update->kernel, update->element_size, layout, memory->base, position, piece, length);
        }
    }
}

static OPAL_NOINLINE void update_typed(ompi_win_t *win, ompi_control_t *control, const ompi_access_t *access,
                                       const ompi_data_t *memory)
{
    ompi_update_take_guard(win, control);
    if (access->result != NULL) {
        ompi_data_copy(access->result, memory);
    }
    if (access->origin != NULL) {
        accumulate_typed(&access->update, access->origin, memory);
    }
    ompi_guard_drop(&control->update_guard);
}

/* `base` is where the access's address 0 lies in this process. */
OPAL_INLINE void access_in_place(ompi_win_t *win, const ompi_target_t *target, const ompi_access_t *access,
                                 const void *base)
{
    const ompi_data_t *origin = access->origin;
    const ompi_data_t *result = access->result;
    const ompi_data_t *shape = access->shape;
    const ompi_data_t memory = {ompi_address_add(base, access->address), shape->count, shape->type, shape->bytes};
    if (access->update.action == OMPI_ACTION_PUT) {
        win->stored = true;
        copy_data(&memory, origin, access->bytes);
    } else if (access->update.action == OMPI_ACTION_GET) {
        copy_data(result, &memory, access->bytes);
    } else if (ompi_data_is_contiguous(&memory) && (result == NULL || ompi_data_is_contiguous(result)) &&
               (origin == NULL || (ompi_data_is_contiguous(origin) && origin->bytes >= access->bytes))) {
        ompi_update_memory(win, target->control, access->update, ompi_data_start(&memory),
                           origin != NULL ? ompi_data_start(origin) : NULL,
                           result != NULL ? ompi_data_start(result) : NULL, (size_t)access->bytes);
    } else {
        update_typed(win, target->control, access, &memory);
    }
}

static int check_attached(ompi_target_t *target, const ompi_access_t *access)
{
    ompi_cursor_t cursor;
    ompi_cursor_seek(&cursor, access->shape->type->layout, 0);
    while (cursor.position < access->bytes) {
        const ompi_run_t run = ompi_cursor_next(&cursor, access->bytes - cursor.position);
        uint64_t stray = 0;
        if (!ompi_regions_cover(target, access->address, &run, &stray)) {
            return ompi_regions_refuse(target->rank, stray);
        }
    }
    return MPI_SUCCESS;
}

static OPAL_NOINLINE int access_dynamic(ompi_win_t *win, ompi_target_t *target, const ompi_access_t *access,
                                        int64_t low, int64_t high, ompi_request_t **request_out)
{
    if (target->control == NULL) {
        return ompi_channel_access(win, target, access, request_out);
    }
    bool found = ompi_regions_find(target, (uint64_t)low, (uint64_t)high);
    if (found && target->view.start != NULL && target->channel != NULL &&
        ompi_action_is_update(access->update.action)) {
        /* An earlier update that spanned regions went through the channel, and must come first. */
        ompi_channels_complete(win, target, OMPI_COMPLETE_AT_TARGET);
        found = ompi_regions_find(target, (uint64_t)low, (uint64_t)high);
    }
    const int err = found ? MPI_SUCCESS : check_attached(target, access);
    if (err != MPI_SUCCESS) {
        return err;
    }
    if (target->rank == win->comm->rank) {
        access_in_place(win, target, access, NULL);
    } else if (found && target->view.start != NULL) {
        access_in_place(win, target, access,
                        ompi_address_add(target->view.start, -(int64_t)target->view.region.address));
    } else {
        return ompi_channel_access(win, target, access, request_out);
    }
    return MPI_SUCCESS;
}

/* Finds the first byte of the target's data and the one after its last. Returns false if they overflow. */
OPAL_INLINE bool find_span(const ompi_data_t *shape, int64_t address, int64_t *low, int64_t *high)
{
    const ompi_datatype_t *type = shape->type;
    if (__builtin_add_overflow(address, type->true_lower_bound, low)) {
        return false;
    }
    if (OPAL_LIKELY(type->dense)) {
        return !__builtin_add_overflow(*low, shape->bytes, high);
    }
    int64_t last = 0;
    return !__builtin_mul_overflow(shape->count - 1, type->extent, &last) &&
           !__builtin_add_overflow(*low, type->true_extent, high) &&
           !(last < 0 ? __builtin_add_overflow(*low, last, low) : __builtin_add_overflow(*high, last, high));
}

static OPAL_COLD int refuse_range(const ompi_win_t *win, const ompi_target_t *target, int64_t displacement,
                                  bool has_span, int64_t low, int64_t high)
{
    if (displacement < 0 && win->flavor != MPI_WIN_FLAVOR_DYNAMIC) {
        return ompi_error(MPI_ERR_DISP, "target_disp is %" PRId64 ", but must be at least 0", displacement);
    }
    if (!has_span) {
        return ompi_error(MPI_ERR_RMA_RANGE, "target_disp is %" PRId64 ", and the access there reaches past 2^63",
                          displacement);
    }
    return ompi_error(MPI_ERR_RMA_RANGE,
                      "target_disp is %" PRId64 ", so the access covers bytes %" PRId64 " to %" PRId64
                      " of rank %d, whose window has %" PRId64,
                      displacement, low, high - 1, target->rank, target->size);
}

/* `access` lacks its shape and address. `request_out` is NULL unless the user wants a request. */
OPAL_INLINE int issue(ompi_win_t *win, const ompi_place_t *place, ompi_access_t *access, ompi_request_t **request_out)
{
    if (request_out != NULL) {
        *request_out = &ompi_request_done;
    }
    if (OPAL_UNLIKELY(place->rank == MPI_PROC_NULL)) {
        return MPI_SUCCESS;
    }
    ompi_target_t *target = ompi_target_of(win, place->rank);
    if (OPAL_UNLIKELY(target == NULL)) {
        return MPI_ERR_NO_MEM;
    }
    if (OPAL_UNLIKELY((win->epoch | target->epoch) == OMPI_EPOCH_NONE)) {
        return ompi_error(MPI_ERR_RMA_SYNC, "no fence, MPI_Win_start or lock has opened an epoch to rank %d",
                          place->rank);
    }
    if (OPAL_UNLIKELY(access->bytes == 0)) {
        return MPI_SUCCESS;
    }
    int64_t low = 0;
    int64_t high = 0;
    access->shape = &place->data;
    const bool has_span = !__builtin_mul_overflow(place->displacement, target->disp_unit, &access->address) &&
                          find_span(access->shape, access->address, &low, &high);
    if (OPAL_UNLIKELY(!has_span || low < 0 || high > target->size)) {
        if (!has_span || win->flavor != MPI_WIN_FLAVOR_DYNAMIC) {
            return refuse_range(win, target, place->displacement, has_span, low, high);
        }
        /* A dynamic window has size 0. */
        const int err = access_dynamic(win, target, access, low, high, request_out);
        win->accessed |= err == MPI_SUCCESS;
        return err;
    }
    win->accessed = true;
    if (OPAL_UNLIKELY(target->view.start == NULL)) {
        return ompi_channel_access(win, target, access, request_out);
    }
    access_in_place(win, target, access, target->view.start);
    return MPI_SUCCESS;
}

OPAL_INLINE int check_fits(const ompi_place_t *place, const ompi_data_t *from, const char *from_name,
                           const ompi_data_t *to, const char *to_name)
{
    if (OPAL_LIKELY(from->bytes <= to->bytes) || place->rank == MPI_PROC_NULL) {
        return MPI_SUCCESS;
    }
    return ompi_error(MPI_ERR_TRUNCATE, "the %s's %" PRId64 " bytes do not fit the %s's %" PRId64, from_name,
                      from->bytes, to_name, to->bytes);
}

int ompi_win_put_any(const ompi_data_t *origin, const ompi_place_t *place, ompi_win_t *win,
                     ompi_request_t **request_out)
{
    ompi_access_t access = {{.action = OMPI_ACTION_PUT, .element_size = 1}, .origin = origin, .bytes = origin->bytes};
    const int err = check_fits(place, origin, "origin", &place->data, "target");
    return err ? err : issue(win, place, &access, request_out);
}

int ompi_win_get_any(const ompi_data_t *result, const ompi_place_t *place, ompi_win_t *win,
                     ompi_request_t **request_out)
{
    ompi_access_t access = {
        {.action = OMPI_ACTION_GET, .element_size = 1}, .result = result, .bytes = place->data.bytes};
    const int err = check_fits(place, &place->data, "target", result, "origin");
    return err ? err : issue(win, place, &access, request_out);
}

static OPAL_COLD int refuse_op(const ompi_op_t *op, const ompi_datatype_t *type)
{
    if (op->operation == OMPI_OP_USER) {
        return ompi_error(MPI_ERR_OP, "op is a user's operator, but one-sided calls take only predefined ones");
    }
    if (type->element == NULL) {
        return ompi_error(MPI_ERR_TYPE, "the target's datatype is not made of one predefined type");
    }
    const int err = ompi_op_check(op, type->element);
    return err ? err : MPI_ERR_OP;
}

OPAL_INLINE int prepare_update(ompi_update_t *update, ompi_action_t action, const ompi_op_t *op,
                               const ompi_datatype_t *type)
{
    *update = (ompi_update_t){.action = action, .op = op, .element = type->element, .element_size = 1};
    update->kernel = type->element != NULL ? ompi_op_kernel(op, type->element, &update->element_size) : NULL;
    const bool is_empty = type->size == 0 && op->operation != OMPI_OP_USER;
    return OPAL_LIKELY(update->kernel != NULL) || is_empty ? MPI_SUCCESS : refuse_op(op, type);
}

/* Two names of one C type, such as MPI_LONG and MPI_INT64_T, may be mixed. */
OPAL_INLINE int check_element(const ompi_update_t *update, const ompi_data_t *data, const char *name)
{
    const ompi_datatype_t *element = data->type->element;
    size_t size = 0;
    if (OPAL_LIKELY(element == update->element) || data->bytes == 0 || update->kernel == NULL ||
        (element != NULL && ompi_op_kernel(update->op, element, &size) == update->kernel &&
         size == update->element_size)) {
        return MPI_SUCCESS;
    }
    return ompi_error(MPI_ERR_TYPE, "%s and target_datatype are not made of the same predefined type", name);
}

int ompi_win_accumulate_any(const ompi_data_t *origin, const ompi_place_t *place, const ompi_op_t *op, ompi_win_t *win,
                            ompi_request_t **request_out)
{
    if (OPAL_UNLIKELY(op->operation == OMPI_OP_NO_OP)) {
        return ompi_error(MPI_ERR_OP, "op is MPI_NO_OP, which only the calls that fetch take");
    }
    ompi_access_t access = {.origin = origin, .bytes = origin->bytes};
    int err = prepare_update(&access.update, OMPI_ACTION_ACCUMULATE, op, place->data.type);
    err = err ? err : check_element(&access.update, origin, "origin_datatype");
    err = err ? err : check_fits(place, origin, "origin", &place->data, "target");
    return err ? err : issue(win, place, &access, request_out);
}

int ompi_win_get_accumulate_any(const ompi_data_t *origin, const ompi_data_t *result, const ompi_place_t *place,
                                const ompi_op_t *op, ompi_win_t *win, ompi_request_t **request_out)
{
    const bool has_operand = op->operation != OMPI_OP_NO_OP && origin->bytes != 0;
    const ompi_action_t action = has_operand ? OMPI_ACTION_FETCH_AND_ACCUMULATE : OMPI_ACTION_FETCH;
    ompi_access_t access = {.origin = has_operand ? origin : NULL, .result = result, .bytes = place->data.bytes};
    int err = prepare_update(&access.update, action, op, place->data.type);
    if (has_operand) {
        err = err ? err : check_element(&access.update, origin, "origin_datatype");
        err = err ? err : check_fits(place, origin, "origin", &place->data, "target");
    }
    err = err ? err : check_element(&access.update, result, "result_datatype");
    err = err ? err : check_fits(place, &place->data, "target", result, "result");
    return err ? err : issue(win, place, &access, request_out);
}

int ompi_win_fetch_and_op_any(const void *origin, void *result, ompi_datatype_t *type, int rank, int64_t displacement,
                              const ompi_op_t *op, ompi_win_t *win)
{
    if (OPAL_UNLIKELY(!type->predefined)) {
        return ompi_error(MPI_ERR_TYPE, "datatype is derived, but must be predefined");
    }
    if (OPAL_UNLIKELY(origin == NULL) && op->operation != OMPI_OP_NO_OP && rank != MPI_PROC_NULL) {
        return ompi_error(MPI_ERR_BUFFER, "origin_addr is NULL");
    }
    /* The standard forbids one buffer for both, but programs do it. */
    char copy[OMPI_LARGEST_ELEMENT];
    if (OPAL_UNLIKELY(origin == result) && origin != NULL) {
        origin = memcpy(copy, origin, (size_t)type->true_extent);
    }
    const ompi_data_t operand = ompi_data_of(origin, 1, type);
    const ompi_place_t place = {rank, displacement, ompi_data_of(result, 1, type)};
    return ompi_win_get_accumulate_any(&operand, &place.data, &place, op, win, NULL);
}

static bool is_comparable(const ompi_datatype_t *type)
{
    return type->predefined && (type->family & (OMPI_FAMILY_INTEGER | OMPI_FAMILY_LOGICAL | OMPI_FAMILY_BYTE)) != 0;
}

int ompi_win_compare_and_swap_any(const void *origin, const void *compare, void *result, ompi_datatype_t *type,
                                  int rank, int64_t displacement, ompi_win_t *win)
{
    if (OPAL_UNLIKELY(!is_comparable(type))) {
        return ompi_error(MPI_ERR_TYPE, "datatype must be a predefined integer, logical or byte type");
    }
    char values[2 * OMPI_LARGEST_ELEMENT];
    const size_t size = (size_t)type->size;
    if (OPAL_LIKELY(rank != MPI_PROC_NULL)) {
        memcpy(mempcpy(values, origin, size), compare, size);
    }
    const ompi_data_t operand = ompi_data_of(values, 2, type);
    const ompi_place_t place = {rank, displacement, ompi_data_of(result, 1, type)};
    ompi_access_t access = {
        {.action = OMPI_ACTION_SWAP, .element_size = size}, &operand, &place.data, .bytes = type->size};
    return issue(win, &place, &access, NULL);
}

/* Sizes and bounds: what the standard defines on a type map, computed without listing one. */
#include "ompi/datatype/recipe.h"

/* A summary of a type map. The true bounds and `last` mean something only if `size` is positive, and the other
 * bounds only if it is or `marked` is set. */
typedef struct {
    int64_t size;
    int64_t elements;
    int64_t external_size;
    int64_t true_lower;
    int64_t true_upper;
    int64_t last;
    int64_t lower;
    int64_t upper;
    uint8_t alignment;
    bool marked;
    bool monotonic;
    bool ascending;
} map_t;

static const map_t empty_map = {.alignment = 1, .monotonic = true, .ascending = true};

OPAL_INLINE map_t map_of(const ompi_datatype_t *type)
{
    return (map_t){.size = type->size,
                   .elements = type->elements,
                   .external_size = type->external_size,
                   .true_lower = type->true_lower_bound,
                   .true_upper = type->true_lower_bound + type->true_extent,
                   .last = type->last_element,
                   .lower = type->lower_bound,
                   .upper = type->lower_bound + type->extent,
                   .alignment = type->alignment,
                   .marked = type->marked,
                   .monotonic = type->monotonic,
                   .ascending = type->ascending};
}

/* Where the copies of a map go: the least, the greatest and the last distance by which one is moved. */
typedef struct {
    int64_t count;
    int64_t lowest;
    int64_t highest;
    int64_t last;
    int64_t least_step; /* from one copy to the next */
} copies_t;

OPAL_INLINE copies_t evenly(int64_t start, int64_t count, int64_t stride, bool *overflow)
{
    const int64_t end = ompi_checked_sum(start, ompi_checked_product(count - 1, stride, overflow), overflow);
    return (copies_t){count, OPAL_MIN(start, end), OPAL_MAX(start, end), end, count > 1 ? stride : INT64_MAX};
}

/* Replaces the map by at least one copy of it. */
OPAL_INLINE void spread(map_t *map, copies_t copies, bool *overflow)
{
    if (map->marked || map->size != 0) {
        map->lower = ompi_checked_sum(map->lower, copies.lowest, overflow);
        map->upper = ompi_checked_sum(map->upper, copies.highest, overflow);
    }
    if (map->size == 0) {
        return;
    }
    if (copies.count > 1) {
        map->monotonic &= copies.least_step >= ompi_checked_difference(map->last, map->true_lower, overflow);
        map->ascending &= copies.least_step >= ompi_checked_difference(map->true_upper, map->true_lower, overflow);
    }
    map->true_lower = ompi_checked_sum(map->true_lower, copies.lowest, overflow);
    map->true_upper = ompi_checked_sum(map->true_upper, copies.highest, overflow);
    map->last = ompi_checked_sum(map->last, copies.last, overflow);
    map->size = ompi_checked_product(map->size, copies.count, overflow);
    /* Neither can exceed the size. */
    map->elements = (int64_t)((uint64_t)map->elements * (uint64_t)copies.count);
    map->external_size = (int64_t)((uint64_t)map->external_size * (uint64_t)copies.count);
}

/* Replaces the map by `count` copies of it, the first moved by `start`. */
OPAL_INLINE void repeat(map_t *map, int64_t start, int64_t count, int64_t stride, bool *overflow)
{
    if (count == 0) {
        *map = empty_map;
    } else {
        spread(map, evenly(start, count, stride, overflow), overflow);
    }
}

OPAL_INLINE void append(map_t *map, const map_t *next, bool *overflow)
{
    /* Explicit bounds outrank those of mere data, which outrank none. */
    const int rank = map->marked ? 2 : map->size != 0;
    const int next_rank = next->marked ? 2 : next->size != 0;
    if (next_rank >= rank) {
        map->lower = next_rank == rank ? OPAL_MIN(map->lower, next->lower) : next->lower;
        map->upper = next_rank == rank ? OPAL_MAX(map->upper, next->upper) : next->upper;
        map->marked = next->marked;
    }
    if (next->size == 0) {
        return;
    }
    const bool is_first = map->size == 0;
    map->monotonic &= next->monotonic && (is_first || next->true_lower >= map->last);
    map->ascending &= next->ascending && (is_first || next->true_lower >= map->true_upper);
    map->true_lower = is_first ? next->true_lower : OPAL_MIN(map->true_lower, next->true_lower);
    map->true_upper = is_first ? next->true_upper : OPAL_MAX(map->true_upper, next->true_upper);
    map->last = next->last;
    map->alignment = OPAL_MAX(map->alignment, next->alignment);
    map->size = ompi_checked_sum(map->size, next->size, overflow);
    map->elements = ompi_checked_sum(map->elements, next->elements, overflow);
    map->external_size = ompi_checked_sum(map->external_size, next->external_size, overflow);
}

/* The copies that all members make together. `descends` says whether `extent` is negative. */
OPAL_INLINE copies_t copies_of_members(ompi_indices_t indices, int64_t members, int64_t extent, bool descends,
                                       bool *overflow)
{
    copies_t all = {.lowest = INT64_MAX, .highest = INT64_MIN, .least_step = INT64_MAX};
    int64_t later_copies = 0; /* nonzero if a member has more than one */
    for (int64_t i = 0; i < members; i++) {
        const int64_t length = indices.lengths[i * indices.length_step];
        if (OPAL_UNLIKELY(length == 0)) {
            continue;
        }
        const int64_t start = ompi_checked_product(indices.displacements[i], indices.unit, overflow);
        if (OPAL_LIKELY(all.count != 0)) {
            const int64_t step = ompi_checked_difference(start, all.last, overflow);
            all.least_step = OPAL_MIN(all.least_step, step);
        }
        all.last = ompi_checked_sum(start, ompi_checked_product(length - 1, extent, overflow), overflow);
        all.lowest = OPAL_MIN(all.lowest, descends ? all.last : start);
        all.highest = OPAL_MAX(all.highest, descends ? start : all.last);
        all.count = ompi_checked_sum(all.count, length, overflow);
        later_copies |= length - 1;
    }
    all.least_step = later_copies != 0 ? OPAL_MIN(all.least_step, extent) : all.least_step;
    return all;
}

/* Members of one type, which has data, are all copies of one map. */
static OPAL_NOINLINE map_t measure_indexed(const ompi_datatype_t *type, int64_t members, bool *overflow_out)
{
    const ompi_indices_t indices = ompi_recipe_indices(type);
    const int64_t extent = type->types[0]->extent;
    bool overflow = false;
    const copies_t all = extent < 0 ? copies_of_members(indices, members, extent, true, &overflow)
                                    : copies_of_members(indices, members, extent, false, &overflow);
    map_t map = empty_map;
    if (all.count != 0) {
        map = map_of(type->types[0]);
        spread(&map, all, &overflow);
    }
    *overflow_out |= overflow;
    return map;
}

OPAL_INLINE map_t measure_members(ompi_datatype_t *type, int64_t members, bool *overflow)
{
    if (type->type_count == 1 && type->types[0]->size != 0) {
        return measure_indexed(type, members, overflow);
    }
    map_t map = empty_map;
    for (int64_t i = 0; i < members; i++) {
        const ompi_member_t member = ompi_recipe_member(type, i, overflow);
        map_t next = map_of(member.type);
        repeat(&next, member.displacement, member.length, member.type->extent, overflow);
        if (next.size != 0) {
            type->element = map.size == 0 || type->element == member.type->element ? member.type->element : NULL;
        }
        append(&map, &next, overflow);
    }
    return map;
}

OPAL_INLINE void set_bounds(map_t *map, int64_t lower, int64_t extent, bool *overflow)
{
    map->lower = lower;
    map->upper = ompi_checked_sum(lower, extent, overflow);
    map->marked = true;
}

OPAL_INLINE void repeat_blocks(map_t *map, const ompi_axis_t *axis, int64_t step, bool *overflow)
{
    repeat(map, axis->start, axis->count > 0 ? axis->length : 0, step, overflow);
    if (axis->count > 1) {
        repeat(map, 0, axis->count, axis->stride, overflow);
    }
}

OPAL_INLINE map_t measure_axes(const ompi_datatype_t *type, bool *overflow)
{
    const bool is_array = type->combiner == MPI_COMBINER_SUBARRAY || type->combiner == MPI_COMBINER_DARRAY;
    const int64_t axes = ompi_recipe_axes(type);
    map_t map = map_of(type->types[0]);
    int64_t step = type->types[0]->extent;
    for (int64_t i = 0; i < axes && !*overflow; i++) {
        const ompi_axis_t axis = ompi_recipe_axis(type, i, step, overflow);
        if (axis.tail > 0) {
            map_t tail = map;
            repeat(&tail, axis.start + axis.count * axis.stride, axis.tail, step, overflow);
            repeat_blocks(&map, &axis, step, overflow);
            append(&map, &tail, overflow);
        } else {
            repeat_blocks(&map, &axis, step, overflow);
        }
        step = axis.extent;
    }
    if (is_array) {
        set_bounds(&map, 0, step, overflow);
    } else if (type->combiner == MPI_COMBINER_RESIZED) {
        set_bounds(&map, type->numbers[0], type->numbers[1], overflow);
    }
    return map;
}

OPAL_INLINE void store(ompi_datatype_t *type, const map_t *map, bool *overflow)
{
    type->size = map->size;
    type->elements = map->elements;
    type->external_size = map->external_size;
    type->true_lower_bound = map->true_lower;
    type->true_extent = ompi_checked_difference(map->true_upper, map->true_lower, overflow);
    type->last_element = map->last;
    type->alignment = map->alignment;
    type->marked = map->marked;
    type->monotonic = map->monotonic;
    type->ascending = map->ascending;
    type->lower_bound = map->lower;
    type->extent = ompi_checked_difference(map->upper, map->lower, overflow);
    /* The standard's formula would pad every type. Other MPIs pad only structs, and programs rely on that. */
    if (!map->marked && (type->combiner == MPI_COMBINER_STRUCT || type->combiner == MPI_COMBINER_NAMED)) {
        type->extent = ompi_checked_sum(type->extent, map->alignment - 1, overflow) & -(int64_t)map->alignment;
        (void)ompi_checked_sum(type->lower_bound, type->extent, overflow);
    }
    type->contiguous = map->ascending && map->size == type->true_extent;
    type->dense = type->contiguous && (map->size == type->extent || map->size == 0);
}

int ompi_recipe_measure(ompi_datatype_t *type)
{
    uint16_t deepest = 0;
    for (int64_t i = 0; i < type->type_count; i++) {
        deepest = OPAL_MAX(deepest, type->types[i]->depth);
    }
    type->element = type->type_count > 0 ? type->types[0]->element : NULL;

    bool overflow = false;
    const int64_t members = ompi_recipe_members(type);
    const map_t map = members >= 0 ? measure_members(type, members, &overflow) : measure_axes(type, &overflow);
    store(type, &map, &overflow);
    if (overflow) {
        return ompi_error(MPI_ERR_VALUE_TOO_LARGE,
                          "the size or the bounds of the new datatype would exceed 2^63 bytes");
    }
    return ompi_recipe_nest(type, deepest);
}

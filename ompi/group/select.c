/* Groups made from other groups. */
#include <stdlib.h>
#include <string.h>

#include "ompi/group/group.h"

#include "ompi/object/memory.h"

/* Members of `group` that the user has named so far. */
typedef struct {
    const ompi_group_t *group;
    int *indices;
    int count;
    bool *is_named; /* behind the indices */
} selection_t;

/* Writes the indices of the members of `group` that are, or are not, in `other`, and returns their number. */
static int list_members(const ompi_group_t *group, const ompi_group_t *other, bool inside, int *indices)
{
    int count = 0;
    for (int rank = 0; rank < group->size; rank++) {
        const ompi_proc_t *member = ompi_group_member(group, rank);
        if ((ompi_group_rank_of(other, member) != MPI_UNDEFINED) == inside) {
            indices[count++] = member->index;
        }
    }
    return count;
}

int ompi_group_union(const ompi_group_t *first, const ompi_group_t *second, ompi_group_t **group_out)
{
    const size_t room = ((size_t)first->size + (size_t)second->size) * sizeof(int);
    int *indices = ompi_memory_take(room);
    if (indices == NULL) {
        return ompi_error_no_memory();
    }
    for (int rank = 0; rank < first->size; rank++) {
        indices[rank] = ompi_group_index(first, rank);
    }
    const int count = first->size + list_members(second, first, false, indices + first->size);
    const int err = ompi_group_create(indices, count, first->size > 0 ? first->session : second->session, group_out);
    ompi_memory_give(indices, room);
    return err;
}

int ompi_group_filter(const ompi_group_t *first, const ompi_group_t *second, bool inside, ompi_group_t **group_out)
{
    const size_t room = (size_t)first->size * sizeof(int);
    int *indices = ompi_memory_take(room);
    if (indices == NULL) {
        return ompi_error_no_memory();
    }
    const int err = ompi_group_create(indices, list_members(first, second, inside, indices), first->session, group_out);
    ompi_memory_give(indices, room);
    return err;
}

static size_t selection_room(const ompi_group_t *group)
{
    return (size_t)group->size * (sizeof(int) + sizeof(bool));
}

static int begin_selection(const ompi_group_t *group, selection_t *selection)
{
    const size_t size = (size_t)group->size;
    *selection = (selection_t){.group = group, .indices = ompi_memory_take(selection_room(group))};
    if (selection->indices == NULL) {
        return ompi_error_no_memory();
    }
    selection->is_named = memset(selection->indices + size, false, size * sizeof(bool));
    return MPI_SUCCESS;
}

/* `array` and `element` say where the user named the rank. */
static int select_rank(selection_t *selection, int64_t rank, const char *array, int element)
{
    if (rank < 0 || rank >= selection->group->size) {
        return ompi_error(MPI_ERR_RANK, "%s[%d] names rank %" PRId64 ", but the group has %d members", array, element,
                          rank, selection->group->size);
    }
    if (selection->is_named[rank]) {
        return ompi_error(MPI_ERR_RANK, "%s[%d] names rank %" PRId64 " a second time", array, element, rank);
    }
    selection->is_named[rank] = true;
    selection->indices[selection->count++] = ompi_group_index(selection->group, (int)rank);
    return MPI_SUCCESS;
}

static int select_range(selection_t *selection, const int range[3], int element)
{
    const int first = range[0];
    const int last = range[1];
    const int stride = range[2];
    if (stride == 0 || (stride > 0 ? first > last : first < last)) {
        return ompi_error(MPI_ERR_ARG, "ranges[%d] never gets from %d to %d in steps of %d", element, first, last,
                          stride);
    }
    int err = MPI_SUCCESS;
    for (int64_t rank = first; err == MPI_SUCCESS && (stride > 0 ? rank <= last : rank >= last); rank += stride) {
        err = select_rank(selection, rank, "ranges", element);
    }
    return err;
}

/* Makes the group unless `err` is an error, and frees the selection. */
static int end_selection(selection_t *selection, int err, bool include, ompi_group_t **group_out)
{
    const ompi_group_t *group = selection->group;
    if (err == MPI_SUCCESS && !include) {
        selection->count = 0;
        for (int rank = 0; rank < group->size; rank++) {
            if (!selection->is_named[rank]) {
                selection->indices[selection->count++] = ompi_group_index(group, rank);
            }
        }
    }
    err = err ? err : ompi_group_create(selection->indices, selection->count, group->session, group_out);
    if (selection->indices != NULL) {
        ompi_memory_give(selection->indices, selection_room(group));
    }
    return err;
}

int ompi_group_pick(const ompi_group_t *group, int count, const int *ranks, bool include, ompi_group_t **group_out)
{
    selection_t selection;
    int err = begin_selection(group, &selection);
    for (int i = 0; err == MPI_SUCCESS && i < count; i++) {
        err = select_rank(&selection, ranks[i], "ranks", i);
    }
    return end_selection(&selection, err, include, group_out);
}

int ompi_group_pick_ranges(const ompi_group_t *group, int count, int ranges[][3], bool include,
                           ompi_group_t **group_out)
{
    if (ranges == NULL && count > 0) {
        return ompi_error(MPI_ERR_ARG, "ranges is NULL");
    }
    selection_t selection;
    int err = begin_selection(group, &selection);
    for (int i = 0; err == MPI_SUCCESS && i < count; i++) {
        err = select_range(&selection, ranges[i], i);
    }
    return end_selection(&selection, err, include, group_out);
}

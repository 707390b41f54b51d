#include "ompi/win/target.h"

#include <stdlib.h>

#include "ompi/attribute/attribute.h"

void ompi_view_show(ompi_view_t *view, ompi_region_t region)
{
    /* Attached first, so that a block that both regions lie in stays mapped. */
    char *block = region.block.size != 0 ? opal_heap_attach(region.block) : NULL;
    if (view->start != NULL && view->region.block.size != 0) {
        opal_heap_detach(view->start - view->region.position, view->region.block);
    }
    *view = (ompi_view_t){region, block != NULL ? block + region.position : NULL};
}

static int compare_ranks(const void *first, const void *second)
{
    return *(const int *)first - *(const int *)second;
}

ompi_target_t *ompi_target_create(ompi_win_t *win, int rank)
{
    ompi_target_t *target = calloc(1, sizeof *target);
    if (target == NULL) {
        (void)ompi_error_no_memory();
        return NULL;
    }
    target->rank = rank;
    target->size = ompi_per_rank_at(win->sizes, rank);
    target->disp_unit = ompi_per_rank_at(win->disp_units, rank);
    const int *neighbour = bsearch(&rank, win->neighbours, (size_t)win->neighbour_count, sizeof rank, compare_ranks);
    if (neighbour != NULL) {
        target->control = &win->controls[neighbour - win->neighbours];
        ompi_view_show(&target->view, target->control->memory);
    }
    if (rank == win->comm->rank) {
        target->view.start = win->base;
    }
    opal_list_append(&win->used_targets, &target->link);
    win->targets[rank] = target;
    return target;
}

void ompi_target_destroy(ompi_target_t *target)
{
    ompi_view_show(&target->view, (ompi_region_t){0});
    ompi_view_show(&target->regions, (ompi_region_t){0});
    free(target);
}

int ompi_win_first_with_memory(const ompi_win_t *win)
{
    for (int i = 0; i < win->neighbour_count; i++) {
        if (ompi_per_rank_at(win->sizes, win->neighbours[i]) > 0) {
            return win->neighbours[i];
        }
    }
    return win->neighbours[0];
}

int ompi_win_shared_query(ompi_win_t *win, int rank, int64_t *size, int64_t *disp_unit, void *base_out)
{
    if (win->flavor == MPI_WIN_FLAVOR_DYNAMIC) {
        return ompi_error(MPI_ERR_RMA_FLAVOR, "win is a dynamic window, which has no memory to query");
    }
    const ompi_target_t *target = ompi_target_of(win, rank != MPI_PROC_NULL ? rank : ompi_win_first_with_memory(win));
    if (target == NULL) {
        return MPI_ERR_NO_MEM;
    }
    *size = target->view.start != NULL ? target->size : 0;
    *disp_unit = target->disp_unit;
    *(void **)base_out = target->view.start;
    return MPI_SUCCESS;
}

int ompi_win_get_attr(ompi_win_t *win, int keyval, void *value_out, bool *found)
{
    static int model = MPI_WIN_UNIFIED;
    void **value = value_out;
    switch (keyval) {
    case MPI_WIN_BASE:
        *value = win->base;
        break;
    case MPI_WIN_SIZE:
        *value = &win->size;
        break;
    case MPI_WIN_DISP_UNIT:
        *value = &win->disp_unit;
        break;
    case MPI_WIN_CREATE_FLAVOR:
        *value = &win->flavor;
        break;
    case MPI_WIN_MODEL:
        *value = &model;
        break;
    default:
        return ompi_attribute_get(&win->object, keyval, value_out, found);
    }
    *found = true;
    return MPI_SUCCESS;
}

int ompi_win_get_name(const ompi_win_t *win, char *name, int *length)
{
    static const ompi_object_t null = {.name = "MPI_WIN_NULL"};
    return ompi_object_get_name(win != NULL ? &win->object : &null, name, length);
}

int ompi_win_get_group(const ompi_win_t *win, ompi_group_t **group_out)
{
    *group_out = win->comm->local_group;
    ompi_object_retain(OMPI_OBJECT(*group_out));
    return MPI_SUCCESS;
}

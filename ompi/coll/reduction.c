#include "ompi/coll/reduction.h"

#include "ompi/transport/frame.h"

void *ompi_reduction_scratch(ompi_run_t *run, const ompi_reduction_t *reduction, int64_t bytes)
{
    if (reduction->kernel != NULL || bytes == 0) {
        return ompi_run_scratch(run, bytes);
    }
    /* Users' functions assign whole structures, so there is room for the padding too, and the base stays aligned. */
    const ompi_datatype_t *type = reduction->type;
    const int64_t reach = (bytes / type->size - 1) * type->extent;
    const int64_t padding = OPAL_MAX(type->extent - type->true_extent, 0);
    const int64_t margin = OPAL_MIN(padding, (int64_t)OMPI_RUN_SPACE);
    const int64_t low = (type->true_lower_bound + OPAL_MIN(reach, 0) - margin) & -(int64_t)OPAL_CACHE_LINE;
    const int64_t high = type->true_lower_bound + type->true_extent + OPAL_MAX(reach, 0) + margin;
    return ompi_address_add(ompi_run_scratch(run, high - low), -low);
}

ompi_blocks_t ompi_reduction_blocks(ompi_run_t *run, const ompi_reduction_t *reduction, const void *vector, int count,
                                    ompi_integers_t counts)
{
    ompi_blocks_t blocks = {.first = ompi_reduction_part(reduction, vector, (ompi_range_t){0, 0})};
    int64_t *lengths = ompi_run_scratch(run, (2 * (int64_t)count + 1) * (int64_t)sizeof *lengths);
    if (lengths == NULL) {
        return blocks;
    }
    int64_t *places = lengths + count;
    const int64_t unit = blocks.first.type->size;
    const int64_t elements = reduction->bytes / reduction->element_size;
    int64_t at = 0;
    for (int rank = 0; rank < count; rank++) {
        const int64_t bytes = counts.values != NULL
                                  ? ompi_integers_at(counts, rank) * reduction->type->size
                                  : (elements / count + (rank < elements % count)) * reduction->element_size;
        lengths[rank] = bytes / unit;
        places[rank] = at;
        at += lengths[rank];
    }
    places[count] = at;
    blocks.counts = OMPI_INTEGERS(lengths);
    blocks.displacements = OMPI_INTEGERS(places);
    return blocks;
}

void ompi_reduction_copy(ompi_run_t *run, const ompi_reduction_t *reduction, void *to, const void *from)
{
    ompi_run_copy(run, ompi_reduction_data(reduction, to), ompi_reduction_data(reduction, from));
}

typedef struct {
    ompi_step_t step;
    ompi_reduction_t reduction;
    const void *left;
    const void *right;
    void *result;
} combine_step_t;

static bool attempt_combine(ompi_run_t *run, const ompi_step_t *step)
{
    (void)run;
    const combine_step_t *combine = (const combine_step_t *)step;
    const ompi_reduction_t *reduction = &combine->reduction;
    const int64_t count = reduction->bytes / reduction->element_size;
    if (reduction->kernel != NULL) {
        reduction->kernel(combine->left, combine->right, combine->result, (size_t)count);
    } else {
        ompi_op_reduce(reduction->op, combine->left, combine->result, count, reduction->type);
    }
    return true;
}

void ompi_reduction_combine(ompi_run_t *run, const ompi_reduction_t *reduction, const void *left, const void *right,
                            void *result, int64_t bytes)
{
    if (bytes == 0) {
        return;
    }
    combine_step_t combine = {{attempt_combine, NULL}, *reduction, left, right, result};
    combine.reduction.bytes = bytes;
    /* A user's function leaves its result in its right operand. */
    if (reduction->kernel == NULL && result == left) {
        combine.result = (void *)right;
    } else if (reduction->kernel == NULL) {
        ompi_reduction_copy(run, &combine.reduction, result, right);
    }
    ompi_run_issue(run, &combine.step, sizeof combine);
    ompi_reduction_copy(run, &combine.reduction, result, combine.result);
}

typedef struct {
    const ompi_reduction_t *reduction;
    const ompi_blocks_t *blocks;
    const void *own;
    int rank;
} operands_t;

/* Reduces the blocks of `count` ranks from `first` on, into `result` or else into one of the blocks. */
static const void *combine_some(ompi_run_t *run, const operands_t *operands, int first, int count, void *result)
{
    if (count == 1) {
        return first == operands->rank ? operands->own : ompi_blocks_at(operands->blocks, first).base;
    }
    const int left_count = ompi_tree_left(count);
    const void *left = combine_some(run, operands, first, left_count, NULL);
    const void *right = combine_some(run, operands, first + left_count, count - left_count, NULL);
    if (result == NULL) {
        /* The place of our own block is free. */
        result = right != operands->own ? (void *)right : ompi_blocks_at(operands->blocks, operands->rank).base;
    }
    ompi_reduction_combine(run, operands->reduction, left, right, result, operands->blocks->first.bytes);
    return result;
}

void ompi_reduction_combine_all(ompi_run_t *run, const ompi_team_t *team, const ompi_reduction_t *reduction,
                                const ompi_blocks_t *blocks, const void *own, void *result)
{
    combine_some(run, &(operands_t){reduction, blocks, own, team->rank}, 0, team->size, result);
}

void ompi_reduction_receive(ompi_run_t *run, const ompi_team_t *team, ompi_reduction_t *reduction, int peer,
                            const void *mine, void *result, int64_t bytes, bool result_is_busy)
{
    const bool mine_is_left = team->rank < peer;
    if (reduction->kernel != NULL && OMPI_FRAME_GRAIN % reduction->element_size == 0 && !result_is_busy) {
        const ompi_merge_t merge = {reduction->kernel, (size_t)reduction->element_size, mine, result, mine_is_left};
        ompi_run_recv_merging(run, team, peer, bytes, &merge);
        ompi_run_wait(run);
        return;
    }
    if (reduction->inbox == NULL) {
        reduction->inbox = ompi_reduction_scratch(run, reduction, reduction->bytes);
    }
    const void *theirs = reduction->inbox;
    ompi_run_recv(run, team, peer, ompi_reduction_part(reduction, theirs, (ompi_range_t){0, bytes}));
    ompi_run_wait(run);
    ompi_reduction_combine(run, reduction, mine_is_left ? mine : theirs, mine_is_left ? theirs : mine, result, bytes);
}

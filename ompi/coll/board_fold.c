/* Reductions of posts. */
#include "ompi/coll/board_round.h"
#include "ompi/coll/reduction.h"

/* Partial results are made in pieces that stay in the first-level cache: two for each level of the tree. */
enum { FOLD_PIECE = 4096, FOLD_PIECES = 2 * 32 };

OPAL_INLINE const char *operand(const ompi_board_t *board, const ompi_fold_t *fold, int rank)
{
    return rank == board->rank ? fold->mine : bytes_of(board, rank, slot_to_read(board, rank)) + fold->part.at;
}

/* Reduces `elements` from byte `at` on of two or more operands into `result`, with room for partial ones at `spare`. */
static void fold_piece(const ompi_board_t *board, const ompi_fold_t *fold, int first, int count, int64_t at,
                       size_t elements, char *result, char *spare)
{
    const int counts[] = {ompi_tree_left(count), count - ompi_tree_left(count)};
    const char *sides[2];
    for (int side = 0; side < 2; side++) {
        if (counts[side] == 1) {
            sides[side] = operand(board, fold, first) + at;
        } else {
            fold_piece(board, fold, first, counts[side], at, elements, spare, spare + FOLD_PIECE);
            sides[side] = spare;
            spare += FOLD_PIECE;
        }
        first += counts[side];
    }
    fold->kernel(sides[0], sides[1], result, elements);
}

static OPAL_NOINLINE void fold_many(const ompi_board_t *board, const ompi_fold_t *fold)
{
    /* Kernels keep the lock, so one set serves all threads. */
    static alignas(OPAL_CACHE_LINE) char partials[FOLD_PIECES * FOLD_PIECE];
    const int64_t piece = FOLD_PIECE - FOLD_PIECE % fold->element_size;
    for (int64_t at = 0; at < fold->part.length; at += piece) {
        const size_t elements = (size_t)(OPAL_MIN(piece, fold->part.length - at) / fold->element_size);
        char *result = fold->result + at;
        fold_piece(board, fold, fold->first, fold->count, at, elements, fold->last != NULL ? partials : result,
                   partials + FOLD_PIECE);
        if (fold->last != NULL) {
            fold->kernel(partials, fold->last + at, result, elements);
        }
    }
}

static OPAL_NOINLINE bool try_fold_generally(ompi_run_t *run, ompi_board_t *board, const ompi_fold_t *fold)
{
    if (!have_posted(run, board, fold->first, fold->count, fold->posted)) {
        return false;
    }
    for (int rank = fold->first; rank < fold->first + fold->count; rank++) {
        if (rank != board->rank && OPAL_UNLIKELY(slot_to_read(board, rank)->length != (uint32_t)fold->posted)) {
            ompi_run_mismatch(run, ompi_team_member(board->team, rank), slot_to_read(board, rank)->length,
                              fold->posted);
            return true;
        }
    }
    const int operands = fold->count + (fold->last != NULL);
    if (operands == 2) {
        fold->kernel(operand(board, fold, fold->first),
                     fold->last != NULL ? fold->last : operand(board, fold, fold->first + 1), fold->result,
                     (uint32_t)fold->part.length / (uint32_t)fold->element_size);
    } else if (operands == 1) {
        memcpy(fold->result, operand(board, fold, fold->first), (size_t)fold->part.length);
    } else {
        fold_many(board, fold);
    }
    return true;
}

/* A pair's fold of its two operands needs no loops. */
OPAL_INLINE bool try_fold(ompi_run_t *run, ompi_board_t *board, const ompi_fold_t *fold)
{
    const bool is_scan = fold->count == 1 && fold->last != NULL;
    if (board->size != 2 || board->team->crowded || !(is_scan || (fold->count == 2 && fold->last == NULL))) {
        return try_fold_generally(run, board, fold);
    }
    const slot_t *slot = peek(board, 1 - board->rank, fold->posted);
    if (slot == NULL) {
        return false;
    }
    if (OPAL_UNLIKELY(slot->length != (uint32_t)fold->posted)) {
        return try_fold_generally(run, board, fold);
    }
    const char *theirs = bytes_of(board, 1 - board->rank, slot) + fold->part.at;
    const char *mine = is_scan ? fold->last : fold->mine;
    fold->kernel(board->rank == 0 ? mine : theirs, board->rank == 0 ? theirs : mine, fold->result,
                 (uint32_t)fold->part.length / (uint32_t)fold->element_size);
    return true;
}

typedef struct {
    board_step_t head;
    ompi_fold_t fold;
} fold_step_t;

static bool attempt_fold(ompi_run_t *run, const ompi_step_t *header)
{
    const fold_step_t *step = (const fold_step_t *)header;
    return try_fold(run, step->head.board, &step->fold);
}

void ompi_board_fold(ompi_run_t *run, ompi_board_t *board, const ompi_fold_t *fold)
{
    if (run->recording || !try_fold(run, board, fold)) {
        const fold_step_t step = {{{attempt_fold, NULL}, board}, *fold};
        ompi_run_hold(run, &step.head.step, sizeof step);
    }
}

static bool attempt_fold_and_end(ompi_run_t *run, const ompi_step_t *header)
{
    const fold_step_t *step = (const fold_step_t *)header;
    if (!try_fold(run, step->head.board, &step->fold)) {
        return false;
    }
    end_round(step->head.board);
    return true;
}

/* Unless a member of a pair posts again within a trip of a cache line, the other's polling takes the traded slot back
 * and the trade gains nothing. So the rest of the round is one step. */
void ompi_board_fold_for_all(ompi_run_t *run, ompi_board_t *board, const ompi_fold_t *fold)
{
    const ompi_data_t data = ompi_data_of_bytes(fold->mine, fold->posted);
    post(run, board, &data, (ompi_range_t){0, data.bytes}, way_to_share(board, data.bytes));
    run->exclusive = true;
    /* The other is often about to write its slot. A look just now would take the line away, and cost two trips. */
    opal_cpu_relax();
    if (!run->recording && try_fold(run, board, fold)) {
        end_round(board);
    } else {
        const fold_step_t step = {{{attempt_fold_and_end, NULL}, board}, *fold};
        ompi_run_hold(run, &step.head.step, sizeof step);
    }
}

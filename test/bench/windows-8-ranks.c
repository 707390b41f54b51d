/* One-sided communication in four pairs of ranks that take turns on two processors.
 * ranks: 8
 * floor: yes
 */
#include "test/bench/window-floors.h"

/* Both copies, and one turn for every rank. */
static void ask_in_turn(const row_t *row, const exchange_t *exchange)
{
    bare_copy_twice(is_origin() ? NULL : exchange->memory, is_origin() ? exchange->operand : NULL, exchange->question,
                    row->operation == PUT ? memcpy : add_terms);
    bare_copy_twice(is_origin() ? exchange->result : NULL, is_origin() ? NULL : exchange->memory, exchange->answer,
                    memcpy);
    bare_barrier();
}

void bench_group(void)
{
    static const row_t rows[] = {
        {ALLOCATED, PUT, 2901, .sync = FENCE},
        {ALLOCATED, FETCH_AND_OP, 8, .sync = FLUSH},
        {CREATED, PUT, 8, .sync = PSCW},
        {CREATED, GET, 40003, .sync = LOCK},
        {CREATED, ACCUMULATE, 8, .sync = BURST},
        {CREATED, FETCH_AND_OP, 8, .sync = FLUSH},
        {CREATED, PUT, 4 << 10, .sync = FENCE, .strided = true},
    };
    run_rows_and_floors(rows, sizeof rows / sizeof *rows, ask_in_turn);
}

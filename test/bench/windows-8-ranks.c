/* One-sided communication in four pairs of ranks that take turns on two processors.
 * ranks: 8
 */
#include "test/bench/windows.h"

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
    run_rows(rows, sizeof rows / sizeof *rows);
}

/* One-sided communication over TCP on the loopback interface.
 * transport: tcp
 */
#include "test/bench/windows.h"

void bench_group(void)
{
    static const row_t rows[] = {
        {CREATED, PUT, 8, .sync = FLUSH},        {CREATED, PUT, 2901, .sync = FENCE},
        {CREATED, PUT, 8, .sync = PSCW},         {CREATED, PUT, 1 << 20, .sync = FLUSH, .sweeps = true},
        {CREATED, GET, 8, .sync = LOCK},         {CREATED, GET, 32 << 10, .sync = FLUSH, .strided = true},
        {CREATED, ACCUMULATE, 8, .sync = BURST}, {CREATED, FETCH_AND_OP, 8, .sync = FLUSH},
    };
    run_rows(rows, sizeof rows / sizeof *rows);
}

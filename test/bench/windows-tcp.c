/* One-sided communication over TCP on the loopback interface.
 * transport: tcp
 * floor: yes
 */
#include <unistd.h>

#include "test/bench/socket.h"
#include "test/bench/window-floors.h"

static void ask_on_socket(const row_t *row, const exchange_t *exchange)
{
    (void)row;
    const size_t question = exchange->question != 0 ? exchange->question : 1;
    const size_t answer = exchange->answer != 0 ? exchange->answer : 1;
    if (is_origin()) {
        send_on_socket(exchange->operand, question);
        recv_on_socket(exchange->result, answer);
    } else {
        recv_on_socket(exchange->memory, question);
        send_on_socket(exchange->memory, answer);
    }
}

void bench_group(void)
{
    static const row_t rows[] = {
        {CREATED, PUT, 8, .sync = FLUSH},        {CREATED, PUT, 2901, .sync = FENCE},
        {CREATED, PUT, 8, .sync = PSCW},         {CREATED, PUT, 1 << 20, .sync = FLUSH, .sweeps = true},
        {CREATED, GET, 8, .sync = LOCK},         {CREATED, GET, 32 << 10, .sync = FLUSH, .strided = true},
        {CREATED, ACCUMULATE, 8, .sync = BURST}, {CREATED, FETCH_AND_OP, 8, .sync = FLUSH},
    };
    socket_fd = connect_ranks();
    run_rows_and_floors(rows, sizeof rows / sizeof *rows, ask_on_socket);
    close(socket_fd);
}

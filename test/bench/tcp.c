/* Messages over TCP on the loopback interface.
 * transport: tcp
 * floor: yes
 */
#include <unistd.h>

#include "test/bench/messages.h"
#include "test/bench/socket.h"

void bench_group(void)
{
    socket_fd = connect_ranks();
    for (const size_t *size = BENCH_SIZES(8, 4 * BENCH_KIB, 64 * BENCH_KIB, BENCH_MIB); *size != 0; size++) {
        ping_pong(*size, send_on_socket, recv_on_socket);
    }
    for (const size_t *size = BENCH_SIZES(8, BENCH_KIB, 100000); *size != 0; size++) {
        stream(*size);
        bare_stream(bench_start_floor(STREAM_LENGTH, "stream %s", bench_size_name(*size)), *size,
                    *size <= BENCH_KIB ? STREAM_LENGTH : 1, send_on_socket, recv_on_socket);
    }
    close(socket_fd);
}

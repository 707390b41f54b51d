/* Messages over TCP on the loopback interface, beside a bare socket that is polled without pause.
 * transport: tcp
 * floor: yes
 */
#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <unistd.h>

#include "test/bench/messages.h"

static int socket_fd;

static int connect_ranks(void)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t length = sizeof address;
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    if (bench_rank == 0) {
        int listener = fd;
        BENCH_REQUIRE(bind(listener, (struct sockaddr *)&address, length) == 0 && listen(listener, 1) == 0);
        BENCH_REQUIRE(getsockname(listener, (struct sockaddr *)&address, &length) == 0);
        MPI_Ssend(&address, sizeof address, MPI_BYTE, 1, 0, MPI_COMM_WORLD);
        fd = accept(listener, NULL, NULL);
        close(listener);
    } else {
        MPI_Recv(&address, sizeof address, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        BENCH_REQUIRE(connect(fd, (struct sockaddr *)&address, length) == 0);
    }
    const int on = 1;
    BENCH_REQUIRE(setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on) == 0);
    return fd;
}

static void send_on_socket(const void *buffer, size_t size)
{
    for (size_t done = 0; done < size;) {
        const ssize_t moved = send(socket_fd, (const char *)buffer + done, size - done, MSG_DONTWAIT);
        BENCH_REQUIRE(moved > 0 || errno == EAGAIN);
        done += moved > 0 ? (size_t)moved : 0;
    }
}

static void recv_on_socket(void *buffer, size_t size)
{
    for (size_t done = 0; done < size;) {
        const ssize_t moved = recv(socket_fd, (char *)buffer + done, size - done, MSG_DONTWAIT);
        BENCH_REQUIRE(moved > 0 || (moved < 0 && errno == EAGAIN));
        done += moved > 0 ? (size_t)moved : 0;
    }
}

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

/* Floors over TCP: a bare socket between ranks 0 and 1, which is polled without pause. */
#ifndef TEST_BENCH_SOCKET_H
#define TEST_BENCH_SOCKET_H

#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <unistd.h>

#include "test/bench/bench.h"

static int socket_fd;

static inline int connect_ranks(void)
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

static inline void send_on_socket(const void *buffer, size_t size)
{
    for (size_t done = 0; done < size;) {
        const ssize_t moved = send(socket_fd, (const char *)buffer + done, size - done, MSG_DONTWAIT);
        BENCH_REQUIRE(moved > 0 || errno == EAGAIN);
        done += moved > 0 ? (size_t)moved : 0;
    }
}

static inline void recv_on_socket(void *buffer, size_t size)
{
    for (size_t done = 0; done < size;) {
        const ssize_t moved = recv(socket_fd, (char *)buffer + done, size - done, MSG_DONTWAIT);
        BENCH_REQUIRE(moved > 0 || (moved < 0 && errno == EAGAIN));
        done += moved > 0 ? (size_t)moved : 0;
    }
}

#endif

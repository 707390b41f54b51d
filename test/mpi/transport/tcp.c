/* TCP connections are lazy, one for each pair even when both sides call at once, and local in a one-node job. A rank
 * that is busy for longer than the timeout is not taken for lost.
 * ranks: 7
 * transports: tcp
 */
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <unistd.h>

#include "test/check.h"

enum { MAX_DESCRIPTORS = 4 * CHECK_MAX_RANKS, TIMEOUT_SECONDS = 2 };

static int option_of(int fd, int level, int option)
{
    int value = 0;
    return getsockopt(fd, level, option, &value, &(socklen_t){sizeof value}) == 0 ? value : 0;
}

/* The transport's sockets are told from any others by the keepalive time that main has asked for. */
static int count_sockets(bool listening, bool on_loopback_only)
{
    int count = 0;
    for (int fd = 0; fd < MAX_DESCRIPTORS; fd++) {
        struct sockaddr_in address = {0};
        getsockname(fd, (struct sockaddr *)&address, &(socklen_t){sizeof address});
        const bool is_loopback = address.sin_family == AF_INET && address.sin_addr.s_addr == htonl(INADDR_LOOPBACK);
        count += option_of(fd, IPPROTO_TCP, TCP_KEEPIDLE) == TIMEOUT_SECONDS / 2 &&
                 option_of(fd, SOL_SOCKET, SO_ACCEPTCONN) == listening && (is_loopback || !on_loopback_only);
    }
    return count;
}

TEST(simultaneous_calls_leave_one_connection_for_each_pair)
{
    CHECK(count_sockets(false, false) < check_size - 1);
    int *values = check_allocate((size_t)check_size * sizeof *values);
    MPI_Request *requests = check_allocate((size_t)check_size * sizeof *requests);
    for (int peer = 0; peer < check_size; peer++) {
        MPI_Isend(&check_rank, 1, MPI_INT, peer, 0, MPI_COMM_WORLD, &requests[peer]);
    }
    for (int peer = 0; peer < check_size; peer++) {
        MPI_Recv(&values[peer], 1, MPI_INT, peer, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        CHECK_EQUAL(values[peer], peer);
    }
    MPI_Waitall(check_size, requests, MPI_STATUSES_IGNORE);
    /* The calls that lost may still be on their way out. */
    for (int tries = 0; tries < 1000 && count_sockets(false, false) != check_size - 1; tries++) {
        int flag = 0;
        MPI_Iprobe(MPI_ANY_SOURCE, 1, MPI_COMM_WORLD, &flag, MPI_STATUS_IGNORE);
    }
    CHECK_EQUAL(count_sockets(false, false), check_size - 1);
    free(requests);
    free(values);
}

TEST(a_one_node_job_listens_on_loopback_only)
{
    const char *local_size = getenv("OMPI_COMM_WORLD_LOCAL_SIZE");
    CHECK(local_size != NULL);
    CHECK_EQUAL(count_sockets(true, strtol(local_size, NULL, 10) == check_size), 1);
}

TEST(a_rank_that_does_not_read_for_a_long_time_is_not_lost)
{
    enum { MESSAGES = 400, SIZE = 60000 };
    char *buffer = check_allocate(SIZE);
    if (check_rank == 1) {
        sleep(TIMEOUT_SECONDS + 2);
    }
    for (uint64_t i = 0; i < MESSAGES; i++) {
        if (check_rank == 0) {
            check_fill(buffer, SIZE, i);
            MPI_Send(buffer, SIZE, MPI_BYTE, 1, 0, MPI_COMM_WORLD);
        } else if (check_rank == 1) {
            MPI_Recv(buffer, SIZE, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
            CHECK_FILLED(buffer, SIZE, i);
        }
    }
    free(buffer);
}

int main(void)
{
    setenv("OSPREY_TCP_TIMEOUT", "2", 1);
    check_need_ranks(2);
    return check_main();
}

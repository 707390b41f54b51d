/* Groups meet at ports, which let in only those who know their name and can be found by a published one.
 * ranks: 2 5
 * transports: shm
 */
#include <arpa/inet.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "test/mpi/comm/members.h"

static const char name_directory[] = "names";

static void open_at_rank_0(char port[MPI_MAX_PORT_NAME])
{
    if (check_rank == 0) {
        MPI_Open_port(MPI_INFO_NULL, port);
        CHECK(strlen(port) < 256);
    }
    MPI_Bcast(port, MPI_MAX_PORT_NAME, MPI_CHAR, 0, MPI_COMM_WORLD);
}

static void close_at_rank_0(const char *port)
{
    MPI_Barrier(MPI_COMM_WORLD);
    if (check_rank == 0) {
        MPI_Close_port(port);
    }
}

/* The even ranks accept the odd ones. */
static void meet(const char *port)
{
    MPI_Comm side;
    MPI_Comm inter;
    MPI_Comm_split(MPI_COMM_WORLD, check_rank % 2, 0, &side);
    (check_rank % 2 ? MPI_Comm_connect : MPI_Comm_accept)(check_rank < 2 ? port : NULL, MPI_INFO_NULL, 0, side, &inter);
    MPI_Comm_free(&side);
    check_peers(inter, members_from(1 - check_rank % 2, 2));
    MPI_Comm_disconnect(&inter);
    CHECK_EQUAL(inter, MPI_COMM_NULL);
}

TEST(a_port_serves_again_and_again)
{
    char port[MPI_MAX_PORT_NAME] = "";
    open_at_rank_0(port);
    meet(port);
    if (check_rank == 1) {
        memcpy(port + strlen(port), "\r\n", sizeof "\r\n");
    }
    skew_contexts();
    meet(port);
    close_at_rank_0(port);
}

TEST(clients_queue_at_a_port)
{
    char port[MPI_MAX_PORT_NAME] = "";
    MPI_Comm inter;
    open_at_rank_0(port);
    int sum = 0;
    for (int client = 1; check_rank == 0 && client < check_size; client++) {
        int rank = 0;
        MPI_Comm_accept(port, MPI_INFO_NULL, 0, MPI_COMM_SELF, &inter);
        MPI_Recv(&rank, 1, MPI_INT, 0, 0, inter, MPI_STATUS_IGNORE);
        MPI_Comm_disconnect(&inter);
        sum += rank;
    }
    if (check_rank == 0) {
        CHECK_EQUAL(sum, check_size * (check_size - 1) / 2);
    } else {
        MPI_Comm_connect(port, MPI_INFO_NULL, 0, MPI_COMM_SELF, &inter);
        MPI_Send(&check_rank, 1, MPI_INT, 0, 0, inter);
        MPI_Comm_disconnect(&inter);
    }
    close_at_rank_0(port);
}

TEST(disconnecting_completes_freed_requests)
{
    enum { SIZE = 8 << 20 };
    char *outgoing = check_allocate(SIZE);
    char *incoming = check_allocate(SIZE);
    MPI_Comm comm;
    MPI_Request request;
    check_fill(outgoing, SIZE, 1);
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    MPI_Irecv(incoming, SIZE, MPI_BYTE, MPI_ANY_SOURCE, 0, comm, &request);
    MPI_Request_free(&request);
    MPI_Isend(outgoing, SIZE, MPI_BYTE, (check_rank + 1) % check_size, 0, comm, &request);
    MPI_Request_free(&request);
    MPI_Comm_disconnect(&comm);
    free(outgoing);
    CHECK_FILLED(incoming, SIZE, 1);
    free(incoming);
}

static struct sockaddr_in on_loopback(uint16_t port)
{
    return (struct sockaddr_in){.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
}

static int dial(uint16_t port)
{
    const struct sockaddr_in address = on_loopback(port);
    const int fd = socket(AF_INET, SOCK_STREAM, 0);
    CHECK(fd >= 0 && connect(fd, (const struct sockaddr *)&address, sizeof address) == 0);
    return fd;
}

TEST(silence_garbage_and_a_wrong_token_do_not_disturb_a_port)
{
    enum { STRANGERS = 100 };
    char port[MPI_MAX_PORT_NAME] = "";
    int strangers[STRANGERS] = {0};
    open_at_rank_0(port);
    for (int i = 0; check_rank == 0 && i < STRANGERS; i++) {
        strangers[i] = dial((uint16_t)strtol(strrchr(port, '-') + 1, NULL, 16));
        const size_t length = (size_t)i % 4 * 5;
        CHECK_EQUAL(write(strangers[i], "not the token at all", length), length);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Comm inter;
    if (check_rank == 0) {
        MPI_Comm_accept(port, MPI_INFO_NULL, 0, MPI_COMM_SELF, &inter);
        check_and_free(inter, (members_t){1, {1}});
    } else if (check_rank == 1) {
        char wrong[MPI_MAX_PORT_NAME];
        char *digit = strchr(memcpy(wrong, port, sizeof wrong), '-') + 1;
        *digit = *digit == '0' ? '1' : '0';
        CHECK_ERROR(MPI_Comm_connect(wrong, MPI_INFO_NULL, 0, MPI_COMM_SELF, &inter), MPI_ERR_PORT);
        MPI_Comm_connect(port, MPI_INFO_NULL, 0, MPI_COMM_SELF, &inter);
        check_and_free(inter, (members_t){1, {0}});
    }
    for (int i = 0; check_rank == 0 && i < STRANGERS; i++) {
        close(strangers[i]);
    }
    close_at_rank_0(port);
}

TEST(a_client_that_gave_up_is_passed_over)
{
    char port[MPI_MAX_PORT_NAME] = "";
    MPI_Info info;
    MPI_Comm inter;
    open_at_rank_0(port);
    MPI_Info_create(&info);
    MPI_Info_set(info, "timeout", "1");
    CHECK_ERROR(MPI_Comm_connect(port, info, 1, MPI_COMM_WORLD, &inter), MPI_ERR_PORT);
    MPI_Info_free(&info);
    meet(port);
    close_at_rank_0(port);
}

TEST(bad_ports_fail_on_all_ranks)
{
    char port[MPI_MAX_PORT_NAME] = "";
    MPI_Comm inter = MPI_COMM_NULL;
    open_at_rank_0(port);
    CHECK_ERROR(MPI_Comm_accept(port, MPI_INFO_NULL, 1, MPI_COMM_WORLD, &inter), MPI_ERR_PORT);
    close_at_rank_0(port);
    CHECK_ERROR(MPI_Close_port(port), MPI_ERR_PORT);
    CHECK_ERROR(MPI_Comm_connect(port, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &inter), MPI_ERR_PORT);
    CHECK_ERROR(MPI_Comm_connect(NULL, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &inter), MPI_ERR_PORT);
    for (size_t length = strcspn(port, "/"); length-- > 0;) {
        port[length] = '\0';
        CHECK_ERROR(MPI_Comm_connect(port, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &inter), MPI_ERR_PORT);
    }
    CHECK_EQUAL(inter, MPI_COMM_NULL);
}

/* A socket between ranks 0 and 1, or -1 on all ranks if they have no loopback in common. */
static int connect_first_two(void)
{
    struct sockaddr_in address = on_loopback(0);
    const int listener = socket(AF_INET, SOCK_STREAM, 0);
    CHECK(listener >= 0 && bind(listener, (struct sockaddr *)&address, sizeof address) == 0 &&
          listen(listener, 1) == 0);
    getsockname(listener, (struct sockaddr *)&address, &(socklen_t){sizeof address});
    MPI_Bcast(&address, sizeof address, MPI_BYTE, 0, MPI_COMM_WORLD);
    MPI_Comm node;
    int size = 0;
    MPI_Comm_split_type(MPI_COMM_WORLD, check_rank < 2 ? MPI_COMM_TYPE_SHARED : MPI_UNDEFINED, 0, MPI_INFO_NULL, &node);
    if (node != MPI_COMM_NULL) {
        MPI_Comm_size(node, &size);
        MPI_Comm_free(&node);
    }
    const int fd = size < 2 ? -1 : check_rank == 0 ? accept(listener, NULL, NULL) : dial(ntohs(address.sin_port));
    close(listener);
    return fd;
}

TEST(joining_leaves_the_socket_quiet_and_usable)
{
    MPI_Comm inter;
    CHECK_ERROR(MPI_Comm_join(-1, &inter), MPI_ERR_ARG);
    const int fd = connect_first_two();
    if (fd >= 0) {
        int other = -1;
        MPI_Comm_join(fd, &inter);
        CHECK_EQUAL(write(fd, &check_rank, sizeof check_rank), sizeof check_rank);
        CHECK_EQUAL(read(fd, &other, sizeof other), sizeof other);
        CHECK_EQUAL(other, 1 - check_rank);
        close(fd);
        check_and_free(inter, (members_t){1, {other}});
    }
}

TEST(a_name_is_found_while_it_is_published)
{
    static const char service[] = "../any text/will do";
    char port[MPI_MAX_PORT_NAME] = "";
    char found[MPI_MAX_PORT_NAME] = "";
    CHECK_ERROR(MPI_Lookup_name(service, MPI_INFO_NULL, found), MPI_ERR_NAME);
    MPI_Barrier(MPI_COMM_WORLD);
    open_at_rank_0(port);
    if (check_rank == 0) {
        MPI_Publish_name(service, MPI_INFO_NULL, port);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    CHECK_ERROR(MPI_Publish_name(service, MPI_INFO_NULL, "another"), MPI_ERR_SERVICE);
    CHECK_ERROR(MPI_Unpublish_name(service, MPI_INFO_NULL, "another"), MPI_ERR_SERVICE);
    MPI_Lookup_name(service, MPI_INFO_NULL, found);
    CHECK_STRING(found, port);
    close_at_rank_0(port);
    if (check_rank == 0) {
        MPI_Unpublish_name(service, MPI_INFO_NULL, port);
        CHECK_ERROR(MPI_Lookup_name(service, MPI_INFO_NULL, found), MPI_ERR_NAME);
        CHECK_EQUAL(rmdir(name_directory), 0);
    }
}

TEST(a_directory_that_others_can_write_is_refused)
{
    if (check_rank == 0) {
        CHECK(mkdir(name_directory, S_IRWXU) == 0 && chmod(name_directory, S_IRWXU | S_IRWXO) == 0);
        CHECK_ERROR(MPI_Publish_name("service", MPI_INFO_NULL, "port"), MPI_ERR_SERVICE);
        CHECK_EQUAL(rmdir(name_directory), 0);
    }
}

int main(void)
{
    setenv("OSPREY_NAME_DIRECTORY", name_directory, 1);
    check_need_ranks(2);
    return check_main();
}

/* Programs that deadlock, and their corrected twins:  stuck CASE faulty|correct.  The comments that begin with "at"
 * mark the lines that a report must name. */
#include <mpi.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { TAG = 7, OTHER_TAG = 8, LONG_MESSAGE = 1 << 20 };

static int rank;
static int size;
static bool faulty;
static int token;

static void send_to(int peer, int tag, MPI_Comm comm)
{
    MPI_Send(&rank, 1, MPI_INT, peer, tag, comm);
}

static __attribute__((noinline)) int receive_from(int peer)
{
    MPI_Status status;
    MPI_Recv(&token, 1, MPI_INT, peer, TAG, MPI_COMM_WORLD, &status); /* at receive */
    return status.MPI_SOURCE;
}

/* Announces the process, and stays outside MPI until the file "go" exists. */
static void await_go(void)
{
    printf("ready %d\n", getpid());
    fflush(stdout);
    while (access("go", F_OK) != 0) {
        usleep(10 * 1000);
    }
}

static void ring(void)
{
    if (!faulty) {
        send_to((rank + 1) % size, TAG, MPI_COMM_WORLD);
    }
    receive_from((rank + size - 1) % size);
}

static void wrong_tag(void)
{
    if (rank == 0) {
        receive_from(1);
    } else if (rank == 1) {
        send_to(0, faulty ? OTHER_TAG : TAG, MPI_COMM_WORLD);
    }
}

static void wrong_source(void)
{
    if (rank == 0) {
        receive_from(faulty ? 2 : 1);
    } else if (rank == 1) {
        send_to(0, TAG, MPI_COMM_WORLD);
    }
}

static void wrong_comm(void)
{
    MPI_Comm copy;
    MPI_Comm_dup(MPI_COMM_WORLD, &copy);
    MPI_Comm_set_name(copy, "50%s\n\1rows");
    if (rank == 0) {
        MPI_Probe(MPI_ANY_SOURCE, TAG, copy, MPI_STATUS_IGNORE);
        MPI_Recv(&token, 1, MPI_INT, 1, TAG, copy, MPI_STATUS_IGNORE);
    } else {
        send_to(0, TAG, faulty ? MPI_COMM_WORLD : copy);
    }
    MPI_Comm_free(&copy);
}

static void head_to_head(void)
{
    static char outgoing[LONG_MESSAGE];
    static char incoming[LONG_MESSAGE];
    const bool sends_first = faulty || rank == 0;
    if (sends_first) {
        MPI_Send(outgoing, LONG_MESSAGE, MPI_CHAR, 1 - rank, TAG, MPI_COMM_WORLD);
    }
    MPI_Recv(incoming, LONG_MESSAGE, MPI_CHAR, 1 - rank, TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (!sends_first) {
        MPI_Send(outgoing, LONG_MESSAGE, MPI_CHAR, 1 - rank, TAG, MPI_COMM_WORLD);
    }
}

/* The last of many rounds, by which the communicator has moved to shared memory, lacks a rank. */
static void skipped_collective(void)
{
    enum { ROUNDS = 100 };
    MPI_Comm all;
    MPI_Comm_dup(MPI_COMM_WORLD, &all);
    MPI_Comm_set_name(all, "all");
    for (int round = faulty && rank == 2; round < ROUNDS; round++) {
        MPI_Allreduce(&rank, &token, 1, MPI_INT, MPI_SUM, all);
    }
    MPI_Comm_free(&all);
}

static void waitall(void)
{
    MPI_Request requests[2];
    int values[2];
    if (rank == 0) {
        MPI_Irecv(&values[0], 1, MPI_INT, 1, TAG, MPI_COMM_WORLD, &requests[0]);
        MPI_Irecv(&values[1], 1, MPI_INT, 1, MPI_ANY_TAG, MPI_COMM_WORLD, &requests[1]);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
        return;
    }
    for (int i = faulty; i < 2; i++) {
        send_to(0, TAG, MPI_COMM_WORLD);
    }
}

static void kept_lock(void)
{
    MPI_Win win;
    int *base = NULL;
    MPI_Win_allocate(sizeof *base, sizeof *base, MPI_INFO_NULL, MPI_COMM_WORLD, &base, &win);
    if (rank == 0) {
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, win);
        send_to(1, TAG, MPI_COMM_WORLD);
        if (faulty) {
            receive_from(1);
        }
        MPI_Win_unlock(0, win);
        receive_from(1);
    } else {
        receive_from(0);
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, win);
        MPI_Put(&rank, 1, MPI_INT, 0, 0, 1, MPI_INT, win);
        MPI_Win_unlock(0, win);
        send_to(0, TAG, MPI_COMM_WORLD);
    }
    MPI_Win_free(&win);
}

/* Rank 1 leaves for good, since a session ends without waiting for anybody. */
static void departure(void)
{
    MPI_Session session;
    MPI_Group group;
    MPI_Comm comm;
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
    MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
    MPI_Comm_create_from_group(group, "stuck", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
    MPI_Comm_rank(comm, &rank);
    if (rank == 0) {
        MPI_Recv(&token, 1, MPI_INT, 1, TAG, comm, MPI_STATUS_IGNORE);
    } else if (!faulty) {
        send_to(0, TAG, comm);
    }
    MPI_Comm_free(&comm);
    MPI_Group_free(&group);
    MPI_Session_finalize(&session);
}

/* In the cases below, the correct twins look deadlocked until "go". */

static void *help(void *unused)
{
    if (faulty) {
        receive_from(1 - rank);
    }
    await_go();
    send_to(1 - rank, TAG, MPI_COMM_WORLD);
    return unused;
}

static void threads(void)
{
    pthread_t helper;
    pthread_create(&helper, NULL, help, NULL);
    receive_from(1 - rank);
    pthread_join(helper, NULL);
}

static int query(void *state, MPI_Status *status)
{
    (void)state;
    return MPI_Status_set_cancelled(status, 0);
}

static int release(void *state)
{
    (void)state;
    return MPI_SUCCESS;
}

static int cancel(void *state, int complete)
{
    (void)complete;
    return release(state);
}

static void *complete_later(void *request)
{
    await_go();
    MPI_Grequest_complete(*(MPI_Request *)request);
    return NULL;
}

static void generalized(void)
{
    MPI_Request request;
    pthread_t helper;
    MPI_Grequest_start(query, release, cancel, NULL, &request);
    MPI_Request copy = request;
    pthread_create(&helper, NULL, complete_later, &copy);
    MPI_Wait(&request, MPI_STATUS_IGNORE); // NOLINT(clang-analyzer-optin.mpi.MPI-Checker): it knows no such request
    pthread_join(helper, NULL);
}

static MPI_Request awaited;

static void complete_on_signal(int signal)
{
    (void)signal;
    if (access("go", F_OK) == 0) {
        MPI_Grequest_complete(awaited);
    } else {
        alarm(1);
    }
}

/* The faulty twin has no handler, so nothing can complete the request. */
static void signalled(void)
{
    MPI_Grequest_start(query, release, cancel, NULL, &awaited);
    MPI_Request request = awaited;
    if (!faulty) {
        sigaction(SIGALRM, &(struct sigaction){.sa_handler = complete_on_signal}, NULL);
        alarm(1);
    }
    MPI_Wait(&request, MPI_STATUS_IGNORE); // NOLINT(clang-analyzer-optin.mpi.MPI-Checker): as above
}

/* Rank 0 is slow, rank 1 waits for it, and rank 2 polls for it. */
static void slow(void)
{
    if (rank == 0) {
        await_go();
        for (int peer = 1; peer < size; peer++) {
            send_to(peer, TAG, MPI_COMM_WORLD);
        }
        return;
    }
    for (int found = rank != 2; !found; usleep(1000)) {
        MPI_Iprobe(0, TAG, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
    }
    receive_from(0);
}

/* A true deadlock, whose ranks the test can stop. */
static void announced(void)
{
    await_go();
    ring();
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*play)(void);
    } cases[] = {{"ring", ring},           {"tag", wrong_tag},       {"source", wrong_source},
                 {"comm", wrong_comm},     {"sends", head_to_head},  {"collective", skipped_collective},
                 {"waitall", waitall},     {"lock", kept_lock},      {"threads", threads},
                 {"request", generalized}, {"announced", announced}, {"slow", slow},
                 {"signal", signalled}};
    if (argc != 3) {
        return EXIT_FAILURE;
    }
    faulty = strcmp(argv[2], "faulty") == 0;
    if (strcmp(argv[1], "departure") == 0) {
        departure();
        return EXIT_SUCCESS;
    }
    int level = 0;
    MPI_Init_thread(&argc, &argv, strcmp(argv[1], "signal") == 0 ? MPI_THREAD_SINGLE : MPI_THREAD_MULTIPLE, &level);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        if (strcmp(argv[1], cases[i].name) == 0) {
            cases[i].play();
        }
    }
    MPI_Finalize();
    return EXIT_SUCCESS;
}

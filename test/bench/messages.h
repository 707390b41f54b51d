/* Exchanges between two ranks that are timed over more than one transport. */
#ifndef TEST_BENCH_MESSAGES_H
#define TEST_BENCH_MESSAGES_H

#include "test/bench/bare.h"

enum { STREAM_LENGTH = 64 };

/* A buffer of an odd size starts at an odd place too. */
static inline size_t misalignment_of(size_t size)
{
    return size % 64 == 0 ? 0 : size % 61;
}

static inline void send_bytes(const void *buffer, size_t size)
{
    MPI_Send(buffer, (int)size, MPI_BYTE, 1 - bench_rank, 0, MPI_COMM_WORLD);
}

static inline void recv_bytes(void *buffer, size_t size)
{
    MPI_Recv(buffer, (int)size, MPI_BYTE, 1 - bench_rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

/* Runs a case of two operations a round. Each rank sends the buffer that it has just received into. */
__attribute__((always_inline)) static inline void bounce(bench_t bench, void *buffer, size_t size,
                                                         void (*send)(const void *buffer, size_t size),
                                                         void (*recv)(void *buffer, size_t size))
{
    while (bench_next(&bench)) {
        for (int sender = 0; sender < 2; sender++) {
            if (sender == bench_rank) {
                bench_mark(&bench, buffer, size, sender);
                send(buffer, size);
            } else {
                recv(buffer, size);
                BENCH_REQUIRE(bench_holds(&bench, buffer, size, sender));
            }
        }
    }
}

/* One way. The floor uses the two functions given. */
__attribute__((always_inline)) static inline void ping_pong(size_t size, void (*send)(const void *buffer, size_t size),
                                                            void (*recv)(void *buffer, size_t size))
{
    char *memory = bench_allocate(size + misalignment_of(size));
    char *buffer = memory + misalignment_of(size);
    bounce(bench_start(2, "ping-pong %s", bench_size_name(size)), buffer, size, send_bytes, recv_bytes);
    bounce(bench_start_floor(2, "ping-pong %s", bench_size_name(size)), buffer, size, send, recv);
    free(memory);
}

/* Each of a burst of nonblocking messages, which the receiver acknowledges as a whole. */
static inline void stream(size_t size)
{
    char *buffers = bench_allocate(STREAM_LENGTH * size);
    MPI_Request requests[STREAM_LENGTH];
    for (bench_t bench = bench_start(STREAM_LENGTH, "stream %s", bench_size_name(size)); bench_next(&bench);) {
        for (int i = 0; i < STREAM_LENGTH; i++) {
            char *buffer = buffers + (size_t)i * size;
            if (bench_rank == 0) {
                bench_write(&bench, buffer, size, i);
                MPI_Isend(buffer, (int)size, MPI_BYTE, 1, 0, MPI_COMM_WORLD, &requests[i]);
            } else {
                MPI_Irecv(buffer, (int)size, MPI_BYTE, 0, 0, MPI_COMM_WORLD, &requests[i]);
            }
        }
        MPI_Waitall(STREAM_LENGTH, requests, MPI_STATUSES_IGNORE);
        if (bench_rank == 0) {
            MPI_Recv(NULL, 0, MPI_BYTE, 1, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        } else {
            MPI_Send(NULL, 0, MPI_BYTE, 0, 1, MPI_COMM_WORLD);
            for (int i = 0; i < STREAM_LENGTH; i++) {
                BENCH_REQUIRE(bench_holds(&bench, buffers + (size_t)i * size, size, i));
            }
        }
    }
    free(buffers);
}

/* The floor of a case like `stream`, with the functions given, each call of which carries `together` messages. */
static inline void bare_stream(bench_t bench, size_t size, int together, void (*send)(const void *buffer, size_t size),
                               void (*recv)(void *buffer, size_t size))
{
    const size_t length = (size_t)together * size;
    char *buffers = bench_allocate(STREAM_LENGTH * size);
    while (bench_next(&bench)) {
        for (int i = 0; i < STREAM_LENGTH; i += together) {
            char *buffer = buffers + (size_t)i * size;
            if (bench_rank == 0) {
                bench_write(&bench, buffer, length, i);
                send(buffer, length);
            } else {
                recv(buffer, length);
                BENCH_REQUIRE(bench_holds(&bench, buffer, length, i));
            }
        }
        char acknowledgement = 0;
        bench_rank == 0 ? recv(&acknowledgement, 1) : send(&acknowledgement, 1);
    }
    free(buffers);
}

/* The floor of the case `name`, whose messages are a burst of single words. */
static inline void bare_burst(const char *name)
{
    bare_stream(bench_start_floor(STREAM_LENGTH, "%s", name), sizeof(uint64_t), 1, bare_send, bare_recv);
}

#endif

/* Windows of every flavour, on every kind of memory, for tests that must hold on all of them. */
#ifndef TEST_MPI_WIN_WINDOW_H
#define TEST_MPI_WIN_WINDOW_H

#include "test/check.h"

typedef enum {
    ALLOCATED,
    SHARED,
    ON_MALLOC,
    ON_ALLOC_MEM,
    ON_BOTH, /* even ranks use MPI_Alloc_mem */
    DYNAMIC_ON_MALLOC,
    DYNAMIC_ON_ALLOC_MEM,
    FLAVOURS
} flavour_t;

/* A dynamic one is attached as two regions that touch. */
typedef struct {
    MPI_Win win;
    MPI_Comm comm; /* the ranks of this node for SHARED, otherwise all */
    int rank;
    int size;
    char *memory;
    flavour_t flavour;
    MPI_Aint starts[CHECK_MAX_RANKS]; /* the displacement of each rank's first byte */
} window_t;

static inline bool is_dynamic(flavour_t flavour)
{
    return flavour == DYNAMIC_ON_MALLOC || flavour == DYNAMIC_ON_ALLOC_MEM;
}

static inline bool is_on_alloc_mem(flavour_t flavour)
{
    return flavour == ON_ALLOC_MEM || flavour == DYNAMIC_ON_ALLOC_MEM || (flavour == ON_BOTH && check_rank % 2 == 0);
}

/* Every rank gets `bytes` zeroed bytes, with a displacement unit of 1. */
static inline window_t window_open(flavour_t flavour, MPI_Aint bytes)
{
    window_t window = {.flavour = flavour, .comm = flavour == SHARED ? check_node() : MPI_COMM_WORLD};
    MPI_Comm_rank(window.comm, &window.rank);
    MPI_Comm_size(window.comm, &window.size);
    if (is_on_alloc_mem(flavour)) {
        MPI_Alloc_mem(bytes, MPI_INFO_NULL, &window.memory);
    } else if (flavour != ALLOCATED && flavour != SHARED) {
        window.memory = check_allocate((size_t)bytes);
    }
    MPI_Aint start = 0;
    if (flavour == ALLOCATED) {
        MPI_Win_allocate(bytes, 1, MPI_INFO_NULL, window.comm, &window.memory, &window.win);
    } else if (flavour == SHARED) {
        MPI_Win_allocate_shared(bytes, 1, MPI_INFO_NULL, window.comm, &window.memory, &window.win);
    } else if (is_dynamic(flavour)) {
        MPI_Win_create_dynamic(MPI_INFO_NULL, window.comm, &window.win);
        MPI_Win_attach(window.win, window.memory + bytes / 2, bytes - bytes / 2);
        MPI_Win_attach(window.win, window.memory, bytes / 2);
        MPI_Get_address(window.memory, &start);
    } else {
        MPI_Win_create(window.memory, bytes, 1, MPI_INFO_NULL, window.comm, &window.win);
    }
    memset(window.memory, 0, (size_t)bytes);
    MPI_Allgather(&start, 1, MPI_AINT, window.starts, 1, MPI_AINT, window.comm);
    return window;
}

static inline void window_close(window_t *window)
{
    MPI_Win_free(&window->win);
    CHECK(window->win == MPI_WIN_NULL);
    if (is_on_alloc_mem(window->flavour)) {
        MPI_Free_mem(window->memory);
    } else if (window->flavour == SHARED) {
        MPI_Comm_free(&window->comm);
    } else if (window->flavour != ALLOCATED) {
        free(window->memory);
    }
}

static inline void on_every_flavour(MPI_Aint bytes, void (*run)(const window_t *window))
{
    for (flavour_t flavour = 0; flavour < FLAVOURS; flavour++) {
        window_t window = window_open(flavour, bytes);
        run(&window);
        window_close(&window);
    }
}

#endif

/* Random accesses, types and epochs leave every flavour of window as a naive model says.
 * ranks: 2 3
 * also: OSPREY_CROSS_PROCESS_COPY=off
 * also: OSPREY_CROSS_PROCESS_COPY=off OSPREY_COPY_STORES=streaming
 *
 * A rank has a few targets, the first being itself, and as many origins. It draws all accesses to its targets and
 * applies them to a model of their windows. A window has a zone for each origin, in which the order of accesses is
 * known, and one that all origins add to. */
#include <unistd.h>

#include "test/mpi/win/window.h"

enum {
    ZONE = 160 << 10,
    EPOCHS = 24,
    LONGEST_BLOCK = 9,
    MOST_UPDATES = 4,
    MOST_TARGETS = 4,
    MOST_ACCESSES = MOST_TARGETS * (MOST_UPDATES + 1)
};

typedef struct {
    MPI_Datatype type;
    size_t extent;
    size_t value_size;
    bool is_double;
    size_t index_offset; /* 0 unless it is a pair */
} element_t;

static const element_t elements[] = {
    {MPI_UINT8_T, 1, 1, false, 0},    {MPI_UINT16_T, 2, 2, false, 0}, {MPI_UINT32_T, 4, 4, false, 0},
    {MPI_UINT64_T, 8, 8, false, 0},   {MPI_DOUBLE, 8, 8, true, 0},    {MPI_SHORT_INT, 8, 2, false, 4},
    {MPI_DOUBLE_INT, 16, 8, true, 8},
};

typedef struct {
    uint64_t number;
    int index;
} value_t;

/* Integers are little-endian. */
static value_t load(const element_t *element, const char *from)
{
    value_t value = {0, 0};
    double real = 0;
    memcpy(element->is_double ? (void *)&real : &value.number, from, element->value_size);
    value.number += (uint64_t)real;
    memcpy(&value.index, from + element->index_offset, element->index_offset != 0 ? sizeof value.index : 0);
    return value;
}

static void store(const element_t *element, char *to, value_t value)
{
    const double real = (double)value.number;
    memcpy(to, element->is_double ? (const void *)&real : &value.number, element->value_size);
    memcpy(to + element->index_offset, &value.index, element->index_offset != 0 ? sizeof value.index : 0);
}

static value_t combine(MPI_Op op, value_t in, value_t old)
{
    if (op == MPI_SUM || op == MPI_PROD || op == MPI_BXOR) {
        return (value_t){op == MPI_SUM    ? in.number + old.number
                         : op == MPI_PROD ? in.number * old.number
                                          : in.number ^ old.number,
                         0};
    }
    const bool wins = in.number > old.number || (in.number == old.number && in.index < old.index);
    return op == MPI_REPLACE || (op != MPI_NO_OP && wins) ? in : old;
}

static MPI_Op draw_op(const element_t *element, bool commuting)
{
    const MPI_Op ops[] = {MPI_SUM, MPI_REPLACE, MPI_MAX, MPI_PROD, MPI_BXOR};
    const int last = element->index_offset != 0 ? 1 : element->is_double ? 2 : 4;
    const int choice = commuting ? 0 : check_random_between(0, last);
    return choice == 0 && element->index_offset != 0 ? MPI_MAXLOC : ops[choice];
}

/* Where the elements of a buffer lie: blocks `stride` apart, which a list takes in falling order. */
typedef struct {
    enum { DENSE, VECTOR, LIST } kind;
    int length;
    int block;
    int stride;
} shape_t;

static shape_t draw_shape(int length)
{
    shape_t shape = {check_random_between(0, 1) == 0 ? DENSE : check_random_between(VECTOR, LIST), length, length, 0};
    if (shape.kind != DENSE) {
        shape.block = check_random_between(1, LONGEST_BLOCK);
        while (length % shape.block != 0) {
            shape.block--;
        }
        shape.stride = shape.block + check_random_between(0, shape.block);
    }
    return shape;
}

static int position_in(shape_t shape, int i)
{
    const int block = i / shape.block;
    return (shape.kind == LIST ? shape.length / shape.block - 1 - block : block) * shape.stride + i % shape.block;
}

typedef struct {
    int count;
    MPI_Datatype type;
} typed_t;

static typed_t describe(shape_t shape, const element_t *element)
{
    typed_t typed = {shape.length, element->type};
    const int blocks = shape.length / shape.block;
    if (shape.kind == VECTOR) {
        MPI_Type_vector(blocks, shape.block, shape.stride, element->type, &typed.type);
    } else if (shape.kind == LIST) {
        int *starts = check_allocate((size_t)blocks * sizeof *starts);
        for (int block = 0; block < blocks; block++) {
            starts[block] = position_in(shape, block * shape.block);
        }
        MPI_Type_create_indexed_block(blocks, shape.block, starts, element->type, &typed.type);
        free(starts);
    }
    if (shape.kind != DENSE) {
        typed.count = 1;
        MPI_Type_commit(&typed.type);
    }
    return typed;
}

typedef enum { PUT, GET, ACCUMULATE, GET_ACCUMULATE, FETCH_AND_OP, COMPARE_AND_SWAP } call_t;

typedef struct {
    call_t call;
    MPI_Op op;
    const element_t *element;
    int target;
    MPI_Aint displacement;
    shape_t shapes[3]; /* of the origin, the target and the result */
    size_t size;       /* of each buffer */
    char *operand;
    char *result;
    char *expected;
    uint64_t compare;
    bool wants_request;
    MPI_Request request;
} access_t;

typedef struct {
    const window_t *window;
    size_t size; /* of one rank's memory */
    int targets;
    int distances[MOST_TARGETS];
    char *memory;                                              /* of all targets */
    const element_t *elements[MOST_TARGETS][MOST_TARGETS + 1]; /* by target and zone */
    access_t mine[MOST_ACCESSES];
    int count;
} model_t;

static void apply_to_model(access_t *access, char *memory, check_stream_t values)
{
    const element_t *element = access->element;
    for (int i = 0; i < access->shapes[0].length; i++) {
        char *cell = memory + (size_t)position_in(access->shapes[1], i) * element->extent;
        const uint64_t bits = check_stream_next(&values);
        const value_t in = {bits % 100, element->index_offset != 0 ? (int)(bits >> 60) : 0};
        const value_t old = load(element, cell);
        const bool matches = (bits >> 32) % 2 == 0;
        access->compare = matches ? old.number : old.number + 1;
        store(element, cell, access->call == COMPARE_AND_SWAP ? (matches ? in : old) : combine(access->op, in, old));
        if (access->operand != NULL) {
            store(element, access->operand + (size_t)position_in(access->shapes[0], i) * element->extent, in);
        }
        if (access->operand != NULL && access->call != PUT && access->call != ACCUMULATE) {
            store(element, access->expected + (size_t)position_in(access->shapes[2], i) * element->extent, old);
        }
    }
}

/* Zone number `slot` of this target is this rank's. */
static int target_in(const model_t *model, int slot)
{
    return (model->window->rank + model->distances[slot]) % model->window->size;
}

/* Makes the common stream that of one target, so that its origins all draw the same. */
static void draw_for_target(const model_t *model, int slot, uint64_t key)
{
    check_common_stream = check_stream((int64_t)(key ^ (uint64_t)target_in(model, slot)));
}

static void draw_access(model_t *model, bool is_mine, int slot, int zone, call_t call, bool only_single_elements)
{
    const int target = target_in(model, slot);
    const element_t *element = model->elements[slot][zone];
    if (call == COMPARE_AND_SWAP && (element->is_double || element->index_offset != 0)) {
        call = FETCH_AND_OP;
    }
    const int room = (int)(ZONE / element->extent);
    const int most = call >= FETCH_AND_OP || only_single_elements ? 1
                     : check_random_between(0, 11) == 0           ? room / 2
                                                                  : 40;
    const int length = check_random_between(1, most);
    /* Short accesses stay close together, so that they meet. */
    const size_t start =
        (size_t)zone * ZONE + (size_t)check_random_between(0, most > 40 ? room - 2 * length : 4) * element->extent;
    access_t access = {call,
                       draw_op(element, zone == model->targets),
                       element,
                       target,
                       .displacement = model->window->starts[target] + (MPI_Aint)start,
                       .size = 2 * (size_t)length * element->extent,
                       .request = MPI_REQUEST_NULL};
    if (call == PUT || call == GET || (call != ACCUMULATE && check_random_between(0, 4) == 0)) {
        access.op = call == PUT ? MPI_REPLACE : MPI_NO_OP;
    }
    for (int i = 0; i < 3; i++) {
        access.shapes[i] = most > 1 ? draw_shape(length) : (shape_t){DENSE, 1, 1, 0};
    }
    access.wants_request = check_random_between(0, 2) == 0;
    if (is_mine) {
        access.operand = check_allocate(access.size);
        access.result = check_allocate(access.size);
        access.expected = check_allocate(access.size);
    }
    apply_to_model(&access, model->memory + (size_t)slot * model->size + start, (check_stream_t){check_random()});
    if (is_mine) {
        model->mine[model->count++] = access;
    }
}

/* Early epochs update single elements only, for a window changes its ways at the first longer update. */
static void draw_epoch(model_t *model, bool is_early)
{
    const uint64_t key = check_random();
    model->count = 0;
    for (int slot = 0; slot < model->targets; slot++) {
        draw_for_target(model, slot, key);
        for (int zone = 0; zone < model->targets; zone++) {
            const bool is_mine = zone == slot;
            const int kind = check_random_between(0, 4);
            if (kind <= GET) {
                draw_access(model, is_mine, slot, zone, kind, false);
            }
            for (int i = kind > ACCUMULATE ? check_random_between(1, MOST_UPDATES) : 0; i > 0; i--) {
                draw_access(model, is_mine, slot, zone, check_random_between(ACCUMULATE, COMPARE_AND_SWAP), is_early);
            }
            if (check_random_between(0, 1) == 0) {
                draw_access(model, is_mine, slot, model->targets, ACCUMULATE, is_early);
            }
        }
    }
    check_common_stream = (check_stream_t){key};
}

static void issue(access_t *a, MPI_Win win, bool is_passive)
{
    typed_t typed[3];
    for (int i = 0; i < 3; i++) {
        typed[i] = describe(a->shapes[i], a->element);
    }
#define ORIGIN a->operand, typed[0].count, typed[0].type
#define TARGET a->target, a->displacement, typed[1].count, typed[1].type
#define RESULT a->result, typed[2].count, typed[2].type
#define CALL(blocking, with_request, ...) \
    (is_passive && a->wants_request ? with_request(__VA_ARGS__, win, &a->request) : blocking(__VA_ARGS__, win))
    switch (a->call) {
    case PUT:
        CALL(MPI_Put, MPI_Rput, ORIGIN, TARGET);
        break;
    case GET:
        CALL(MPI_Get, MPI_Rget, RESULT, TARGET);
        break;
    case ACCUMULATE:
        CALL(MPI_Accumulate, MPI_Raccumulate, ORIGIN, TARGET, a->op);
        break;
    case GET_ACCUMULATE:
        CALL(MPI_Get_accumulate, MPI_Rget_accumulate, ORIGIN, RESULT, TARGET, a->op);
        break;
    case FETCH_AND_OP:
        MPI_Fetch_and_op(a->operand, a->result, a->element->type, a->target, a->displacement, a->op, win);
        break;
    case COMPARE_AND_SWAP:
        MPI_Compare_and_swap(a->operand, &a->compare, a->result, a->element->type, a->target, a->displacement, win);
        break;
    }
    for (int i = 0; i < 3; i++) {
        if (a->shapes[i].kind != DENSE) {
            MPI_Type_free(&typed[i].type);
        }
    }
}

/* Issues this rank's accesses to one target, or to all for MPI_ANY_SOURCE. */
static void issue_to(model_t *model, int target, bool is_passive)
{
    for (int i = 0; i < model->count; i++) {
        if (target == MPI_ANY_SOURCE || model->mine[i].target == target) {
            issue(&model->mine[i], model->window->win, is_passive);
        }
    }
    for (access_t *access = model->mine; access < model->mine + model->count; access++) {
        if (access->request != MPI_REQUEST_NULL) {
            MPI_Wait(&access->request, MPI_STATUS_IGNORE);
            CHECK_BYTES(access->result, access->expected, access->size);
        }
    }
}

static void check_results(const model_t *model)
{
    for (const access_t *access = model->mine; access < model->mine + model->count; access++) {
        CHECK_BYTES(access->result, access->expected, access->size);
    }
}

/* A rank that is outside MPI makes its origins do without it. */
static void sometimes_leave_mpi(const window_t *window)
{
    if (check_random_between(0, 2 * window->size) == window->rank) {
        usleep(500);
    }
}

static void run_with_fences(model_t *model)
{
    MPI_Win_fence(check_random_between(0, 1) * MPI_MODE_NOPRECEDE, model->window->win);
    sometimes_leave_mpi(model->window);
    issue_to(model, MPI_ANY_SOURCE, false);
    MPI_Win_fence(check_random_between(0, 1) * MPI_MODE_NOSUCCEED, model->window->win);
}

static void run_with_groups(model_t *model)
{
    MPI_Win win = model->window->win;
    MPI_Group all = MPI_GROUP_NULL;
    MPI_Win_get_group(win, &all);
    MPI_Win_post(all, 0, win);
    MPI_Win_start(all, 0, win);
    MPI_Group_free(&all);
    sometimes_leave_mpi(model->window);
    issue_to(model, MPI_ANY_SOURCE, false);
    MPI_Win_complete(win);
    check_results(model);
    MPI_Win_wait(win);
}

static void run_with_locks(model_t *model)
{
    const window_t *window = model->window;
    MPI_Barrier(window->comm);
    sometimes_leave_mpi(window);
    for (int slot = 0; slot < model->targets; slot++) {
        const int target = target_in(model, slot);
        const bool exclusive = (check_random() >> window->rank % 64) % 2 == 0;
        MPI_Win_lock(exclusive ? MPI_LOCK_EXCLUSIVE : MPI_LOCK_SHARED, target, 0, window->win);
        issue_to(model, target, true);
        MPI_Win_unlock(target, window->win);
    }
    check_results(model);
    MPI_Barrier(window->comm);
}

static void run_with_lock_all(model_t *model)
{
    const window_t *window = model->window;
    MPI_Barrier(window->comm);
    sometimes_leave_mpi(window);
    MPI_Win_lock_all(check_random_between(0, 1) * MPI_MODE_NOCHECK, window->win);
    issue_to(model, MPI_ANY_SOURCE, true);
    const int flush = check_random_between(0, 3);
    if (flush < 2) {
        (flush == 0 ? MPI_Win_flush_all : MPI_Win_flush_local_all)(window->win);
    }
    for (int slot = 0; slot < model->targets && flush >= 2; slot++) {
        (flush == 2 ? MPI_Win_flush : MPI_Win_flush_local)(target_in(model, slot), window->win);
    }
    check_results(model);
    if (flush % 2 == 0) {
        MPI_Barrier(window->comm);
        MPI_Win_sync(window->win);
        CHECK_BYTES(window->memory, model->memory, model->size);
    }
    MPI_Win_unlock_all(window->win);
    MPI_Barrier(window->comm);
}

static void draw_targets(model_t *model)
{
    const int size = model->window->size;
    model->targets = size < MOST_TARGETS ? size : MOST_TARGETS;
    for (int slot = 1; slot < model->targets; slot++) {
        model->distances[slot] = check_random_between(model->distances[slot - 1] + 1, size - model->targets + slot);
    }
    model->memory = check_allocate((size_t)model->targets * model->size);
    const uint64_t key = check_random();
    for (int slot = 0; slot < model->targets; slot++) {
        draw_for_target(model, slot, key);
        for (int zone = 0; zone <= model->targets; zone++) {
            model->elements[slot][zone] = &elements[check_random() % CHECK_COUNT_OF(elements)];
        }
    }
    check_common_stream = (check_stream_t){key};
}

static void compare_with_model(flavour_t flavour)
{
    static void (*const runs[])(model_t *) = {run_with_fences, run_with_groups, run_with_locks, run_with_lock_all};
    model_t *model = check_allocate(sizeof *model);
    model->size = (size_t)((check_size < MOST_TARGETS ? check_size : MOST_TARGETS) + 1) * ZONE;
    window_t window = window_open(flavour, (MPI_Aint)model->size);
    model->window = &window;
    draw_targets(model);
    for (int epoch = 0; epoch < EPOCHS; epoch++) {
        draw_epoch(model, epoch < EPOCHS / 4);
        runs[check_random() % CHECK_COUNT_OF(runs)](model);
        check_results(model);
        CHECK_BYTES(window.memory, model->memory, model->size);
        for (int i = 0; i < model->count; i++) {
            free(model->mine[i].operand);
            free(model->mine[i].result);
            free(model->mine[i].expected);
        }
    }
    window_close(&window);
    free(model->memory);
    free(model);
}

static void compare_several(flavour_t flavour)
{
    for (int i = 0; i < check_scaled(3, MOST_TARGETS); i++) {
        compare_with_model(flavour);
    }
}

TEST(allocated_windows_agree)
{
    compare_several(ALLOCATED);
}

TEST(shared_windows_agree)
{
    compare_several(SHARED);
}

TEST(windows_on_malloc_agree)
{
    compare_several(ON_MALLOC);
}

TEST(windows_on_alloc_mem_agree)
{
    compare_several(ON_ALLOC_MEM);
}

TEST(windows_on_both_kinds_of_memory_agree)
{
    compare_several(ON_BOTH);
}

TEST(dynamic_windows_on_malloc_agree)
{
    compare_several(DYNAMIC_ON_MALLOC);
}

TEST(dynamic_windows_on_alloc_mem_agree)
{
    compare_several(DYNAMIC_ON_ALLOC_MEM);
}

int main(void)
{
    return check_main();
}

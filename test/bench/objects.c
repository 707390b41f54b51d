/* Making, asking and freeing objects.
 * floor: yes
 */
#include <stdio.h>

#include "test/bench/bench.h"

enum {
    KEYS = 24,
    KEY_SIZE = 32,
    ATTRIBUTES = 8,
    BLOCKS = 1000,
    MANY = 10000,
    SUBARRAY_PLANE = 32 * 16 * sizeof(double)
};

static MPI_Datatype make_subarray(int side)
{
    const int sizes[] = {64, 64, 64};
    const int subsizes[] = {side, 32, 16};
    const int starts[] = {1, 2, 3};
    MPI_Datatype type;
    MPI_Type_create_subarray(3, sizes, subsizes, starts, MPI_ORDER_C, MPI_DOUBLE, &type);
    MPI_Type_commit(&type);
    return type;
}

static void check_and_free_type(const bench_t *bench, MPI_Datatype type, int expected_size)
{
    if (bench->verifying) {
        int size = 0;
        MPI_Type_size(type, &size);
        BENCH_REQUIRE(size == expected_size);
    }
    MPI_Type_free(&type);
}

static void types(void)
{
    MPI_Datatype original = make_subarray(2);
    for (bench_t bench = bench_start(1, "Type_dup, free"); bench_next(&bench);) {
        MPI_Datatype copy;
        MPI_Type_dup(original, &copy);
        check_and_free_type(&bench, copy, 2 * SUBARRAY_PLANE);
    }
    MPI_Type_free(&original);
    for (bench_t bench = bench_start(1, "subarray create, commit, free"); bench_next(&bench);) {
        const int side = 2 + (int)(bench.round % 32);
        check_and_free_type(&bench, make_subarray(side), side * SUBARRAY_PLANE);
    }
    MPI_Datatype type;
    for (bench_t bench = bench_start(1, "vector create, commit, free"); bench_next(&bench);) {
        const int count = 2 + (int)(bench.round % 32);
        MPI_Type_vector(count, 3, 100, MPI_DOUBLE, &type);
        MPI_Type_commit(&type);
        check_and_free_type(&bench, type, count * 3 * (int)sizeof(double));
    }
    for (bench_t bench = bench_start(1, "struct create, commit, free"); bench_next(&bench);) {
        const int letters = 1 + (int)(bench.round % 7);
        MPI_Type_create_struct(4, (int[]){1, 3, letters, 1}, (MPI_Aint[]){0, 8, 32, 40},
                               (MPI_Datatype[]){MPI_INT, MPI_DOUBLE, MPI_CHAR, MPI_DOUBLE}, &type);
        MPI_Type_commit(&type);
        check_and_free_type(&bench, type, (int)(sizeof(int) + 4 * sizeof(double)) + letters);
    }
    int lengths[BLOCKS];
    int starts[BLOCKS];
    int total = 0;
    unsigned seed = 1;
    for (int i = 0; i < BLOCKS; i++) {
        lengths[i] = 1 + rand_r(&seed) % 4;
        starts[i] = 8 * i + rand_r(&seed) % 4;
        total += lengths[i];
    }
    for (bench_t bench = bench_start(1, "indexed create, commit, free, 1000 blocks"); bench_next(&bench);) {
        starts[0] = (int)(bench.round % 4);
        MPI_Type_indexed(BLOCKS, lengths, starts, MPI_DOUBLE, &type);
        MPI_Type_commit(&type);
        check_and_free_type(&bench, type, total * (int)sizeof(double));
    }
}

static void check_and_free_comm(const bench_t *bench, MPI_Comm comm)
{
    if (bench->verifying) {
        int members = 1;
        MPI_Allreduce(MPI_IN_PLACE, &members, 1, MPI_INT, MPI_SUM, comm);
        BENCH_REQUIRE(members == bench_size);
    }
    MPI_Comm_free(&comm);
}

static void communicators(void)
{
    MPI_Comm comm;
    for (bench_t bench = bench_start(1, "Comm_dup, free"); bench_next(&bench);) {
        MPI_Comm_dup(MPI_COMM_WORLD, &comm);
        check_and_free_comm(&bench, comm);
    }
    for (bench_t bench = bench_start(1, "Comm_split, free"); bench_next(&bench);) {
        MPI_Comm_split(MPI_COMM_WORLD, 0, (int)((bench.round + (uint64_t)bench_rank) % 2), &comm);
        check_and_free_comm(&bench, comm);
    }
    for (bench_t bench = bench_start(1, "Comm_split_type, free"); bench_next(&bench);) {
        MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &comm);
        check_and_free_comm(&bench, comm);
    }
    const int other = 1 - bench_rank;
    for (bench_t bench = bench_start(1, "Cart_create, shift, free"); bench_next(&bench);) {
        int source = 0;
        int destination = 0;
        MPI_Cart_create(MPI_COMM_WORLD, 3, (int[]){bench_size, 1, 1}, (int[]){1, 1, 0}, 0, &comm);
        MPI_Cart_shift(comm, 0, 1, &source, &destination);
        BENCH_REQUIRE(source == other && destination == other);
        check_and_free_comm(&bench, comm);
    }
    for (bench_t bench = bench_start(1, "Dist_graph_create_adjacent, free"); bench_next(&bench);) {
        const int weight = 1;
        MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, 1, &other, &weight, 1, &other, &weight, MPI_INFO_NULL, 0, &comm);
        check_and_free_comm(&bench, comm);
    }
}

static void groups(void)
{
    MPI_Group world;
    MPI_Comm_group(MPI_COMM_WORLD, &world);
    for (bench_t bench = bench_start(1, "Group_incl, union, translate, free"); bench_next(&bench);) {
        const int chosen = (int)(bench.round % 2);
        int translated = -1;
        MPI_Group one;
        MPI_Group both;
        MPI_Group_incl(world, 1, &chosen, &one);
        MPI_Group_union(one, world, &both);
        MPI_Group_translate_ranks(both, 1, (int[]){0}, world, &translated);
        BENCH_REQUIRE(translated == chosen);
        MPI_Group_free(&both);
        MPI_Group_free(&one);
    }
    for (bench_t bench = bench_start(1, "Comm_create, free"); bench_next(&bench);) {
        MPI_Comm comm;
        MPI_Comm_create(MPI_COMM_WORLD, world, &comm);
        check_and_free_comm(&bench, comm);
    }
    MPI_Group_free(&world);
}

static void add(void *in, void *in_out, int *count, MPI_Datatype *type)
{
    (void)type;
    for (int i = 0; i < *count; i++) {
        ((uint64_t *)in_out)[i] += ((const uint64_t *)in)[i];
    }
}

static void operators(void)
{
    for (bench_t bench = bench_start(1, "Op_create, Reduce_local, free"); bench_next(&bench);) {
        uint64_t values[] = {bench.round, 1};
        MPI_Op op;
        MPI_Op_create(add, 1, &op);
        MPI_Reduce_local(&values[0], &values[1], 1, MPI_UINT64_T, op);
        BENCH_REQUIRE(values[1] == bench.round + 1);
        MPI_Op_free(&op);
    }
}

static char keys[KEYS][KEY_SIZE];

static MPI_Info make_info(int count)
{
    MPI_Info info;
    MPI_Info_create(&info);
    for (int i = 0; i < count; i++) {
        MPI_Info_set(info, keys[i], "value");
    }
    return info;
}

static void look_up(MPI_Info info, int count)
{
    for (int i = 0; i < count; i++) {
        int length = 0;
        int found = 0;
        MPI_Info_get_valuelen(info, keys[i], &length, &found);
        BENCH_REQUIRE(found && length == sizeof "value" - 1);
    }
}

static void infos(void)
{
    for (int i = 0; i < KEYS; i++) {
        (void)snprintf(keys[i], KEY_SIZE, "example_hint_%02d", i);
    }
    MPI_Info info = make_info(KEYS);
    for (bench_t bench = bench_start(KEYS, "Info_get_valuelen, 24 keys"); bench_next(&bench);) {
        look_up(info, KEYS);
    }
    MPI_Info_free(&info);
    for (bench_t bench = bench_start(1, "Info_create, 4 sets, dup, free"); bench_next(&bench);) {
        MPI_Info copy;
        info = make_info(4);
        MPI_Info_dup(info, &copy);
        look_up(copy, bench.verifying ? 4 : 0);
        MPI_Info_free(&copy);
        MPI_Info_free(&info);
    }
}

static void get_attributes(MPI_Comm comm, const int *keyvals, int count)
{
    for (int i = 0; i < count; i++) {
        void *value = NULL;
        int found = 0;
        MPI_Comm_get_attr(comm, keyvals[i], &value, &found);
        BENCH_REQUIRE(found && value == &keyvals[i]);
    }
}

static void set_attributes(MPI_Comm comm, int *keyvals, int count)
{
    for (int i = 0; i < count; i++) {
        MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, MPI_COMM_NULL_DELETE_FN, &keyvals[i], NULL);
        MPI_Comm_set_attr(comm, keyvals[i], &keyvals[i]);
    }
}

static void delete_attributes(MPI_Comm comm, int *keyvals, int count)
{
    for (int i = 0; i < count; i++) {
        MPI_Comm_delete_attr(comm, keyvals[i]);
        MPI_Comm_free_keyval(&keyvals[i]);
    }
}

static void attributes(void)
{
    static int keyvals[MANY];
    MPI_Comm comm;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    set_attributes(comm, keyvals, ATTRIBUTES);
    for (bench_t bench = bench_start(ATTRIBUTES, "Comm_get_attr"); bench_next(&bench);) {
        get_attributes(comm, keyvals, ATTRIBUTES);
    }
    delete_attributes(comm, keyvals, ATTRIBUTES);
    for (int count = 1; count <= MANY; count *= MANY) {
        for (bench_t bench = bench_start(count, "keyval and attribute's life, %d live", count); bench_next(&bench);) {
            set_attributes(comm, keyvals, count);
            get_attributes(comm, keyvals, count);
            delete_attributes(comm, keyvals, count);
        }
    }
    MPI_Comm_free(&comm);
}

/* The least that making objects takes: memory for each, with a copy of its arguments. */
static void time_floors(void)
{
    static const struct {
        const char *name;
        int objects;
        size_t bytes;
    } floors[] = {
        {"Type_dup, free", 1, sizeof(MPI_Datatype)},
        {"subarray create, commit, free", 1, 11 * sizeof(int)},
        {"vector create, commit, free", 1, 3 * sizeof(int)},
        {"struct create, commit, free", 1, 4 * (sizeof(int) + sizeof(MPI_Aint) + sizeof(MPI_Datatype))},
        {"indexed create, commit, free, 1000 blocks", 1, 2 * sizeof(int) * BLOCKS},
        {"Group_incl, union, translate, free", 2, 2 * sizeof(int)},
        {"Op_create, Reduce_local, free", 1, sizeof(MPI_User_function *)},
        {"Info_create, 4 sets, dup, free", 2, 4 * sizeof "example_hint_00 value"},
        {"keyval and attribute's life, 1 live", 2, 3 * sizeof(void *)},
    };
    static char arguments[2 * sizeof(int) * BLOCKS];
    for (size_t i = 0; i < sizeof floors / sizeof floors[0]; i++) {
        for (bench_t bench = bench_start_floor(1, "%s", floors[i].name); bench_next(&bench);) {
            for (int made = 0; made < floors[i].objects; made++) {
                void *volatile object = malloc(floors[i].bytes);
                BENCH_REQUIRE(object != NULL);
                memcpy(object, arguments, floors[i].bytes);
                free(object);
            }
        }
    }
}

void bench_group(void)
{
    types();
    communicators();
    groups();
    operators();
    infos();
    attributes();
    time_floors();
}

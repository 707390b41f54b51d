/* Datatypes at their edges: predefined types, duplicates, bounds, huge and deep types, and bad arguments.
 * ranks: 2
 * transports: shm
 */
#include <wchar.h>

#include "test/check.h"

static void check_extents(MPI_Datatype type, MPI_Aint lb, MPI_Aint extent, MPI_Aint true_lb, MPI_Aint true_extent)
{
    MPI_Aint found[4];
    MPI_Type_get_extent(type, &found[0], &found[1]);
    MPI_Type_get_true_extent(type, &found[2], &found[3]);
    CHECK_THAT(found[0] == lb && found[1] == extent && found[2] == true_lb && found[3] == true_extent,
               "bounds are %td %td %td %td, expected %td %td %td %td", found[0], found[1], found[2], found[3], lb,
               extent, true_lb, true_extent);
}

static MPI_Count size_of(MPI_Datatype type)
{
    MPI_Count size;
    MPI_Type_size_c(type, &size);
    return size;
}

static int combiner_of(MPI_Datatype type)
{
    MPI_Count ignored;
    int combiner;
    MPI_Type_get_envelope_c(type, &ignored, &ignored, &ignored, &ignored, &combiner);
    return combiner;
}

static void exchange(const void *from, int from_count, MPI_Datatype from_type, void *to, int to_count,
                     MPI_Datatype to_type)
{
    const int peer = check_size - 1 - check_rank;
    MPI_Sendrecv(from, from_count, from_type, peer, 0, to, to_count, to_type, peer, 0, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
}

TEST(named_types_have_their_names_and_sizes)
{
#define NAMED(handle, size, external_size)   \
    {                                        \
        handle, #handle, size, external_size \
    }
    static const struct {
        MPI_Datatype handle;
        const char *name;
        MPI_Aint size;
        MPI_Aint external_size;
    } named[] = {
        NAMED(MPI_AINT, sizeof(MPI_Aint), 8),
        NAMED(MPI_COUNT, 8, 8),
        NAMED(MPI_OFFSET, 8, 8),
        NAMED(MPI_PACKED, 1, 1),
        NAMED(MPI_SHORT, 2, 2),
        NAMED(MPI_INT, 4, 4),
        NAMED(MPI_LONG, sizeof(long), 4),
        NAMED(MPI_LONG_LONG_INT, 8, 8),
        NAMED(MPI_UNSIGNED_SHORT, 2, 2),
        NAMED(MPI_UNSIGNED, 4, 4),
        NAMED(MPI_UNSIGNED_LONG, sizeof(long), 4),
        NAMED(MPI_UNSIGNED_LONG_LONG, 8, 8),
        NAMED(MPI_FLOAT, 4, 4),
        NAMED(MPI_C_COMPLEX, 8, 8),
        NAMED(MPI_CXX_FLOAT_COMPLEX, 8, 8),
        NAMED(MPI_DOUBLE, 8, 8),
        NAMED(MPI_C_DOUBLE_COMPLEX, 16, 16),
        NAMED(MPI_CXX_DOUBLE_COMPLEX, 16, 16),
        NAMED(MPI_LOGICAL, 4, 4),
        NAMED(MPI_INTEGER, 4, 4),
        NAMED(MPI_REAL, 4, 4),
        NAMED(MPI_COMPLEX, 8, 8),
        NAMED(MPI_DOUBLE_PRECISION, 8, 8),
        NAMED(MPI_DOUBLE_COMPLEX, 16, 16),
        NAMED(MPI_CHARACTER, 1, 1),
        NAMED(MPI_LONG_DOUBLE, sizeof(long double), 16),
        NAMED(MPI_C_LONG_DOUBLE_COMPLEX, 2 * sizeof(long double), 32),
        NAMED(MPI_CXX_LONG_DOUBLE_COMPLEX, 2 * sizeof(long double), 32),
        NAMED(MPI_FLOAT_INT, 8, 8),
        NAMED(MPI_DOUBLE_INT, 12, 12),
        NAMED(MPI_LONG_INT, sizeof(long) + 4, 8),
        NAMED(MPI_2INT, 8, 8),
        NAMED(MPI_SHORT_INT, 6, 6),
        NAMED(MPI_LONG_DOUBLE_INT, sizeof(long double) + 4, 20),
        NAMED(MPI_2REAL, 8, 8),
        NAMED(MPI_2DOUBLE_PRECISION, 16, 16),
        NAMED(MPI_2INTEGER, 8, 8),
        NAMED(MPI_C_BOOL, 1, 1),
        NAMED(MPI_CXX_BOOL, 1, 1),
        NAMED(MPI_WCHAR, sizeof(wchar_t), 2),
        NAMED(MPI_INT8_T, 1, 1),
        NAMED(MPI_UINT8_T, 1, 1),
        NAMED(MPI_CHAR, 1, 1),
        NAMED(MPI_SIGNED_CHAR, 1, 1),
        NAMED(MPI_UNSIGNED_CHAR, 1, 1),
        NAMED(MPI_BYTE, 1, 1),
        NAMED(MPI_INT16_T, 2, 2),
        NAMED(MPI_UINT16_T, 2, 2),
        NAMED(MPI_INT32_T, 4, 4),
        NAMED(MPI_UINT32_T, 4, 4),
        NAMED(MPI_INT64_T, 8, 8),
        NAMED(MPI_UINT64_T, 8, 8),
        NAMED(MPI_LOGICAL1, 1, 1),
        NAMED(MPI_INTEGER1, 1, 1),
        NAMED(MPI_LOGICAL2, 2, 2),
        NAMED(MPI_INTEGER2, 2, 2),
        NAMED(MPI_REAL2, 2, 2),
        NAMED(MPI_LOGICAL4, 4, 4),
        NAMED(MPI_INTEGER4, 4, 4),
        NAMED(MPI_REAL4, 4, 4),
        NAMED(MPI_COMPLEX4, 4, 4),
        NAMED(MPI_LOGICAL8, 8, 8),
        NAMED(MPI_INTEGER8, 8, 8),
        NAMED(MPI_REAL8, 8, 8),
        NAMED(MPI_COMPLEX8, 8, 8),
#ifdef MPI_LOGICAL16 /* Open MPI's ABI has none */
        NAMED(MPI_LOGICAL16, 16, 16),
#endif
        NAMED(MPI_INTEGER16, 16, 16),
        NAMED(MPI_REAL16, 16, 16),
        NAMED(MPI_COMPLEX16, 16, 16),
        NAMED(MPI_COMPLEX32, 32, 32),
#ifdef OSPREY_MPI
        NAMED(MPIX_C_FLOAT16, 2, 2),
        NAMED(MPIX_BFLOAT16, 2, 2),
#endif
    };
    for (size_t i = 0; i < CHECK_COUNT_OF(named); i++) {
        char name[MPI_MAX_OBJECT_NAME];
        int length;
        MPI_Aint external_size;
        MPI_Type_get_name(named[i].handle, name, &length);
        MPI_Pack_external_size("external32", 1, named[i].handle, &external_size);
        CHECK_STRING(name, named[i].name);
        CHECK_THAT(size_of(named[i].handle) == named[i].size && external_size == named[i].external_size,
                   "%s has the wrong size", name);
        CHECK_EQUAL(combiner_of(named[i].handle), MPI_COMBINER_NAMED);
    }
}

TEST(pair_types_lie_like_c_structs)
{
    struct {
        short value;
        int index;
    } from[2] = {{1, 2}, {3, 4}}, to[2];
    check_extents(MPI_SHORT_INT, 0, sizeof from[0], 0, sizeof from[0]);
    check_extents(MPI_DOUBLE_INT, 0, 16, 0, 12);
    check_extents(MPI_LONG_DOUBLE_INT, 0, 32, 0, 20);
    MPI_Status status;
    int elements;
    MPI_Sendrecv(from, 2, MPI_SHORT_INT, 0, 0, to, 2, MPI_SHORT_INT, 0, 0, MPI_COMM_SELF, &status);
    MPI_Get_elements(&status, MPI_SHORT_INT, &elements);
    CHECK(to[1].value == 3 && to[1].index == 4 && elements == 4);

    MPI_Datatype pair;
    MPI_Type_get_value_index(MPI_DOUBLE, MPI_INT, &pair);
    CHECK_EQUAL(pair, MPI_DOUBLE_INT);
    MPI_Type_get_value_index(MPI_INTEGER, MPI_INTEGER, &pair);
    CHECK_EQUAL(pair, MPI_2INTEGER);
    MPI_Type_get_value_index(MPI_C_DOUBLE_COMPLEX, MPI_INT, &pair);
    CHECK_EQUAL(pair, MPI_DATATYPE_NULL);
}

TEST(fortran_kinds_are_predefined_and_decode)
{
    MPI_Datatype type;
    MPI_Datatype again;
    int arguments[2];
    MPI_Type_create_f90_real(7, MPI_UNDEFINED, &type);
    MPI_Type_create_f90_real(7, MPI_UNDEFINED, &again);
    CHECK_EQUAL(type, again);
    CHECK_EQUAL(size_of(type), 8);
    CHECK_EQUAL(combiner_of(type), MPI_COMBINER_F90_REAL);
    MPI_Type_get_contents(type, 2, 0, 0, arguments, NULL, NULL);
    CHECK(arguments[0] == 7 && arguments[1] == MPI_UNDEFINED);
    CHECK_ERROR(MPI_Type_free(&type), MPI_ERR_TYPE);
    double sum = 2;
    MPI_Reduce_local(&(double){0.5}, &sum, 1, type, MPI_SUM);
    CHECK_NEAR(sum, 2.5, 0);

    MPI_Type_create_f90_complex(6, 37, &type);
    CHECK(size_of(type) == 8 && combiner_of(type) == MPI_COMBINER_F90_COMPLEX);
    MPI_Type_create_f90_complex(33, 38, &type);
    CHECK_EQUAL(size_of(type), 32);
    MPI_Type_create_f90_integer(10, &type);
    CHECK(size_of(type) == 8 && combiner_of(type) == MPI_COMBINER_F90_INTEGER);
    CHECK_ERROR(MPI_Type_create_f90_integer(39, &type), MPI_ERR_ARG);
    CHECK_ERROR(MPI_Type_create_f90_real(34, 1, &type), MPI_ERR_ARG);
    CHECK_ERROR(MPI_Type_create_f90_real(MPI_UNDEFINED, MPI_UNDEFINED, &type), MPI_ERR_ARG);

    MPI_Type_match_size(MPI_TYPECLASS_COMPLEX, 16, &type);
    CHECK_EQUAL(type, MPI_COMPLEX16);
    CHECK_ERROR(MPI_Type_match_size(MPI_TYPECLASS_INTEGER, 3, &type), MPI_ERR_ARG);
    CHECK_ERROR(MPI_Type_match_size(0, 4, &type), MPI_ERR_ARG);
}

TEST(external32_holds_long_doubles_as_binary128)
{
    const long double values[] = {-1.5L, 1.0L / 3};
    const wchar_t letter = 0x20ac;
    const unsigned long high = 0x80000001;
    unsigned char packed[38];
    MPI_Aint position = 0;
    MPI_Pack_external("external32", values, 2, MPI_LONG_DOUBLE, packed, sizeof packed, &position);
    MPI_Pack_external("external32", &letter, 1, MPI_WCHAR, packed, sizeof packed, &position);
    MPI_Pack_external("external32", &high, 1, MPI_UNSIGNED_LONG, packed, sizeof packed, &position);
    CHECK_BYTES(packed, ((unsigned char[16]){0xbf, 0xff, 0x80}), 16);
    CHECK_BYTES(packed + 32, "\x20\xac\x80\0\0\1", 6);
    long double back[2];
    wchar_t letter_back;
    unsigned long high_back;
    position = 0;
    MPI_Unpack_external("external32", packed, sizeof packed, &position, back, 2, MPI_LONG_DOUBLE);
    MPI_Unpack_external("external32", packed, sizeof packed, &position, &letter_back, 1, MPI_WCHAR);
    MPI_Unpack_external("external32", packed, sizeof packed, &position, &high_back, 1, MPI_UNSIGNED_LONG);
    CHECK(back[0] == values[0] && (double)back[1] == 1.0 / 3 && letter_back == letter && high_back == high);
}

static int attributes_alive;

static int copy_or_fail(MPI_Datatype type, int keyval, void *failure, void *value, void *copy, int *keep)
{
    (void)type;
    (void)keyval;
    if (failure != NULL) {
        return *(int *)failure;
    }
    *(void **)copy = (char *)value + 1;
    *keep = 1;
    attributes_alive++;
    return MPI_SUCCESS;
}

static int count_deletion(MPI_Datatype type, int keyval, void *value, void *state)
{
    (void)keyval;
    (void)value;
    (void)state;
    CHECK(size_of(type) > 0);
    attributes_alive--;
    return MPI_SUCCESS;
}

static int attach(MPI_Datatype type, int *failure, char *value)
{
    int keyval;
    MPI_Type_create_keyval(copy_or_fail, count_deletion, &keyval, failure);
    MPI_Type_set_attr(type, keyval, value);
    attributes_alive++;
    return keyval;
}

TEST(only_a_duplicate_inherits_attributes_and_the_committed_state)
{
    char text[] = "ab";
    MPI_Datatype original;
    MPI_Datatype early;
    MPI_Datatype late;
    MPI_Datatype derived;
    MPI_Type_vector(2, 1, 2, MPI_INT, &original);
    MPI_Type_set_name(original, "columns  ");
    int keyval = attach(original, NULL, text);
    MPI_Type_dup(original, &early);
    MPI_Type_commit(&original);
    MPI_Type_dup(original, &late);
    MPI_Type_contiguous(1, original, &derived);

    char *value;
    int found;
    char name[MPI_MAX_OBJECT_NAME];
    MPI_Type_get_attr(late, keyval, &value, &found);
    CHECK(found && value == text + 1);
    MPI_Type_get_attr(derived, keyval, &value, &found);
    CHECK(!found);
    MPI_Type_get_name(original, name, &found);
    CHECK_STRING(name, "columns");
    MPI_Type_get_name(late, name, &found);
    CHECK_EQUAL(found, 0);
    MPI_Type_free_keyval(&keyval);
    MPI_Type_free(&original);
    CHECK_EQUAL(attributes_alive, 2);

    int received[2];
    exchange((int[]){1, 2, 3}, 1, late, received, 2, MPI_INT);
    CHECK_EQUAL(received[1], 3);
    CHECK_ERROR(MPI_Send(received, 0, early, 0, 0, MPI_COMM_SELF), MPI_ERR_TYPE);
    MPI_Type_free(&early);
    MPI_Type_free(&late);
    MPI_Type_free(&derived);
    CHECK_EQUAL(attributes_alive, 0);
}

TEST(committing_a_duplicate_leaves_the_original_uncommitted)
{
    MPI_Datatype original;
    MPI_Datatype copy;
    MPI_Type_contiguous(2, MPI_INT, &original);
    MPI_Type_dup(original, &copy);
    MPI_Type_commit(&copy);
    CHECK_ERROR(MPI_Send(NULL, 0, original, 0, 0, MPI_COMM_SELF), MPI_ERR_TYPE);
    MPI_Type_free(&original);
    MPI_Type_free(&copy);
}

TEST(a_failing_copy_callback_fails_the_duplicate_and_leaks_nothing)
{
    char text[] = "ab";
    int failure = MPI_ERR_OTHER;
    MPI_Datatype original;
    MPI_Datatype copy = MPI_DATATYPE_NULL;
    MPI_Type_dup(MPI_INT, &original);
    int keyvals[] = {attach(original, NULL, text), attach(original, &failure, text), attach(original, NULL, text)};
    CHECK_ERROR(MPI_Type_dup(original, &copy), MPI_ERR_OTHER);
    CHECK_EQUAL(copy, MPI_DATATYPE_NULL);
    CHECK_EQUAL(attributes_alive, 3);
    MPI_Type_free(&original);
    CHECK_EQUAL(attributes_alive, 0);
    for (size_t i = 0; i < CHECK_COUNT_OF(keyvals); i++) {
        MPI_Type_free_keyval(&keyvals[i]);
    }
}

TEST(freeing_a_decoded_part_leaves_the_users_own_handle_whole)
{
    char text[] = "ab";
    MPI_Datatype part;
    MPI_Datatype whole;
    MPI_Datatype decoded;
    MPI_Type_contiguous(2, MPI_INT, &part);
    int keyval = attach(part, NULL, text);
    MPI_Type_contiguous(2, part, &whole);
    MPI_Type_get_contents(whole, 1, 0, 1, (int[1]){0}, NULL, &decoded);
    MPI_Type_free(&decoded);
    CHECK(attributes_alive == 1 && size_of(part) == 8);
    MPI_Type_free(&part);
    CHECK_EQUAL(attributes_alive, 0);
    MPI_Type_free(&whole);
    MPI_Type_free_keyval(&keyval);
}

TEST(a_resized_column_transposes_a_matrix)
{
    enum { SIDE = 70 };
    static int matrix[SIDE][SIDE];
    static int transposed[SIDE][SIDE];
    MPI_Datatype types[3];
    MPI_Type_vector(SIDE, 1, SIDE, MPI_INT, &types[0]);
    MPI_Type_create_resized(types[0], -8, 400, &types[1]);
    MPI_Type_create_resized(types[1], 0, sizeof(int), &types[2]);
    MPI_Type_free(&types[0]);
    MPI_Type_free(&types[1]);
    MPI_Type_commit(&types[2]);
    check_extents(types[2], 0, sizeof(int), 0, sizeof matrix - sizeof matrix[0] + sizeof(int));
    check_fill(matrix, sizeof matrix, 1);
    exchange(matrix, SIDE, types[2], transposed, SIDE * SIDE, MPI_INT);
    for (int i = 0; i < SIDE * SIDE; i++) {
        CHECK_EQUAL(transposed[i / SIDE][i % SIDE], matrix[i % SIDE][i / SIDE]);
    }
    MPI_Type_free(&types[2]);
}

TEST(empty_blocks_add_nothing_and_empty_types_count_zero)
{
    MPI_Datatype type;
    MPI_Type_create_struct(3, (int[]){0, 2, 0}, (MPI_Aint[]){-400, 12, 400},
                           (MPI_Datatype[]){MPI_DOUBLE, MPI_INT, MPI_CHAR}, &type);
    check_extents(type, 12, 8, 12, 8);
    MPI_Type_free(&type);

    MPI_Type_create_struct(0, NULL, NULL, NULL, &type);
    MPI_Type_commit(&type);
    check_extents(type, 0, 0, 0, 0);
    MPI_Status status;
    int counts[] = {7, 7};
    MPI_Sendrecv(NULL, 5, type, 0, 0, NULL, 5, type, 0, 0, MPI_COMM_SELF, &status);
    MPI_Get_count(&status, type, &counts[0]);
    MPI_Get_elements(&status, type, &counts[1]);
    CHECK(counts[0] == 0 && counts[1] == 0);
    MPI_Type_free(&type);
}

TEST(only_a_struct_is_padded_to_its_alignment)
{
    MPI_Datatype rows;
    MPI_Datatype padded;
    MPI_Type_create_hvector(3, 4, 25, MPI_INT, &rows);
    check_extents(rows, 0, 66, 0, 66);
    MPI_Type_create_struct(1, (int[]){1}, (MPI_Aint[]){0}, &rows, &padded);
    check_extents(padded, 0, 68, 0, 66);
    MPI_Type_free(&rows);
    MPI_Type_free(&padded);
}

TEST(absolute_addresses_work_from_bottom)
{
    static double far;
    int near[2] = {check_rank, 5};
    far = check_rank + 0.5;
    MPI_Aint addresses[2];
    MPI_Get_address(&near[0], &addresses[0]);
    MPI_Get_address(&near[1], &addresses[1]);
    CHECK_EQUAL(MPI_Aint_diff(addresses[0], addresses[1]), -(MPI_Aint)sizeof(int));
    CHECK_EQUAL(MPI_Aint_add(addresses[0], sizeof(int)), addresses[1]);
    MPI_Get_address(&far, &addresses[1]);
    MPI_Datatype type;
    MPI_Type_create_struct(2, (int[]){1, 1}, addresses, (MPI_Datatype[]){MPI_INT, MPI_DOUBLE}, &type);
    MPI_Type_commit(&type);
    MPI_Bcast(MPI_BOTTOM, 1, type, 1, MPI_COMM_WORLD);
    CHECK(near[0] == 1 && near[1] == 5 && far == 1.5);
    MPI_Type_free(&type);
}

TEST(sizes_beyond_an_int_are_exact_or_undefined)
{
    const MPI_Count gibibyte = 1 << 30;
    MPI_Datatype block;
    MPI_Datatype big;
    MPI_Type_contiguous(1 << 30, MPI_BYTE, &block);
    MPI_Type_vector(5, 1, 2, block, &big);
    MPI_Type_commit(&big);
    check_extents(big, 0, 9 * gibibyte, 0, 9 * gibibyte);
    CHECK_EQUAL(size_of(big), 5 * gibibyte);
    int small;
    MPI_Count wide;
    MPI_Status status = {0};
    MPI_Type_size(big, &small);
    CHECK_EQUAL(small, MPI_UNDEFINED);
    MPI_Pack_size(1, big, MPI_COMM_SELF, &small);
    CHECK_EQUAL(small, MPI_UNDEFINED);
    MPI_Status_set_elements_x(&status, big, 10 * gibibyte);
    MPI_Get_elements_x(&status, big, &wide);
    CHECK_EQUAL(wide, 10 * gibibyte);
    MPI_Get_elements(&status, big, &small);
    CHECK_EQUAL(small, MPI_UNDEFINED);
    MPI_Get_count(&status, big, &small);
    CHECK_EQUAL(small, 2);
    MPI_Type_free(&big);
    MPI_Type_free(&block);
}

TEST(sizes_and_bounds_beyond_63_bits_are_refused)
{
    MPI_Datatype type = MPI_DATATYPE_NULL;
    const MPI_Count huge[] = {INT64_MAX / 4, 4};
    const MPI_Count zeros[] = {0, 0};
    CHECK_ERROR(MPI_Type_contiguous_c(huge[0], MPI_DOUBLE, &type), MPI_ERR_VALUE_TOO_LARGE);
    CHECK_ERROR(MPI_Type_vector_c(2, 1, huge[0], MPI_DOUBLE, &type), MPI_ERR_VALUE_TOO_LARGE);
    CHECK_ERROR(MPI_Type_create_indexed_block_c(2, 1, huge, MPI_DOUBLE, &type), MPI_ERR_VALUE_TOO_LARGE);
    CHECK_ERROR(MPI_Type_create_resized(MPI_INT, 1, INT64_MAX, &type), MPI_ERR_VALUE_TOO_LARGE);
    CHECK_ERROR(MPI_Type_create_subarray_c(2, huge, zeros, zeros, MPI_ORDER_C, MPI_INT, &type),
                MPI_ERR_VALUE_TOO_LARGE);
    CHECK_EQUAL(type, MPI_DATATYPE_NULL);
    CHECK_ERROR(MPI_Pack_size_c(huge[0], MPI_DOUBLE, MPI_COMM_SELF, &(MPI_Count){0}), MPI_ERR_COUNT);
    CHECK_ERROR(MPI_Status_set_elements_c(&(MPI_Status){0}, MPI_DOUBLE, huge[0]), MPI_ERR_COUNT);
}

/* Spelt out, this type would have 2^50 blocks. */
TEST(commit_costs_what_the_description_does)
{
    MPI_Datatype type;
    MPI_Type_dup(MPI_CHAR, &type);
    for (int level = 0; level < 50; level++) {
        MPI_Datatype half = type;
        MPI_Aint lb;
        MPI_Aint extent;
        MPI_Type_get_extent(half, &lb, &extent);
        MPI_Type_create_struct(2, (int[]){1, 1}, (MPI_Aint[]){0, extent + level + 1}, (MPI_Datatype[]){half, half},
                               &type);
        MPI_Type_free(&half);
    }
    MPI_Type_commit(&type);
    CHECK_EQUAL(size_of(type), (MPI_Count)1 << 50);
    char received[] = "..........";
    exchange("abcd", 4, MPI_CHAR, received, 1, type);
    CHECK_STRING(received, "a.b..c.d..");
    MPI_Type_free(&type);
}

TEST(types_nest_4096_deep_and_no_deeper)
{
    enum { DEEPEST = 4096 };
    static short spread[2 * DEEPEST + 1];
    static short packed[DEEPEST + 1];
    MPI_Datatype type = MPI_SHORT;
    for (MPI_Aint level = 1; level <= DEEPEST; level++) {
        MPI_Datatype inner = type;
        MPI_Type_create_struct(2, (int[]){1, 1}, (MPI_Aint[]){0, 4 * level}, (MPI_Datatype[]){inner, MPI_SHORT}, &type);
        if (level > 1) {
            MPI_Type_free(&inner);
        }
    }
    CHECK_ERROR(MPI_Type_contiguous(1, type, &(MPI_Datatype){0}), MPI_ERR_TYPE);
    MPI_Type_commit(&type);
    check_fill(spread, sizeof spread, 1);
    exchange(spread, 1, type, packed, DEEPEST + 1, MPI_SHORT);
    for (int i = 0; i <= DEEPEST; i++) {
        CHECK_EQUAL(packed[i], spread[2 * i]);
    }
    MPI_Type_free(&type);
}

TEST(arrays_that_make_no_sense_are_refused)
{
    MPI_Datatype type;
    const int block[] = {MPI_DISTRIBUTE_BLOCK};
    const int usual[] = {MPI_DISTRIBUTE_DFLT_DARG};
    const int two[] = {2};
    const int five[] = {5};
    CHECK_ERROR(MPI_Type_create_subarray(1, two, five, (int[]){0}, MPI_ORDER_C, MPI_INT, &type), MPI_ERR_ARG);
    CHECK_ERROR(MPI_Type_create_subarray(1, five, two, (int[]){4}, MPI_ORDER_C, MPI_INT, &type), MPI_ERR_ARG);
    CHECK_ERROR(MPI_Type_create_subarray(1, five, two, (int[]){-1}, MPI_ORDER_C, MPI_INT, &type), MPI_ERR_ARG);
    CHECK_ERROR(MPI_Type_create_darray(2, 2, 1, five, block, usual, two, MPI_ORDER_C, MPI_INT, &type), MPI_ERR_RANK);
    CHECK_ERROR(MPI_Type_create_darray(3, 0, 1, five, block, usual, two, MPI_ORDER_C, MPI_INT, &type), MPI_ERR_ARG);
    CHECK_ERROR(MPI_Type_create_darray(2, 0, 1, five, block, two, two, MPI_ORDER_C, MPI_INT, &type), MPI_ERR_ARG);
    CHECK_ERROR(MPI_Type_create_darray(2, 0, 1, five, five, usual, two, MPI_ORDER_C, MPI_INT, &type), MPI_ERR_ARG);
}

/* The standard ABI's MPI_DISTRIBUTE_DFLT_DARG is among these lengths, and is a plain one in other ABIs. */
TEST(distributed_arrays_have_blocks_of_any_length)
{
    enum { LONGEST = 40, INTEGERS = 8, BLOCK_ARGUMENT = 5 };
    for (int length = 1; length <= LONGEST; length++) {
        MPI_Datatype type;
        MPI_Datatype element;
        int size = 0;
        int integers[INTEGERS];
        MPI_Type_create_darray(2, 0, 1, (int[]){length + 2}, (int[]){MPI_DISTRIBUTE_CYCLIC}, &length, (int[]){2},
                               MPI_ORDER_C, MPI_BYTE, &type);
        MPI_Type_size(type, &size);
        CHECK_EQUAL(size, length == 1 || length == MPI_DISTRIBUTE_DFLT_DARG ? (length + 3) / 2 : length);
        MPI_Type_get_contents(type, INTEGERS, 0, 1, integers, NULL, &element);
        CHECK_EQUAL(integers[BLOCK_ARGUMENT], length);
        MPI_Type_free(&type);
    }
}

TEST(null_freed_and_predefined_types_are_refused_where_they_must_be)
{
    MPI_Datatype type = MPI_INT;
    char name[MPI_MAX_OBJECT_NAME];
    MPI_Type_get_name(MPI_DATATYPE_NULL, name, &(int){0});
    CHECK_STRING(name, "MPI_DATATYPE_NULL");
    CHECK_ERROR(MPI_Type_dup(MPI_DATATYPE_NULL, &type), MPI_ERR_TYPE);
    CHECK_ERROR(MPI_Type_dup(MPI_INT, NULL), MPI_ERR_ARG);
    CHECK_ERROR(MPI_Type_free(&type), MPI_ERR_TYPE);
    CHECK_ERROR(MPI_Type_get_contents(MPI_2INT, 0, 0, 0, NULL, NULL, NULL), MPI_ERR_TYPE);
    MPI_Type_contiguous_c(2, MPI_INT, &type);
    int ignored;
    CHECK_ERROR(MPI_Type_get_envelope(type, &ignored, &ignored, &ignored, &ignored), MPI_ERR_TYPE);
    CHECK_ERROR(MPI_Type_get_contents_c(type, 0, 0, 0, 1, NULL, NULL, NULL, &(MPI_Datatype){0}), MPI_ERR_ARG);
    MPI_Datatype stale = type;
    MPI_Type_free(&type);
    CHECK_EQUAL(type, MPI_DATATYPE_NULL);
    CHECK_ERROR(MPI_Type_commit(&stale), MPI_ERR_TYPE);
}

TEST(packing_past_the_buffer_changes_nothing)
{
    int values[2] = {1, 2};
    char packed[10] = {0};
    int position = 3;
    CHECK_ERROR(MPI_Pack(values, 2, MPI_INT, packed, sizeof packed, &position, MPI_COMM_SELF), MPI_ERR_TRUNCATE);
    CHECK_ERROR(MPI_Unpack(packed, sizeof packed, &position, values, 2, MPI_INT, MPI_COMM_SELF), MPI_ERR_TRUNCATE);
    CHECK_ERROR(MPI_Pack(values, 1, MPI_INT, NULL, sizeof packed, &position, MPI_COMM_SELF), MPI_ERR_BUFFER);
    CHECK_ERROR(MPI_Pack_external_size("native", 1, MPI_INT, &(MPI_Aint){0}), MPI_ERR_UNSUPPORTED_DATAREP);
    CHECK(position == 3 && values[0] == 1);
    CHECK_BYTES(packed, (char[10]){0}, sizeof packed);
}

int main(void)
{
    check_need_ranks(2);
    return check_main();
}

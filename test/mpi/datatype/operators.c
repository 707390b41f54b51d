/* Every operator computes what C does, at every length and alignment and with every width of vector.
 * ranks: 1
 * transports: shm
 * also: OSPREY_VECTOR_BITS=256
 * also: OSPREY_VECTOR_BITS=128
 */
#include <complex.h>

#include "test/check.h"

enum { LONGEST = 200, WIDEST = 32 };

static const MPI_Op operators[] = {MPI_SUM,  MPI_PROD, MPI_MIN, MPI_MAX,  MPI_LAND,   MPI_LOR,
                                   MPI_LXOR, MPI_BAND, MPI_BOR, MPI_BXOR, MPI_MINLOC, MPI_MAXLOC};

/* Sets of `operators`. */
enum { ARITHMETIC = 0x3, ORDER = 0xc, LOGIC = 0x70, BITWISE = 0x380, LOCATION = 0xc00 };
enum { INTEGER = ARITHMETIC | ORDER | LOGIC | BITWISE };

/* How to draw an element, and whether `result` is `a` op `b`. */
typedef struct {
    void (*draw)(void *element);
    bool (*agrees)(MPI_Op op, const void *a, const void *b, const void *result);
} arithmetic_t;

#define ARITHMETIC_OF(name, type, drawn, agreement)                                              \
    static void draw_##name(void *element)                                                       \
    {                                                                                            \
        const type value = drawn;                                                                \
        memcpy(element, &value, sizeof value);                                                   \
    }                                                                                            \
    static bool agrees_##name(MPI_Op op, const void *left, const void *right, const void *found) \
    {                                                                                            \
        type a, b, result;                                                                       \
        memcpy(&a, left, sizeof a);                                                              \
        memcpy(&b, right, sizeof b);                                                             \
        memcpy(&result, found, sizeof result);                                                   \
        return agreement;                                                                        \
    }                                                                                            \
    static const arithmetic_t name = {draw_##name, agrees_##name};

static __uint128_t wrapping(MPI_Op op, __uint128_t a, __uint128_t b)
{
    return op == MPI_SUM    ? a + b
           : op == MPI_PROD ? a * b
           : op == MPI_LAND ? a && b
           : op == MPI_LOR  ? a || b
           : op == MPI_LXOR ? !a != !b
           : op == MPI_BAND ? a & b
           : op == MPI_BOR  ? a | b
                            : a ^ b;
}

static __uint128_t random_bits(void)
{
    return check_random_between(0, 2) == 0 ? 0 : (__uint128_t)check_random() << 64 | check_random();
}

/* Quarters keep sums and products exact. */
static float random_real(void)
{
    return (float)check_random_between(-400, 400) / 4;
}

#define EXTREME ((op == MPI_MIN) == (a < b) ? a : b)
#define WHOLE(name, type)                          \
    ARITHMETIC_OF(name, type, (type)random_bits(), \
                  result ==                        \
                      (op == MPI_MIN || op == MPI_MAX ? EXTREME : (type)wrapping(op, (__uint128_t)a, (__uint128_t)b)))
#define REAL(name, type) \
    ARITHMETIC_OF(name, type, random_real(), result == (op == MPI_SUM ? a + b : op == MPI_PROD ? a * b : EXTREME))
#define COMPLEX(name, type) \
    ARITHMETIC_OF(name, type, random_real() + random_real() * I, result == (op == MPI_SUM ? a + b : a * b))
#define PAIR(name, value_type, index_type)                                                                           \
    typedef struct {                                                                                                 \
        value_type value;                                                                                            \
        index_type index;                                                                                            \
    } name##_t;                                                                                                      \
    ARITHMETIC_OF(name, name##_t,                                                                                    \
                  ((name##_t){(value_type)check_random_between(-1, 1), (index_type)check_random_between(0, 99)}),    \
                  (a = (a.value == b.value ? a.index < b.index : (op == MPI_MINLOC) == (a.value < b.value)) ? a : b, \
                   result.value == a.value && result.index == a.index))

#if __LDBL_MANT_DIG__ == 113
typedef long double binary128_t;
#else
typedef __float128 binary128_t;
#endif

WHOLE(int8, int8_t)
WHOLE(int16, int16_t)
WHOLE(int32, int32_t)
WHOLE(int64, int64_t)
WHOLE(int128, __int128_t)
WHOLE(uint8, uint8_t)
WHOLE(uint16, uint16_t)
WHOLE(uint32, uint32_t)
WHOLE(uint64, uint64_t)
REAL(real32, float)
REAL(real64, double)
REAL(real_long, long double)
REAL(real128, binary128_t)
COMPLEX(complex32, float complex)
COMPLEX(complex64, double complex)
COMPLEX(complex_long, long double complex)
PAIR(short_int, short, int)
PAIR(int_int, int, int)
PAIR(long_int, long, int)
PAIR(float_int, float, int)
PAIR(double_int, double, int)
PAIR(long_double_int, long double, int)
PAIR(float_float, float, float)
PAIR(double_double, double, double)

static const struct {
    MPI_Datatype type;
    const arithmetic_t *arithmetic;
    unsigned operators;
} types[] = {
    {MPI_SIGNED_CHAR, &int8, INTEGER},
    {MPI_INT8_T, &int8, INTEGER},
    {MPI_INTEGER1, &int8, INTEGER},
    {MPI_SHORT, &int16, INTEGER},
    {MPI_INT16_T, &int16, INTEGER},
    {MPI_INTEGER2, &int16, INTEGER},
    {MPI_INT, &int32, INTEGER},
    {MPI_INT32_T, &int32, INTEGER},
    {MPI_INTEGER, &int32, INTEGER},
    {MPI_INTEGER4, &int32, INTEGER},
    {MPI_LONG, &int64, INTEGER},
    {MPI_LONG_LONG, &int64, INTEGER},
    {MPI_INT64_T, &int64, INTEGER},
    {MPI_INTEGER8, &int64, INTEGER},
    {MPI_AINT, &int64, INTEGER},
    {MPI_COUNT, &int64, INTEGER},
    {MPI_OFFSET, &int64, INTEGER},
    {MPI_INTEGER16, &int128, INTEGER},
    {MPI_UNSIGNED_CHAR, &uint8, INTEGER},
    {MPI_UINT8_T, &uint8, INTEGER},
    {MPI_UNSIGNED_SHORT, &uint16, INTEGER},
    {MPI_UINT16_T, &uint16, INTEGER},
    {MPI_UNSIGNED, &uint32, INTEGER},
    {MPI_UINT32_T, &uint32, INTEGER},
    {MPI_UNSIGNED_LONG, &uint64, INTEGER},
    {MPI_UNSIGNED_LONG_LONG, &uint64, INTEGER},
    {MPI_UINT64_T, &uint64, INTEGER},
    {MPI_BYTE, &uint8, BITWISE},
    {MPI_PACKED, &uint8, 0},
    {MPI_WCHAR, &uint32, 0},
    {MPI_C_BOOL, &uint8, LOGIC},
    {MPI_CXX_BOOL, &uint8, LOGIC},
    {MPI_LOGICAL, &int32, LOGIC},
    {MPI_LOGICAL2, &int16, LOGIC},
#ifdef MPI_LOGICAL16 /* Open MPI's ABI has none */
    {MPI_LOGICAL16, &int128, LOGIC},
#endif
    {MPI_FLOAT, &real32, ARITHMETIC | ORDER},
    {MPI_REAL, &real32, ARITHMETIC | ORDER},
    {MPI_DOUBLE, &real64, ARITHMETIC | ORDER},
    {MPI_REAL8, &real64, ARITHMETIC | ORDER},
    {MPI_LONG_DOUBLE, &real_long, ARITHMETIC | ORDER},
    {MPI_REAL16, &real128, ARITHMETIC | ORDER},
    {MPI_C_FLOAT_COMPLEX, &complex32, ARITHMETIC},
    {MPI_COMPLEX, &complex32, ARITHMETIC},
    {MPI_C_DOUBLE_COMPLEX, &complex64, ARITHMETIC},
    {MPI_COMPLEX16, &complex64, ARITHMETIC},
    {MPI_C_LONG_DOUBLE_COMPLEX, &complex_long, ARITHMETIC},
    {MPI_SHORT_INT, &short_int, LOCATION},
    {MPI_2INT, &int_int, LOCATION},
    {MPI_2INTEGER, &int_int, LOCATION},
    {MPI_LONG_INT, &long_int, LOCATION},
    {MPI_FLOAT_INT, &float_int, LOCATION},
    {MPI_DOUBLE_INT, &double_int, LOCATION},
    {MPI_LONG_DOUBLE_INT, &long_double_int, LOCATION},
    {MPI_2REAL, &float_float, LOCATION},
    {MPI_2DOUBLE_PRECISION, &double_double, LOCATION},
};

static void check_reduction(MPI_Op op, MPI_Datatype type, const arithmetic_t *arithmetic, int count)
{
    static char buffers[3][LONGEST * WIDEST + 2 * WIDEST];
    char *in = buffers[0] + check_random_between(0, 7);
    char *before = buffers[1];
    char *inout = buffers[2] + check_random_between(0, 7);
    MPI_Aint lb;
    MPI_Aint extent;
    MPI_Type_get_extent(type, &lb, &extent);
    for (int i = 0; i <= count; i++) {
        arithmetic->draw(in + i * extent);
        arithmetic->draw(before + i * extent);
    }
    memcpy(inout, before, (size_t)((count + 1) * extent));
    MPI_Reduce_local(in, inout, count, type, op);
    for (int i = 0; i < count; i++) {
        CHECK_THAT(arithmetic->agrees(op, in + i * extent, before + i * extent, inout + i * extent),
                   "operator %p on type %p is wrong at %d of %d", (void *)op, (void *)type, i, count);
    }
    CHECK_BYTES(inout + count * extent, before + count * extent, (size_t)extent);
}

TEST(predefined_operators_compute_as_c_does_or_are_refused)
{
    for (size_t t = 0; t < CHECK_COUNT_OF(types); t++) {
        for (size_t o = 0; o < CHECK_COUNT_OF(operators); o++) {
            if ((types[t].operators >> o & 1) == 0) {
                CHECK_ERROR(MPI_Reduce_local(NULL, NULL, 0, types[t].type, operators[o]), MPI_ERR_OP);
                continue;
            }
            for (int count = 0; count <= LONGEST; count += check_random_between(1, count + 1)) {
                check_reduction(operators[o], types[t].type, types[t].arithmetic, count);
            }
        }
    }
}

TEST(half_and_quad_precision_add_and_multiply)
{
    binary128_t number[] = {3, 4};
    MPI_Reduce_local((binary128_t[]){1, 2}, number, 1, MPI_COMPLEX32, MPI_PROD);
    CHECK(number[0] == -5 && number[1] == 10);
#if defined(__FLT16_MAX__)
    _Float16 half[] = {3, 4};
    MPI_Reduce_local((_Float16[]){1, 2}, half, 1, MPI_COMPLEX4, MPI_PROD);
    MPI_Reduce_local((_Float16[]){1, 2}, half, 2, MPI_REAL2, MPI_SUM);
    CHECK(half[0] == -4 && half[1] == 12);
#endif
}

TEST(a_derived_type_of_one_element_reduces_around_its_holes)
{
    enum { PAIRS = 1500 };
    static double_int_t in[2 * PAIRS];
    static double_int_t inout[2 * PAIRS];
    for (int i = 0; i < 2 * PAIRS; i++) {
        in[i] = (double_int_t){i, 1};
        inout[i] = (double_int_t){-1, 2};
    }
    MPI_Datatype type;
    MPI_Type_vector(PAIRS, 1, 2, MPI_DOUBLE_INT, &type);
    MPI_Type_commit(&type);
    MPI_Reduce_local_c(in, inout, 1, type, MPI_MAXLOC);
    for (int i = 0; i < 2 * PAIRS; i++) {
        CHECK(i % 2 == 0 ? inout[i].value == i && inout[i].index == 1 : inout[i].value == -1 && inout[i].index == 2);
    }
    MPI_Type_free(&type);
}

TEST(what_cannot_be_reduced_is_refused)
{
    int values[4] = {0};
    MPI_Datatype mixed;
    MPI_Type_create_struct(2, (int[]){1, 1}, (MPI_Aint[]){0, 4}, (MPI_Datatype[]){MPI_INT, MPI_FLOAT}, &mixed);
    MPI_Type_commit(&mixed);
    CHECK_ERROR(MPI_Reduce_local(values, values + 2, 1, mixed, MPI_SUM), MPI_ERR_OP);
    CHECK_ERROR(MPI_Reduce_local(values, values + 2, 1, MPI_INT, MPI_REPLACE), MPI_ERR_OP);
    CHECK_ERROR(MPI_Reduce_local(values, values + 2, 1, MPI_INT, MPI_NO_OP), MPI_ERR_OP);
    CHECK_ERROR(MPI_Reduce_local(MPI_IN_PLACE, values, 1, MPI_INT, MPI_SUM), MPI_ERR_BUFFER);
    CHECK_ERROR(MPI_Reduce_local(values, values, 1, MPI_INT, MPI_SUM), MPI_ERR_BUFFER);
    CHECK_ERROR(MPI_Op_free(&(MPI_Op){MPI_SUM}), MPI_ERR_OP);
    MPI_Type_free(&mixed);
}

static void subtract_c(void *in, void *inout, MPI_Count *count, MPI_Datatype *type)
{
    CHECK_EQUAL(*type, MPI_INT);
    for (MPI_Count i = 0; i < *count; i++) {
        ((int *)inout)[i] = ((int *)in)[i] - ((int *)inout)[i];
    }
}

static void subtract(void *in, void *inout, int *count, MPI_Datatype *type)
{
    subtract_c(in, inout, &(MPI_Count){*count}, type);
}

TEST(a_users_function_gets_its_operands_in_order)
{
    MPI_Op ops[3] = {MPI_SUM};
    MPI_Op_create(subtract, 0, &ops[1]);
    MPI_Op_create_c(subtract_c, 7, &ops[2]);
    for (int i = 0; i < 3; i++) {
        int commutative;
        MPI_Op_commutative(ops[i], &commutative);
        CHECK_EQUAL(commutative, i != 1);
    }
    for (int i = 1; i < 3; i++) {
        int values[] = {1, 2};
        MPI_Reduce_local((int[]){10, 20}, values, 2, MPI_INT, ops[i]);
        CHECK(values[0] == 9 && values[1] == 18);
        MPI_Op_free(&ops[i]);
        CHECK_EQUAL(ops[i], MPI_OP_NULL);
    }
}

static void add_counts(void *in, void *inout, int *count, MPI_Datatype *type)
{
    (void)in;
    (void)type;
    CHECK(*count > 0);
    *(MPI_Count *)inout += *count;
}

TEST(a_function_that_counts_in_int_gets_a_large_count_in_parts)
{
    MPI_Op op;
    MPI_Datatype in_place;
    MPI_Op_create(add_counts, 1, &op);
    MPI_Type_create_resized(MPI_COUNT, 0, 0, &in_place);
    MPI_Type_commit(&in_place);
    MPI_Count total = 0;
    MPI_Reduce_local_c(&(MPI_Count){0}, &total, 5000000000, in_place, op);
    CHECK_EQUAL(total, 5000000000);
    MPI_Type_free(&in_place);
    MPI_Op_free(&op);
}

static int deletions;

static int count_deletion(MPI_Datatype type, int keyval, void *value, void *state)
{
    (void)type;
    (void)keyval;
    (void)value;
    (void)state;
    deletions++;
    return MPI_SUCCESS;
}

static void free_the_type(void *in, void *inout, int *count, MPI_Datatype *type)
{
    (void)count;
    MPI_Type_free(in);
    MPI_Type_size(*type, inout);
}

TEST(a_function_keeps_its_type_although_the_user_frees_it)
{
    MPI_Op op;
    MPI_Datatype type;
    int keyval;
    int size = 0;
    MPI_Op_create(free_the_type, 1, &op);
    MPI_Type_dup(MPI_INT, &type);
    MPI_Type_create_keyval(MPI_TYPE_NULL_COPY_FN, count_deletion, &keyval, NULL);
    MPI_Type_set_attr(type, keyval, NULL);
    MPI_Reduce_local(&type, &size, 1, type, op);
    CHECK(size == sizeof(int) && type == MPI_DATATYPE_NULL && deletions == 1);
    MPI_Type_free_keyval(&keyval);
    MPI_Op_free(&op);
}

int main(void)
{
    return check_main();
}

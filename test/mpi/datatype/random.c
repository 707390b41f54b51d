/* Random nested types agree with a naive type map: in bounds, decoding, packing, element counts and messages.
 * ranks: 2
 * also: OSPREY_VECTOR_BITS=128
 * also: OSPREY_VECTOR_BITS=256
 */
#include "test/mpi/datatype/model.h"

enum { TYPES = 400 };

/* A model's arguments in each width, and its parts as types. */
typedef struct {
    int i[MODEL_NUMBERS];
    MPI_Aint a[MODEL_NUMBERS];
    const MPI_Count *c;
    MPI_Datatype types[MODEL_MEMBERS];
} arguments_t;

#define CONSTRUCT(function, small, wide) (large ? function##_c wide : function small)

static MPI_Datatype construct(int combiner, const arguments_t *arguments, bool large)
{
    const int *i = arguments->i;
    const MPI_Aint *a = arguments->a;
    const MPI_Count *c = arguments->c;
    const MPI_Datatype *types = arguments->types;
    MPI_Datatype old = types[0];
    MPI_Datatype type = MPI_DATATYPE_NULL;
    const int n = i[combiner == MPI_COMBINER_DARRAY ? 2 : 0];
    switch (combiner) {
    case MPI_COMBINER_DUP:
        MPI_Type_dup(old, &type);
        break;
    case MPI_COMBINER_CONTIGUOUS:
        CONSTRUCT(MPI_Type_contiguous, (n, old, &type), (n, old, &type));
        break;
    case MPI_COMBINER_VECTOR:
        CONSTRUCT(MPI_Type_vector, (n, i[1], i[2], old, &type), (n, c[1], c[2], old, &type));
        break;
    case MPI_COMBINER_HVECTOR:
        CONSTRUCT(MPI_Type_create_hvector, (n, i[1], a[2], old, &type), (n, c[1], c[2], old, &type));
        break;
    case MPI_COMBINER_INDEXED:
        CONSTRUCT(MPI_Type_indexed, (n, i + 1, i + 1 + n, old, &type), (n, c + 1, c + 1 + n, old, &type));
        break;
    case MPI_COMBINER_HINDEXED:
        CONSTRUCT(MPI_Type_create_hindexed, (n, i + 1, a + 1 + n, old, &type), (n, c + 1, c + 1 + n, old, &type));
        break;
    case MPI_COMBINER_INDEXED_BLOCK:
        CONSTRUCT(MPI_Type_create_indexed_block, (n, i[1], i + 2, old, &type), (n, c[1], c + 2, old, &type));
        break;
    case MPI_COMBINER_HINDEXED_BLOCK:
        CONSTRUCT(MPI_Type_create_hindexed_block, (n, i[1], a + 2, old, &type), (n, c[1], c + 2, old, &type));
        break;
    case MPI_COMBINER_STRUCT:
        CONSTRUCT(MPI_Type_create_struct, (n, i + 1, a + 1 + n, types, &type), (n, c + 1, c + 1 + n, types, &type));
        break;
    case MPI_COMBINER_SUBARRAY:
        CONSTRUCT(MPI_Type_create_subarray, (n, i + 1, i + 1 + n, i + 1 + 2 * n, i[1 + 3 * n], old, &type),
                  (n, c + 1, c + 1 + n, c + 1 + 2 * n, i[1 + 3 * n], old, &type));
        break;
    case MPI_COMBINER_DARRAY:
        CONSTRUCT(MPI_Type_create_darray,
                  (i[0], i[1], n, i + 3, i + 3 + n, i + 3 + 2 * n, i + 3 + 3 * n, i[3 + 4 * n], old, &type),
                  (i[0], i[1], n, c + 3, i + 3 + n, i + 3 + 2 * n, i + 3 + 3 * n, i[3 + 4 * n], old, &type));
        break;
    default:
        CONSTRUCT(MPI_Type_create_resized, (old, a[0], a[1], &type), (old, c[0], c[1], &type));
    }
    return type;
}

static void release(const model_t *model, MPI_Datatype type)
{
    if (model->combiner != MPI_COMBINER_NAMED) {
        MPI_Type_free(&type);
    }
}

/* The parts are freed at once, and some are committed first. */
static MPI_Datatype build(const model_t *model, bool large)
{
    if (model->combiner == MPI_COMBINER_NAMED) {
        return model->basic->handle;
    }
    arguments_t arguments = {.c = model->numbers};
    for (int i = 0; i < model->number_count; i++) {
        arguments.i[i] = (int)model->numbers[i];
        arguments.a[i] = model->numbers[i];
    }
    for (int i = 0; i < model->part_count; i++) {
        arguments.types[i] = build(model->parts[i], large);
        if (model->parts[i]->entry_count % 3 == 0) {
            MPI_Type_commit(&arguments.types[i]);
        }
    }
    MPI_Datatype type = construct(model->combiner, &arguments, large);
    for (int i = 0; i < model->part_count; i++) {
        release(model->parts[i], arguments.types[i]);
    }
    return type;
}

static void for_random_types(void (*examine)(const model_t *model, MPI_Datatype type, bool large))
{
    for (int i = 0; i < TYPES; i++) {
        model_t *model = model_draw(1 + i % 4, NULL);
        const bool large = check_random_between(0, 1);
        MPI_Datatype type = build(model, large);
        MPI_Type_commit(&type);
        if (i / 4 % check_size == check_rank) {
            examine(model, type, large);
        }
        release(model, type);
        model_free(model);
    }
}

static void check_bounds(const model_t *model, MPI_Datatype type, bool large)
{
    int size;
    MPI_Aint bounds[4];
    MPI_Count wide[5];
    MPI_Type_size(type, &size);
    MPI_Type_get_extent(type, &bounds[0], &bounds[1]);
    MPI_Type_get_true_extent(type, &bounds[2], &bounds[3]);
    (large ? MPI_Type_get_extent_c : MPI_Type_get_extent_x)(type, &wide[0], &wide[1]);
    (large ? MPI_Type_get_true_extent_c : MPI_Type_get_true_extent_x)(type, &wide[2], &wide[3]);
    (large ? MPI_Type_size_c : MPI_Type_size_x)(type, &wide[4]);
    CHECK_EQUAL(size, model->size);
    CHECK_EQUAL(wide[4], model->size);
    CHECK_EQUAL(bounds[0], model->lower);
    CHECK_EQUAL(bounds[1], model_extent(model));
    CHECK_EQUAL(bounds[2], model->true_lower);
    CHECK_EQUAL(bounds[3], model->true_upper - model->true_lower);
    CHECK_BYTES(wide, bounds, sizeof bounds);
}

TEST(sizes_and_bounds_follow_the_type_map)
{
    for_random_types(check_bounds);
}

/* Whether decoding gives this argument among the integers, rather than the addresses or large counts. */
static bool is_integer(const model_t *model, int index, bool large)
{
    const int64_t *numbers = model->numbers;
    switch (model->combiner) {
    case MPI_COMBINER_SUBARRAY:
        return !large || index == 0 || index > 3 * numbers[0];
    case MPI_COMBINER_DARRAY:
        return !large || index < 3 || index >= 3 + numbers[2];
    case MPI_COMBINER_HVECTOR:
    case MPI_COMBINER_HINDEXED_BLOCK:
        return !large && index < 2;
    case MPI_COMBINER_HINDEXED:
    case MPI_COMBINER_STRUCT:
        return !large && index <= numbers[0];
    default:
        return !large && model->combiner != MPI_COMBINER_RESIZED;
    }
}

static void check_decoding(const model_t *model, MPI_Datatype type, bool large)
{
    MPI_Count counts[4];
    int combiner;
    MPI_Type_get_envelope_c(type, &counts[0], &counts[1], &counts[2], &counts[3], &combiner);
    CHECK_EQUAL(combiner, model->combiner);
    CHECK_EQUAL(counts[0] + counts[large ? 2 : 1], model->number_count);
    CHECK_EQUAL(counts[large ? 1 : 2], 0);
    CHECK_EQUAL(counts[3], model->part_count);
    if (combiner == MPI_COMBINER_NAMED) {
        CHECK_EQUAL(type, model->basic->handle);
        return;
    }
    int integers[MODEL_NUMBERS];
    MPI_Count others[MODEL_NUMBERS];
    MPI_Datatype parts[MODEL_MEMBERS];
    if (large) {
        MPI_Type_get_contents_c(type, counts[0], 0, counts[2], counts[3], integers, NULL, others, parts);
    } else {
        int small[3];
        MPI_Type_get_envelope(type, &small[0], &small[1], &small[2], &combiner);
        CHECK(small[0] == counts[0] && small[1] == counts[1] && small[2] == counts[3]);
        MPI_Type_get_contents(type, small[0], small[1], small[2], integers, others, parts);
    }
    int integer_count = 0;
    for (int i = 0; i < model->number_count; i++) {
        CHECK_EQUAL(is_integer(model, i, large) ? integers[integer_count++] : others[i - integer_count],
                    model->numbers[i]);
    }
    CHECK_EQUAL(counts[0], integer_count);
    for (int i = 0; i < model->part_count; i++) {
        check_bounds(model->parts[i], parts[i], large);
        check_decoding(model->parts[i], parts[i], large);
        release(model->parts[i], parts[i]);
    }
}

TEST(decoding_gives_back_the_arguments)
{
    for_random_types(check_decoding);
}

/* Draws from a stream of its own, because only one rank examines a type. */
static sample_t private_sample(const model_t *model)
{
    const check_stream_t common = check_common_stream;
    const sample_t sample = sample_of(model, model_amount(20000 / (model->size + 1), 200));
    check_common_stream = common;
    return sample;
}

static void check_packing(const model_t *model, MPI_Datatype type, bool large)
{
    const sample_t sample = private_sample(model);
    char *expected = sample_stream(&sample);
    char *packed = check_allocate((size_t)sample.bytes + 1);
    const int size = (int)sample.bytes + 1;
    int position = 1;
    MPI_Count wide = 1;
    CONSTRUCT(MPI_Pack, (sample.base, sample.count, type, packed, size, &position, MPI_COMM_SELF),
              (sample.base, sample.count, type, packed, size, &wide, MPI_COMM_SELF));
    CHECK_EQUAL(large ? wide : position, size);
    CHECK_BYTES(packed + 1, expected, (size_t)sample.bytes);
    CONSTRUCT(MPI_Pack_size, (sample.count, type, MPI_COMM_SELF, &position),
              (sample.count, type, MPI_COMM_SELF, &wide));
    CHECK_EQUAL(large ? wide : position, sample.bytes);
    if (!sample.overlaps) {
        check_fill(packed, (size_t)size, 1);
        wide = position = 1;
        CONSTRUCT(MPI_Unpack, (packed, size, &position, sample.base, sample.count, type, MPI_COMM_SELF),
                  (packed, size, &wide, sample.base, sample.count, type, MPI_COMM_SELF));
        CHECK_EQUAL(large ? wide : position, size);
        sample_expect(&sample, 0, packed + 1, sample.bytes);
    }
    free(packed);
    free(expected);
    sample_free(&sample);
}

TEST(packing_and_unpacking_touch_exactly_the_type_map)
{
    for_random_types(check_packing);
}

/* Writes the external32 form of a stream, and leaves in the stream what converting that back gives. */
static void convert_naively(const model_t *model, int count, char *stream, char *external)
{
    for (int64_t i = 0; i < count * model->entry_count; i++) {
        const basic_t *basic = model->entries[i % model->entry_count].basic;
        const int parts = basic->handle == MPI_C_DOUBLE_COMPLEX ? 2 : 1;
        const int kept = basic->external_size / parts;
        for (int part = 0; part < parts; part++) {
            for (int byte = 0; byte < kept; byte++) {
                *external++ = stream[kept - 1 - byte];
            }
            memset(stream + kept, (signed char)stream[kept - 1] < 0 ? -1 : 0, (size_t)(basic->size / parts - kept));
            stream += basic->size / parts;
        }
    }
}

static void check_external32(const model_t *model, MPI_Datatype type, bool large)
{
    const sample_t sample = private_sample(model);
    MPI_Count size = 0;
    CONSTRUCT(MPI_Pack_external_size, ("external32", sample.count, type, &size),
              ("external32", sample.count, type, &size));
    CHECK_EQUAL(size, sample.count * model->external_size);
    char *stream = sample_stream(&sample);
    char *expected = check_allocate((size_t)size);
    char *packed = check_allocate((size_t)size);
    convert_naively(model, sample.count, stream, expected);
    MPI_Count position = 0;
    CONSTRUCT(MPI_Pack_external, ("external32", sample.base, sample.count, type, packed, size, &position),
              ("external32", sample.base, sample.count, type, packed, size, &position));
    CHECK_EQUAL(position, size);
    CHECK_BYTES(packed, expected, (size_t)size);
    if (!sample.overlaps) {
        for (int64_t i = 0; i < sample.bytes; i++) {
            sample.memory[sample_index(&sample, i)] = 0;
        }
        position = 0;
        CONSTRUCT(MPI_Unpack_external, ("external32", packed, size, &position, sample.base, sample.count, type),
                  ("external32", packed, size, &position, sample.base, sample.count, type));
        CHECK_EQUAL(position, size);
        sample_expect(&sample, 0, stream, sample.bytes);
    }
    free(packed);
    free(expected);
    free(stream);
    sample_free(&sample);
}

TEST(external32_is_big_endian_and_unpadded)
{
    for_random_types(check_external32);
}

static void check_counts(const model_t *model, MPI_Datatype type, bool large)
{
    int64_t bytes = 0;
    for (int elements = 0; elements < 2 * model->entry_count + 1; elements++) {
        MPI_Status status = {0};
        int count;
        MPI_Count wide;
        CONSTRUCT(MPI_Status_set_elements, (&status, type, elements), (&status, type, elements));
        MPI_Get_count_c(&status, MPI_BYTE, &wide);
        CHECK_EQUAL(wide, bytes);
        CONSTRUCT(MPI_Get_elements, (&status, type, &count), (&status, type, &wide));
        CHECK_EQUAL(large ? wide : count, elements);
        if (model->size == 0) {
            return;
        }
        MPI_Get_count(&status, type, &count);
        CHECK_EQUAL(count, bytes % model->size == 0 ? bytes / model->size : MPI_UNDEFINED);

        const int next = model->entries[elements % model->entry_count].basic->size;
        MPI_Status_set_elements_x(&status, MPI_BYTE, bytes + 1);
        MPI_Get_elements_x(&status, type, &wide);
        CHECK_EQUAL(wide, next == 1 ? elements + 1 : MPI_UNDEFINED);
        bytes += next;
    }
}

TEST(partial_items_count_their_whole_elements)
{
    for_random_types(check_counts);
}

/* Both types are freed while the transfer is under way. */
static void transfer(const model_t *from_model, const sample_t *from, const model_t *to_model, const sample_t *to)
{
    MPI_Datatype types[] = {build(from_model, false), build(to_model, true)};
    MPI_Request requests[2];
    MPI_Status statuses[2];
    MPI_Type_commit(&types[0]);
    MPI_Type_commit(&types[1]);
    const int peer = check_size - 1 - check_rank;
    MPI_Isend(from->base, from->count, types[0], peer, 0, MPI_COMM_WORLD, &requests[0]);
    if (check_random_between(0, 1)) {
        MPI_Probe(peer, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    MPI_Irecv(to->base, to->count, types[1], peer, 0, MPI_COMM_WORLD, &requests[1]);
    MPI_Type_free(&types[0]);
    MPI_Type_free(&types[1]);
    MPI_Waitall(2, requests, statuses);

    int bytes;
    MPI_Get_count(&statuses[1], MPI_BYTE, &bytes);
    CHECK_EQUAL(bytes, from->bytes);
    char *stream = sample_stream(from);
    sample_expect(to, 0, stream, from->bytes);
    free(stream);
}

TEST(messages_go_from_one_layout_to_another)
{
    for (int sent = 0; sent < TYPES / 4;) {
        const basic_t *basic = &model_basics[check_random() % CHECK_COUNT_OF(model_basics)];
        model_t *from_model = model_draw(check_random_between(1, 3), basic);
        model_t *to_model = model_draw(check_random_between(1, 3), basic);
        const int64_t wanted = sent % 10 == 0 ? 200000 : check_random_between(1, 1 << sent % 15);
        const sample_t to = sample_of(to_model, (int)(wanted / (to_model->size + 1)) + 1);
        const sample_t from = sample_of(from_model, (int)(to.bytes / (from_model->size > 0 ? from_model->size : 1)));
        if (!to.overlaps) {
            transfer(from_model, &from, to_model, &to);
            sent++;
        }
        sample_free(&from);
        sample_free(&to);
        model_free(from_model);
        model_free(to_model);
    }
}

int main(void)
{
    return check_main();
}

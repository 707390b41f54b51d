/* external32: big-endian integers and IEEE reals of fixed sizes, without padding. */
#include "ompi/datatype/external.h"

#include <endian.h>
#include <string.h>

#include "ompi/datatype/vector.h"

/* Unless they are contiguous, native bytes pass through `stage`, from or to the user's layout. */
typedef struct {
    const ompi_data_t *data;
    int64_t position; /* in the native stream, of the start of the stage */
    int64_t end;
    int64_t used;     /* bytes of the stage that are converted */
    int64_t capacity; /* bytes of the stage that stand for data */
    bool packing;
    char *external;
    char stage[OMPI_DATA_STAGE];
} conversion_t;

/* Between big-endian and native order, either way. */
OPAL_INLINE void swap_quad(char *to, const char *from)
{
    uint64_t words[2];
    memcpy(words, from, sizeof words);
    const bool is_little = BYTE_ORDER == LITTLE_ENDIAN;
    memcpy(to, (uint64_t[]){htobe64(words[is_little]), htobe64(words[!is_little])}, sizeof words);
}

/* The same for at most eight bytes. */
OPAL_INLINE void swap(char *to, const char *from, size_t size)
{
    uint64_t word = 0;
    memcpy(&word, from, size);
    word = htobe64(word);
    memcpy(to, (char *)&word + (BYTE_ORDER == LITTLE_ENDIAN ? sizeof word - size : 0), size);
}

OPAL_INLINE void swap_each(char *to, const char *from, size_t size, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        swap(to + i * size, from + i * size, size);
    }
}

#if defined(__x86_64__)
#include <immintrin.h>

/* Reverses whole vectors of elements, whose size is a power of two. Returns how many bytes that covers. */
static OMPI_TARGET_256 size_t swap_vectors(char *to, const char *from, size_t size, size_t bytes)
{
    const __m256i order = _mm256_xor_si256(
        _mm256_broadcastsi128_si256(_mm_setr_epi8(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15)),
        _mm256_set1_epi8((char)(size - 1)));
    size_t done = 0;
    for (; done + sizeof order <= bytes; done += sizeof order) {
        _mm256_storeu_si256((__m256i *)(to + done),
                            _mm256_shuffle_epi8(_mm256_loadu_si256((const __m256i *)(from + done)), order));
    }
    return done;
}
#endif

static void swap_all(char *to, const char *from, size_t size, size_t count)
{
#if defined(__x86_64__)
    if (count * size >= sizeof(__m256i) && ompi_vector_has_256()) {
        const size_t done = swap_vectors(to, from, size, count * size);
        to += done;
        from += done;
        count -= done / size;
    }
#endif
    switch (size) {
    case 1:
        memcpy(to, from, count);
        break;
    case 2:
        swap_each(to, from, 2, count);
        break;
    case 4:
        swap_each(to, from, 4, count);
        break;
    case 8:
        swap_each(to, from, 8, count);
        break;
    default:
        for (size_t i = 0; i < count; i++) {
            swap_quad(to + i * size, from + i * size);
        }
    }
}

static void convert_long_double(bool packing, char *native, char *external)
{
    ompi_quad_t quad;
    long double value = 0;
    if (packing) {
        memcpy(&value, native, sizeof value);
        quad = value;
        swap_quad(external, (const char *)&quad);
    } else {
        swap_quad((char *)&quad, external);
        value = (long double)quad;
        memcpy(native, &value, sizeof value);
    }
}

/* An integer that has only its low bytes in external32. */
static void convert_narrow(bool packing, const ompi_datatype_t *element, char *native, char *external)
{
    const size_t size = (size_t)element->size;
    const size_t kept = (size_t)element->external_size;
    char big_endian[sizeof(uint64_t)];
    if (packing) {
        swap_all(big_endian, native, size, 1);
        memcpy(external, big_endian + size - kept, kept);
    } else {
        const bool is_negative = element->scalar < OMPI_SCALAR_UINT8 && (signed char)external[0] < 0;
        memset(big_endian, is_negative ? -1 : 0, size - kept);
        memcpy(big_endian + size - kept, external, kept);
        swap_all(native, big_endian, size, 1);
    }
}

static void convert(bool packing, const ompi_datatype_t *element, size_t count, char *native, char *external)
{
    const size_t parts = element->family == OMPI_FAMILY_COMPLEX ? 2 : 1;
    const size_t size = (size_t)element->size / parts;
    if (element->scalar == OMPI_SCALAR_LONG_DOUBLE || element->scalar == OMPI_SCALAR_LONG_DOUBLE_COMPLEX) {
        for (size_t i = 0; i < count * parts; i++) {
            convert_long_double(packing, native + i * size, external + i * sizeof(ompi_quad_t));
        }
    } else if (element->external_size < element->size) {
        for (size_t i = 0; i < count; i++) {
            convert_narrow(packing, element, native + i * size, external + i * (size_t)element->external_size);
        }
    } else {
        swap_all(packing ? external : native, packing ? native : external, size, count * parts);
    }
}

/* Delivers what is converted, and makes the stage stand for the bytes that follow. */
static void advance_stage(conversion_t *conversion)
{
    if (!conversion->packing) {
        ompi_data_unpack(conversion->data, conversion->position, conversion->stage, (size_t)conversion->used);
    }
    conversion->position += conversion->used;
    conversion->used = 0;
    conversion->capacity = OPAL_MIN(conversion->end - conversion->position, OMPI_DATA_STAGE);
    if (conversion->packing) {
        ompi_data_pack(conversion->data, conversion->position, conversion->stage, (size_t)conversion->capacity);
    }
}

static void convert_row(const ompi_datatype_t *element, int64_t count, void *context)
{
    conversion_t *conversion = context;
    while (count > 0) {
        if (conversion->capacity - conversion->used < element->size) {
            advance_stage(conversion);
        }
        const int64_t room = conversion->capacity - conversion->used;
        const int64_t taken = count * element->size <= room ? count : room / element->size;
        convert(conversion->packing, element, (size_t)taken, conversion->stage + conversion->used,
                conversion->external);
        conversion->used += taken * element->size;
        conversion->external += taken * element->external_size;
        count -= taken;
    }
}

static void convert_row_in_place(const ompi_datatype_t *element, int64_t count, void *context)
{
    conversion_t *conversion = context;
    convert(conversion->packing, element, (size_t)count, ompi_data_start(conversion->data) + conversion->position,
            conversion->external);
    conversion->position += count * element->size;
    conversion->external += count * element->external_size;
}

static int64_t convert_range(bool packing, const ompi_data_t *data, int64_t position, int64_t length, char *external)
{
    if (length == 0) {
        return 0;
    }
    conversion_t conversion;
    conversion.data = data;
    conversion.position = position;
    conversion.end = position + length;
    conversion.used = 0;
    conversion.capacity = 0;
    conversion.packing = packing;
    conversion.external = external;
    if (ompi_data_is_contiguous(data)) {
        ompi_datatype_visit(data->type, position, length, convert_row_in_place, &conversion);
    } else {
        ompi_datatype_visit(data->type, position, length, convert_row, &conversion);
        advance_stage(&conversion);
    }
    return conversion.external - external;
}

int64_t ompi_data_pack_external(const ompi_data_t *data, int64_t position, int64_t length, void *to)
{
    return convert_range(true, data, position, length, to);
}

int64_t ompi_data_unpack_external(const ompi_data_t *data, int64_t position, int64_t length, const void *from)
{
    return convert_range(false, data, position, length, (char *)from);
}

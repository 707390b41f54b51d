/* Type signatures as polynomial hashes, which can be joined and repeated without visiting every element. Elements are
 * equal if they are represented alike, so MPI_INT matches MPI_INT32_T. */
#include <stdio.h>

#include "ompi/datatype/external.h"
#include "ompi/tool/checker.h"

enum { HANDLE_MASK = OMPI_HANDLE_CHUNK_SLOTS - 1, NONZERO = OMPI_HANDLE_CHUNK_SLOTS };

static const uint64_t base = 0x9e3779b97f4a7c15;

typedef struct {
    uint64_t hash;
    uint64_t power; /* of the base, to the number of elements */
    bool is_untyped;
} sequence_t;

static const sequence_t empty = {0, 1, false};

static sequence_t join(sequence_t first, sequence_t second)
{
    return (sequence_t){first.hash * second.power + second.hash, first.power * second.power,
                        first.is_untyped || second.is_untyped};
}

static sequence_t repeat(sequence_t part, int64_t count)
{
    sequence_t whole = empty;
    for (; count > 0; count /= 2, part = join(part, part)) {
        whole = count % 2 != 0 ? join(whole, part) : whole;
    }
    return whole;
}

static void add_row(const ompi_datatype_t *element, int64_t count, void *context)
{
    sequence_t *sequence = context;
    const bool is_untyped =
        element == ompi_datatype_predefined(MPI_BYTE) || element == ompi_datatype_predefined(MPI_PACKED);
    *sequence = join(*sequence, repeat((sequence_t){2 * (uint64_t)element->scalar + 1, base, is_untyped}, count));
}

static sequence_t sequence_of(const ompi_datatype_t *type, int64_t bytes)
{
    sequence_t sequence = empty;
    ompi_datatype_visit(type, 0, bytes, add_row, &sequence);
    return sequence;
}

static ompi_fingerprint_t compute(const ompi_datatype_t *type, int64_t bytes)
{
    const ompi_datatype_t *item = type->element != NULL ? type->element : type;
    sequence_t sequence = repeat(sequence_of(item, item->size), bytes / item->size);
    if (bytes % item->size != 0) {
        /* If the bytes end inside an element, this is a sequence of another length, and equals no message's. */
        const int64_t whole = ompi_datatype_prefix(item, OMPI_UNIT_BYTES, bytes % item->size).bytes;
        sequence = join(sequence, sequence_of(item, whole));
    }
    if (sequence.is_untyped) {
        return 0;
    }
    const uint32_t hash = (uint32_t)((sequence.hash ^ sequence.hash >> 29) * base >> 32);
    return (hash & ~(uint32_t)HANDLE_MASK) | NONZERO | (type->element != NULL ? type->element->object.handle : 0);
}

ompi_fingerprint_t ompi_fingerprint(const ompi_datatype_t *type, int64_t bytes)
{
    /* Messages come in runs of one kind. An element is never freed, so its address identifies it. */
    static struct {
        const ompi_datatype_t *element;
        int64_t bytes;
        ompi_fingerprint_t fingerprint;
    } last;
    if (bytes == 0 || type->size == 0) {
        return 0;
    }
    if (type->element == NULL || type->element != last.element || bytes != last.bytes) {
        last.element = type->element;
        last.bytes = bytes;
        last.fingerprint = compute(type, bytes);
    }
    return last.fingerprint;
}

bool ompi_fingerprints_agree(ompi_fingerprint_t first, ompi_fingerprint_t second)
{
    return first == 0 || second == 0 || (first | HANDLE_MASK) == (second | HANDLE_MASK);
}

ompi_description_t ompi_fingerprint_describe(ompi_fingerprint_t fingerprint, int64_t bytes)
{
    const ompi_datatype_t *element = ompi_handle_find(fingerprint & HANDLE_MASK, OMPI_KIND_DATATYPE);
    ompi_description_t description;
    if (element != NULL && element->object.name != NULL) {
        (void)snprintf(description.text, sizeof description.text, "%" PRId64 " %s", bytes / element->size,
                       element->object.name);
    } else {
        (void)snprintf(description.text, sizeof description.text, "%" PRId64 " bytes%s", bytes,
                       fingerprint != 0 ? " of mixed types" : "");
    }
    return description;
}

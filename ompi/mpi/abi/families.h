/* The shapes of a dialect's families of constants. A dialect is an ABI in a language. Its generated source defines
 * the ABI_ constants, then includes this file and uses one of the macros for each family. */
#ifndef OMPI_MPI_ABI_FAMILIES_H
#define OMPI_MPI_ABI_FAMILIES_H

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "mpi_bridge.h"
#include "ompi/datatype/block_size.h"
#include "ompi/object/handle.h"

#define ABI_EXPORT __attribute__((visibility("default")))
#define ABI_ALIAS(name, target) ABI_EXPORT extern __typeof__(target)(name) __attribute__((weak, alias(#target)))

/* Marks a result that the library has not written. */
#define ABI_UNSET ((intptr_t)INT_MIN)

/* Whether a number may be a handle that the library gave out, and so is a constant of no ABI. */
OPAL_INLINE bool is_issued(intptr_t handle)
{
    return (handle & 3 << OMPI_HANDLE_SLOT_BITS) != 0;
}

#define ABI_CONVERSIONS(family, own, type, inward, outward)            \
    typedef own abi_##family##_t;                                      \
    OPAL_INLINE __attribute__((unused)) type family##_in(own given)    \
    {                                                                  \
        const intptr_t value = (intptr_t)given;                        \
        return (type)(inward);                                         \
    }                                                                  \
    static inline __attribute__((unused)) own family##_out(type given) \
    {                                                                  \
        const intptr_t value = (intptr_t)given;                        \
        return (own)(outward);                                         \
    }

#define ABI_NUMBERS(family, type) \
    ABI_CONVERSIONS(family, type, type, family##_to_standard(value), family##_from_standard(value))

/* For a family whose constants are negative in every dialect, and rarer than plain numbers. */
#define ABI_NEGATIVE_NUMBERS(family, type)                                                             \
    ABI_CONVERSIONS(family, type, type, OPAL_LIKELY(value >= 0) ? value : family##_to_standard(value), \
                    OPAL_LIKELY(value >= 0) ? value : family##_from_standard(value))

/* A predefined handle in both forms. A table of these spares nearly all of them the search in a long switch. */
typedef struct {
    int own;
    int standard;
} shortcut_t;

#define ABI_SHORTCUT(family) family##_shortcuts[(size_t)value % OPAL_COUNT_OF(family##_shortcuts)]

#define ABI_NUMBER_HANDLES(family, own_type, type)                                                 \
    ABI_CONVERSIONS(family, own_type, type,                                                        \
                    OPAL_LIKELY(ABI_SHORTCUT(family).own == value) ? ABI_SHORTCUT(family).standard \
                    : OPAL_LIKELY(is_issued(value))                ? value                         \
                                                                   : family##_to_standard(value),                 \
                    OPAL_LIKELY(is_issued(value)) ? value : family##_from_standard(value))

/* Predefined handles are the addresses of aligned objects, so all others are made odd. */
#define ABI_ADDRESS_HANDLES(family, type)                                                         \
    ABI_CONVERSIONS(family, intptr_t, type, (value & 1) != 0 ? value >> 1 : object_handle(value), \
                    OPAL_LIKELY(is_issued(value)) ? value << 1 | 1 : family##_object(value))

#define ABI_FLAGS(family, ...)                                                                          \
    static const int family##_bits[][2] = {__VA_ARGS__};                                                \
    ABI_CONVERSIONS(family, int, int, move_bits(value, family##_bits, OPAL_COUNT_OF(family##_bits), 0), \
                    move_bits(value, family##_bits, OPAL_COUNT_OF(family##_bits), 1))

/* Moves each flag from column `from` to the other. Unknown flags become one that is unknown everywhere. */
static inline intptr_t move_bits(intptr_t flags, const int bits[][2], size_t count, int from)
{
    const intptr_t unknown = 1 << 30;
    intptr_t moved = 0;
    for (size_t i = 0; i < count && flags != 0; i++) {
        moved |= (flags & bits[i][from]) != 0 ? bits[i][1 - from] : 0;
        flags &= ~bits[i][from];
    }
    return flags != 0 ? moved | unknown : moved;
}

#endif

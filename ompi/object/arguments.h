/* The shapes in which bindings hand arguments to engines, whatever the ABI and the width of the call. */
#ifndef OMPI_OBJECT_ARGUMENTS_H
#define OMPI_OBJECT_ARGUMENTS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Which of an operation's functions was called. */
typedef enum { OMPI_BLOCKING, OMPI_NONBLOCKING, OMPI_PERSISTENT } ompi_form_t;

/* A user's array of 32-bit or 64-bit integers, read in place. */
typedef struct ompi_integers {
    const void *values;
    bool wide;
} ompi_integers_t;

#define OMPI_INTEGERS(array) ((ompi_integers_t){(array), sizeof *(array) == sizeof(int64_t)})

static inline int64_t ompi_integers_at(ompi_integers_t array, int64_t index)
{
    return array.wide ? ((const int64_t *)array.values)[index] : ((const int32_t *)array.values)[index];
}

/* Four at a time, which compilers do not choose by themselves at the usual level of optimisation. */
typedef int32_t ompi_narrow_integers_t __attribute__((vector_size(4 * sizeof(int32_t)), aligned(4), may_alias));
typedef int64_t ompi_wide_integers_t __attribute__((vector_size(4 * sizeof(int64_t)), aligned(8), may_alias));
enum { OMPI_INTEGERS_AT_ONCE = 4 };

static inline void ompi_integers_copy(int64_t *to, ompi_integers_t array, int64_t count)
{
    int64_t i = 0;
    for (; !array.wide && i + OMPI_INTEGERS_AT_ONCE <= count; i += OMPI_INTEGERS_AT_ONCE) {
        const ompi_narrow_integers_t four = *(const ompi_narrow_integers_t *)((const int32_t *)array.values + i);
        *(ompi_wide_integers_t *)(to + i) = __builtin_convertvector(four, ompi_wide_integers_t);
    }
    for (; i < count; i++) {
        to[i] = ompi_integers_at(array, i);
    }
}

/* A user's function, with the calling convention that it was registered under. */
typedef enum { OMPI_CONVENTION_C, OMPI_CONVENTION_C_LARGE } ompi_convention_t;
typedef void ompi_function_t(void);

typedef struct ompi_callback {
    ompi_function_t *function;
    ompi_convention_t convention;
    ompi_function_t *adapted; /* if `function` is an adapter to another ABI or to Fortran, the user's own; else NULL */
} ompi_callback_t;

/* Where an adapter finds the function that it is to call. */
extern _Thread_local ompi_function_t *ompi_callback_adapted __attribute__((tls_model("initial-exec")));

/* What to call for `callback`. No other callback may run between this and that call. */
static inline ompi_function_t *ompi_callback_target(ompi_callback_t callback)
{
    if (callback.adapted != NULL) {
        ompi_callback_adapted = callback.adapted;
    }
    return callback.function;
}

#endif

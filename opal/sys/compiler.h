/* Compiler attributes, under short names. */
#ifndef OPAL_SYS_COMPILER_H
#define OPAL_SYS_COMPILER_H

#include <stddef.h>

#define OPAL_LIKELY(condition) __builtin_expect(!!(condition), 1)
#define OPAL_UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define OPAL_ASSUME(condition) ((condition) ? (void)0 : __builtin_unreachable())

#define OPAL_INLINE static inline __attribute__((always_inline))
#define OPAL_NOINLINE __attribute__((noinline))
#define OPAL_COLD __attribute__((cold, noinline))
#define OPAL_MUST_CHECK __attribute__((warn_unused_result))
#define OPAL_PRINTF(format_index, first_argument) __attribute__((format(printf, format_index, first_argument)))

/* On the declaration of a global that a hot path reads: it is then reached without the GOT. */
#define OPAL_HIDDEN __attribute__((visibility("hidden")))

#define OPAL_COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define OPAL_CONTAINER_OF(pointer, type, member) ((type *)(void *)((char *)(pointer)-offsetof(type, member)))

/* These evaluate an argument twice. */
#define OPAL_MIN(a, b) ((a) < (b) ? (a) : (b))
#define OPAL_MAX(a, b) ((a) > (b) ? (a) : (b))
#define OPAL_ROUND_UP(value, unit) (((value) + (unit)-1) / (unit) * (unit))

#endif

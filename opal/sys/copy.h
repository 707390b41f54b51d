/* Copies for which memcpy is not the fastest. */
#ifndef OPAL_SYS_COPY_H
#define OPAL_SYS_COPY_H

#include <stdint.h>
#include <string.h>

#include "opal/sys/compiler.h"
#include "opal/sys/cpu.h"

/* Copies at most 64 bytes, without a call: two moves of one width, which may overlap. */
OPAL_INLINE void opal_copy_short(void *to, const void *from, size_t length)
{
    char *target = to;
    const char *source = from;
    if (length <= 16) {
        if (OPAL_LIKELY(length >= 8)) {
            memcpy(target, source, 8);
            memcpy(target + length - 8, source + length - 8, 8);
        } else if (length >= 4) {
            memcpy(target, source, 4);
            memcpy(target + length - 4, source + length - 4, 4);
        } else if (length > 0) {
            target[0] = source[0];
            target[length / 2] = source[length / 2];
            target[length - 1] = source[length - 1];
        }
    } else if (length <= 32) {
        memcpy(target, source, 16);
        memcpy(target + length - 16, source + length - 16, 16);
    } else {
        memcpy(target, source, 32);
        memcpy(target + length - 32, source + length - 32, 32);
    }
}

/* Asks for all lines of a buffer that another processor has written, of which a copy would ask for a few at a time.
 * They go to the second-level cache, which can await more lines at once than the first. */
static inline void opal_prefetch_buffer(const void *buffer, size_t length)
{
    for (size_t at = 0; at < length; at += OPAL_CACHE_LINE) {
        __builtin_prefetch((const char *)buffer + at, 0, 2);
    }
}

/* Copies a few KiB to or from lines that another processor uses. It avoids the string instruction that memcpy would
 * choose, which is slower for those. */
void opal_copy_lines(void *to, const void *from, size_t length);

static inline void opal_copy_shared(void *to, const void *from, size_t length)
{
    enum { SHORTEST_STRING_COPY = 2048 };
    if (length < SHORTEST_STRING_COPY) {
        memcpy(to, from, length);
    } else {
        opal_copy_lines(to, from, length);
    }
}

/* Data this long is not in the caches, and would push everything else out of them. */
enum { OPAL_UNCACHED_SIZE = 12 << 20 };

/* Like opal_copy_lines, from the middle of such data: it asks memory for what follows. */
void opal_copy_uncached(void *to, const void *from, size_t length);

/* Copies with stores that bypass the caches. Call opal_streaming_fence before telling anyone of the result. */
void opal_copy_streaming(void *to, const void *from, size_t length);

/* A release store does not order streaming stores; this does. */
static inline void opal_streaming_fence(void)
{
#if defined(__x86_64__)
    __builtin_ia32_sfence();
#endif
}

#endif

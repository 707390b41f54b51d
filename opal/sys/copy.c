#include "opal/sys/copy.h"

#if defined(__x86_64__)
#include <immintrin.h>

__attribute__((target("avx512f"))) static void stream_wide(char *to, const char *from, size_t length)
{
    for (size_t at = 0; at < length; at += sizeof(__m512i)) {
        _mm512_stream_si512((void *)(to + at), _mm512_loadu_si512(from + at));
    }
}

static void stream_narrow(char *to, const char *from, size_t length)
{
    for (size_t at = 0; at < length; at += sizeof(__m128i)) {
        _mm_stream_si128((void *)(to + at), _mm_loadu_si128((const void *)(from + at)));
    }
}

__attribute__((target("avx512f"))) static void store_wide(char *to, const char *from, size_t length)
{
    for (size_t at = 0; at < length; at += sizeof(__m512i)) {
        _mm512_store_si512(to + at, _mm512_loadu_si512(from + at));
    }
}

__attribute__((target("avx2"))) static void store_narrow(char *to, const char *from, size_t length)
{
    for (size_t at = 0; at < length; at += 2 * sizeof(__m256i)) {
        const __m256i low = _mm256_loadu_si256((const void *)(from + at));
        const __m256i high = _mm256_loadu_si256((const void *)(from + at + sizeof(__m256i)));
        _mm256_store_si256((void *)(to + at), low);
        _mm256_store_si256((void *)(to + at + sizeof(__m256i)), high);
    }
}

__attribute__((target("avx2"))) static void store_looking_ahead(char *to, const char *from, size_t length)
{
    /* Far enough to cover a trip to memory. */
    enum { AHEAD = 4096 };
    for (size_t at = 0; at < length; at += OPAL_CACHE_LINE) {
        opal_prefetch_buffer(from + at + AHEAD, OPAL_CACHE_LINE);
        store_narrow(to + at, from + at, OPAL_CACHE_LINE);
    }
}

/* Gives `kernel` the whole lines of the destination, and copies the two ends. */
OPAL_INLINE void copy_by_lines(void (*kernel)(char *, const char *, size_t), char *to, const char *from, size_t length)
{
    const size_t head = OPAL_MIN(length, -(uintptr_t)to % OPAL_CACHE_LINE);
    const size_t lines = (length - head) / OPAL_CACHE_LINE * OPAL_CACHE_LINE;
    opal_copy_short(to, from, head);
    kernel(to + head, from + head, lines);
    opal_copy_short(to + head + lines, from + head + lines, length - head - lines);
}

void opal_copy_lines(void *to, const void *from, size_t length)
{
    /* Processors from before VBMI2 lower their clock for the widest registers. */
    if (__builtin_cpu_supports("avx512vbmi2")) {
        copy_by_lines(store_wide, to, from, length);
    } else if (__builtin_cpu_supports("avx2")) {
        copy_by_lines(store_narrow, to, from, length);
    } else {
        memcpy(to, from, length);
    }
}

void opal_copy_uncached(void *to, const void *from, size_t length)
{
    if (__builtin_cpu_supports("avx2")) {
        copy_by_lines(store_looking_ahead, to, from, length);
    } else {
        memcpy(to, from, length);
    }
}

void opal_copy_streaming(void *to, const void *from, size_t length)
{
    copy_by_lines(__builtin_cpu_supports("avx512f") ? stream_wide : stream_narrow, to, from, length);
}

#else

void opal_copy_uncached(void *to, const void *from, size_t length)
{
    memcpy(to, from, length);
}

void opal_copy_lines(void *to, const void *from, size_t length)
{
    memcpy(to, from, length);
}

void opal_copy_streaming(void *to, const void *from, size_t length)
{
    /* Arm cores bypass their caches by themselves when they see whole lines being written. */
    memcpy(to, from, length);
}

#endif

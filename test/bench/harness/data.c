/* Sizes, buffers and their contents. */
#include <stdio.h>
#include <unistd.h>

#include "test/bench/bench.h"

enum { SIZE_BITS = 64, PAGE = 4096 };

static uint64_t scramble(uint64_t bits)
{
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111ebU;
    return bits ^ (bits >> 31);
}

const size_t *bench_sizes(const size_t *usual)
{
    static size_t sizes[2 * SIZE_BITS + 1];
    size_t count = 0;
    for (; usual[count] != 0; count++) {
        sizes[count] = usual[count];
    }
    const char *seed = getenv("BENCH_SWEEP");
    if (seed != NULL && count > 0) {
        size_t largest = usual[count - 1];
        count = 0;
        for (size_t octave = 1; octave <= largest; octave *= 2) {
            size_t drawn = octave + scramble(scramble(strtoull(seed, NULL, 0)) + octave) % octave;
            if (octave >= usual[0]) {
                sizes[count++] = octave;
            }
            if (drawn > octave && drawn >= usual[0] && drawn <= largest) {
                sizes[count++] = drawn;
            }
        }
    }
    sizes[count] = 0;
    return sizes;
}

const char *bench_size_name(size_t size)
{
    static char name[32];
    if (size >= BENCH_MIB && size % BENCH_MIB == 0) {
        snprintf(name, sizeof name, "%zu MiB", size / BENCH_MIB);
    } else if (size >= BENCH_KIB && size % BENCH_KIB == 0) {
        snprintf(name, sizeof name, "%zu KiB", size / BENCH_KIB);
    } else {
        snprintf(name, sizeof name, "%zu B", size);
    }
    return name;
}

void *bench_allocate(size_t size)
{
    void *memory = NULL;
    BENCH_REQUIRE(posix_memalign(&memory, PAGE, size + 1) == 0);
    explicit_bzero(memory, size);
    return memory;
}

_Noreturn void bench_fail(const char *file, int line, const char *condition)
{
    fprintf(stderr, "%s:%d: rank %d: %s is false\n", file, line, bench_rank, condition);
    _exit(EXIT_FAILURE);
}

void bench_fill_all(void *buffer, size_t size, uint64_t stamp)
{
    size_t offset = 0;
    for (; offset + sizeof stamp <= size; offset += sizeof stamp) {
        uint64_t word = scramble(stamp + offset);
        memcpy((char *)buffer + offset, &word, sizeof word);
    }
    uint64_t last = scramble(stamp + offset);
    memcpy((char *)buffer + offset, &last, size - offset);
}

bool bench_holds_all(const void *buffer, size_t size, uint64_t stamp)
{
    size_t offset = 0;
    for (; offset + sizeof stamp <= size; offset += sizeof stamp) {
        uint64_t word = scramble(stamp + offset);
        if (memcmp((const char *)buffer + offset, &word, sizeof word) != 0) {
            return false;
        }
    }
    uint64_t last = scramble(stamp + offset);
    return memcmp((const char *)buffer + offset, &last, size - offset) == 0;
}

#include "test/bench/bare.h"

#include <fcntl.h>
#include <sched.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <unistd.h>

#if defined(__x86_64__)
#include <immintrin.h>
#endif

enum {
    LINE = 64,
    PAGE = 4096,
    /* More than a reader's second-level cache holds. */
    RING_SIZE = 4 << 20,
    LONGEST_PIECE = 32 << 10,
    LONGEST_WHOLE = 8 << 10,
    PIECES_PER_MESSAGE = 4,
    /* A piece is followed by an unused page, where a reader's prefetcher can do no harm. */
    SLOTS = RING_SIZE / (LONGEST_PIECE + PAGE) - 1,
    SLOTS_PER_REPORT = 16,
    SHORTEST_STREAMED = 512,
    /* Of each rank, at first, where buffers return. */
    LOOSE_BUFFERS = 64,
};

typedef struct {
    _Alignas(2 * LINE) _Atomic uint64_t number; /* of the piece, from 1 */
    union {
        char bytes[LINE - sizeof(uint64_t)];
        size_t offset;
    };
} slot_t;

typedef struct {
    _Alignas(PAGE) char ring[RING_SIZE];
    char loose[LOOSE_BUFFERS][LONGEST_PIECE + PAGE];
    slot_t slots[SLOTS];
    slot_t taken;
} lane_t;

/* Both ends of a lane count alike. */
typedef struct {
    lane_t *lane;
    uint64_t pieces;
} end_t;

static lane_t *lanes;
static end_t sending;
static end_t receiving;
static uint64_t known_taken;
static bool streams;
static slot_t *arrivals; /* of all ranks, of the even ones and of the odd ones */

/* The loose buffers that this rank may write, as offsets from `lanes`; the last is the one that it read last. */
static size_t held[2 * LOOSE_BUFFERS];
static size_t held_count;

void *bare_share(size_t size)
{
    static off_t used;
    const off_t start = used;
    used += (off_t)(size / BENCH_MIB + 1) * (off_t)BENCH_MIB;
    const int fd = open("../bare", O_RDWR | O_CREAT, S_IRUSR | S_IWUSR);
    BENCH_REQUIRE(fd >= 0 && (bench_rank != 0 || ftruncate(fd, used) == 0));
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, start);
    BENCH_REQUIRE(memory != MAP_FAILED);
    close(fd);
    MPI_Barrier(MPI_COMM_WORLD);
    return memory;
}

void bare_open(void)
{
    const char *way = getenv("BENCH_FLOOR");
    streams = way != NULL && strcmp(way, "streaming") == 0;
    lanes = bare_share(2 * sizeof *lanes);
    sending.lane = &lanes[bench_rank % 2];
    receiving.lane = &lanes[1 - bench_rank % 2];
    arrivals = bare_share(3 * sizeof *arrivals);
    if (way != NULL && bench_rank < 2) {
        memset(sending.lane, 0, offsetof(lane_t, slots));
    }
    for (; way != NULL && strcmp(way, "returning") == 0 && held_count < LOOSE_BUFFERS; held_count++) {
        held[held_count] = (size_t)(sending.lane->loose[held_count] - (char *)lanes);
    }
}

void bare_barrier(void)
{
    static uint64_t meetings;
    meetings++;
    const int processor = bench_rank % 2;
    const uint64_t sharers = (uint64_t)(bench_size + 1 - processor) / 2;
    const bool is_last_here =
        sharers == 1 || atomic_fetch_add(&arrivals[1 + processor].number, 1) + 1 == meetings * sharers;
    const uint64_t awaited = meetings * (uint64_t)bench_size;
    for (uint64_t seen = atomic_fetch_add(&arrivals->number, 1) + 1; seen < awaited; seen = arrivals->number) {
        if (!is_last_here) {
            sched_yield();
        }
    }
}

#if defined(__x86_64__)
__attribute__((target_clones("avx512f", "avx2", "default")))
#endif
static void *
copy_lines(void *to, const void *from, size_t length)
{
    typedef char line_t __attribute__((vector_size(LINE), aligned(1), may_alias));
    for (size_t line = 0; line < length / LINE; line++) {
        ((volatile line_t *)to)[line] = ((const line_t *)from)[line];
    }
    const size_t done = length / LINE * LINE;
    memcpy((char *)to + done, (const char *)from + done, length - done);
    return to;
}

/* memcpy turns to a string instruction at this length, which is slower for lines that another processor uses. */
static bare_store_t *copier_for(size_t length)
{
    return length < 2 * BENCH_KIB ? memcpy : copy_lines;
}

void bare_copy_twice(void *to, const void *from, size_t size, bare_store_t *store)
{
    static _Alignas(PAGE) char tray[LONGEST_PIECE];
    for (size_t done = 0; done < size; done += sizeof tray) {
        const size_t length = size - done < sizeof tray ? size - done : sizeof tray;
        if (from != NULL) {
            copier_for(length)(tray, (const char *)from + done, length);
        }
        if (to != NULL) {
            (store == memcpy ? copier_for(length) : store)((char *)to + done, tray, length);
        }
    }
}

static void write_piece(char *to, const char *from, size_t length)
{
    size_t done = 0;
#if defined(__x86_64__)
    if (streams && length >= SHORTEST_STREAMED) {
        for (; done + sizeof(__m128i) <= length; done += sizeof(__m128i)) {
            _mm_stream_si128((void *)(to + done), _mm_loadu_si128((const void *)(from + done)));
        }
        _mm_sfence();
    }
#endif
    copier_for(length)(to + done, from + done, length - done);
}

/* The pieces of a message are alike, so that any suits the buffer of any other. */
static size_t piece_of(size_t size, size_t done)
{
    if (size <= LONGEST_WHOLE) {
        return size - done;
    }
    const size_t needed = (size - 1) / LONGEST_PIECE + 1;
    const size_t pieces = needed > PIECES_PER_MESSAGE ? needed : PIECES_PER_MESSAGE;
    const size_t piece = (size + pieces * LINE - 1) / (pieces * LINE) * LINE;
    return piece < size - done ? piece : size - done;
}

/* Finds room for a piece that does not fit its slot, as an offset from `lanes`. */
static size_t find_room(size_t length)
{
    static size_t next;
    if (held_count > 0) {
        return held[--held_count];
    }
    const size_t start = next + length <= RING_SIZE ? next : 0;
    next = start + (length + LINE - 1) / LINE * LINE + (length >= SHORTEST_STREAMED ? PAGE : 0);
    return (size_t)(sending.lane->ring + start - (char *)lanes);
}

static bool put(const char *from, size_t length)
{
    if (sending.pieces - known_taken >= SLOTS) {
        known_taken = atomic_load_explicit(&sending.lane->taken.number, memory_order_acquire);
        return false;
    }
    slot_t *slot = &sending.lane->slots[sending.pieces % SLOTS];
    if (length <= sizeof slot->bytes) {
        memcpy(slot->bytes, from, length);
    } else {
        const size_t offset = find_room(length);
        write_piece((char *)lanes + offset, from, length);
        slot->offset = offset;
    }
    atomic_store_explicit(&slot->number, ++sending.pieces, memory_order_release);
    return true;
}

static bool take(char *to, size_t length, bare_store_t *store)
{
    slot_t *slot = &receiving.lane->slots[receiving.pieces % SLOTS];
    if (atomic_load_explicit(&slot->number, memory_order_acquire) != receiving.pieces + 1) {
        return false;
    }
    const bool is_short = length <= sizeof slot->bytes;
    (store == memcpy ? copier_for(length) : store)(to, is_short ? slot->bytes : (char *)lanes + slot->offset, length);
    if (!is_short && slot->offset % sizeof(lane_t) >= RING_SIZE) {
        held[held_count++] = slot->offset;
    }
    if (++receiving.pieces % SLOTS_PER_REPORT == 0) {
        atomic_store_explicit(&receiving.lane->taken.number, receiving.pieces, memory_order_release);
    }
    return true;
}

void bare_move(const void *outgoing, size_t outgoing_size, void *incoming, size_t incoming_size, bare_store_t *store)
{
    size_t sent = 0;
    size_t received = 0;
    for (bool sends = outgoing != NULL, receives = incoming != NULL; sends || receives;) {
        size_t length = piece_of(outgoing_size, sent);
        if (sends && put((const char *)outgoing + sent, length)) {
            sent += length;
            sends = sent < outgoing_size;
        }
        length = piece_of(incoming_size, received);
        if (receives && take((char *)incoming + received, length, store)) {
            received += length;
            receives = received < incoming_size;
        }
    }
}

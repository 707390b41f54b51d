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
    PIECES_PER_MESSAGE = 8,
    /* A piece is followed by an unused page, where a reader's prefetcher can do no harm. */
    SLOTS = RING_SIZE / (LONGEST_PIECE + PAGE) - 1,
    SLOTS_PER_REPORT = 16,
    SHORTEST_STREAMED = 512,
};

typedef struct {
    _Alignas(2 * LINE) _Atomic uint64_t number; /* of the piece, from 1 */
    char bytes[LINE - sizeof(uint64_t)];
} slot_t;

typedef struct {
    _Alignas(PAGE) char ring[RING_SIZE];
    slot_t slots[SLOTS];
    slot_t taken;
} lane_t;

/* Both ends of a lane count alike. */
typedef struct {
    lane_t *lane;
    uint64_t pieces;
    size_t offset;
} end_t;

static end_t sending;
static end_t receiving;
static uint64_t known_taken;
static bool streams;
static slot_t *arrivals;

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
    lane_t *lanes = bare_share(2 * sizeof *lanes);
    sending.lane = &lanes[bench_rank % 2];
    receiving.lane = &lanes[1 - bench_rank % 2];
    arrivals = bare_share(sizeof *arrivals);
    if (way != NULL && bench_rank < 2) {
        memset(sending.lane->ring, 0, RING_SIZE);
    }
}

void bare_barrier(void)
{
    static uint64_t awaited;
    awaited += (uint64_t)bench_size;
    for (uint64_t seen = atomic_fetch_add(&arrivals->number, 1) + 1; seen < awaited; seen = arrivals->number) {
        if (bench_size > 2) {
            sched_yield();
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
    memcpy(to + done, from + done, length - done);
}

static size_t piece_of(size_t size, size_t done)
{
    const size_t share = (size / PIECES_PER_MESSAGE / PAGE + 1) * PAGE;
    const size_t piece = share < LONGEST_PIECE ? share : LONGEST_PIECE;
    return piece < size - done ? piece : size - done;
}

static char *place_of(end_t *end, slot_t *slot, size_t length)
{
    if (length <= sizeof slot->bytes) {
        return slot->bytes;
    }
    const size_t start = end->offset + length <= RING_SIZE ? end->offset : 0;
    end->offset = start + (length + LINE - 1) / LINE * LINE + (length >= SHORTEST_STREAMED ? PAGE : 0);
    return end->lane->ring + start;
}

static bool put(const char *from, size_t length)
{
    if (sending.pieces - known_taken >= SLOTS) {
        known_taken = atomic_load_explicit(&sending.lane->taken.number, memory_order_acquire);
        return false;
    }
    slot_t *slot = &sending.lane->slots[sending.pieces % SLOTS];
    write_piece(place_of(&sending, slot, length), from, length);
    atomic_store_explicit(&slot->number, ++sending.pieces, memory_order_release);
    return true;
}

static bool take(char *to, size_t length, bare_store_t *store)
{
    slot_t *slot = &receiving.lane->slots[receiving.pieces % SLOTS];
    if (atomic_load_explicit(&slot->number, memory_order_acquire) != receiving.pieces + 1) {
        return false;
    }
    store(to, place_of(&receiving, slot, length), length);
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

#include "ompi/win/mailbox.h"

#include <stdlib.h>

#include "ompi/transport/node.h"
#include "ompi/win/server.h"
#include "opal/sys/memcheck.h"
#include "opal/topo/topo.h"
#include "opal/util/tunable.h"
#include "orte/client/client.h"

enum {
    /* The origin waits about as long as doing without the target would take. */
    LEAST_PATIENCE_NS = 4000,
    NS_PER_EFFORT = 500,
    /* Where ranks outnumber processors, the target's turn comes no sooner than this much is done. */
    EFFORT_OF_A_TURN = 16,
    /* With up to this many on each, it comes sooner than an update is done. */
    FEW_SHARERS = 4,
    EFFORT_OF_A_SHORT_TURN = 5,
    LOOKS_PER_CLOCK_READING = 8,
    /* How many fruitless looks at its mailboxes a target makes before it waits for a knock again. */
    MOST_IDLE_LOOKS = 4096,
    ROOM_BESIDE_BLOCK = OMPI_BRIEF_LETTER - sizeof(opal_block_t) - sizeof(ompi_probe_t),
    NO_BLOCK = UINT16_MAX,
};

/* A brief letter travels in the line that announces it. So do a few records whose reply is long. */
typedef struct ompi_letter_slot {
    alignas(OPAL_FALSE_SHARING) _Atomic uint32_t state;
    uint16_t length;
    uint16_t start; /* within the block, or NO_BLOCK */
    union {
        char records[OMPI_BRIEF_LETTER];
        struct {
            opal_block_t block;
            ompi_probe_t probe;
            char few_records[ROOM_BESIDE_BLOCK];
        };
    };
} slot_t;

typedef enum { DEAF, LEAVING, LISTENING } attention_t;

typedef struct ompi_mailbox {
    /* Twice the number of the next letter, plus one while somebody carries it out. Whoever makes it odd has claimed
     * that letter. The line stays with the target for as long as the origin is patient. */
    alignas(OPAL_FALSE_SHARING) _Atomic uint64_t claim;
    alignas(OPAL_FALSE_SHARING) _Atomic attention_t attention;
    atomic_bool missed; /* the origin has claimed a letter, and the target has not looked since */
    atomic_bool closing;
    /* For a letter with none before it. The line of the last reply is still in the origin's cache, which saves a trip.
     */
    slot_t shuttle;
    slot_t slots[OMPI_BATCHES_IN_FLIGHT];
} mailbox_t;

static uint32_t posted_state(uint64_t number)
{
    return (uint32_t)(2 * number + 1);
}

static uint32_t served_state(uint64_t number)
{
    return (uint32_t)(2 * number + 2);
}

/* Acquire and release on `claim` order each letter after the one before, whoever carried that out. */
static bool claim(mailbox_t *mailbox, uint64_t number)
{
    uint64_t unclaimed = 2 * number;
    return atomic_compare_exchange_strong_explicit(&mailbox->claim, &unclaimed, unclaimed + 1, memory_order_acquire,
                                                   memory_order_relaxed);
}

static void end_claim(mailbox_t *mailbox, uint64_t number)
{
    atomic_store_explicit(&mailbox->claim, 2 * number + 2, memory_order_release);
}

int ompi_mailer_open(ompi_mailer_t *mailer, ompi_win_t *win, ompi_target_t *target)
{
    const int local_rank = ompi_comm_peer(win->comm, target->rank)->local_rank;
    *mailer = (ompi_mailer_t){{win, target, .pid = ompi_shm_reachable_pid(local_rank)}, .local_rank = local_rank};
    mailer->is_crowded = ompi_progress_state.yields && mailer->site.pid != 0;
    if (mailer->is_crowded) {
        const bool has_few = orte_job.local_size <= FEW_SHARERS * opal_topo_affinity_count(0);
        mailer->effort_of_a_turn = has_few ? EFFORT_OF_A_SHORT_TURN : EFFORT_OF_A_TURN;
    }
    mailer->mailbox = opal_heap_allocate(sizeof *mailer->mailbox, &mailer->block);
    if (mailer->mailbox == NULL) {
        return ompi_error_no_memory();
    }
    memset(mailer->mailbox, 0, sizeof *mailer->mailbox);
    return MPI_SUCCESS;
}

static void carry_out(const ompi_mailer_t *mailer, ompi_letter_t *letter)
{
    opal_tunables.window_batches_claimed++;
    letter->probe.ticks = 0;
    const int err = ompi_records_run(&mailer->site, letter->records, letter->length, letter->records + letter->length);
    ompi_request_set_error(&mailer->site.win->failure, err);
}

void ompi_mailer_post(ompi_mailer_t *mailer, uint64_t number, ompi_letter_t *letter)
{
    mailbox_t *mailbox = mailer->mailbox;
    if (mailer->is_crowded && letter->effort <= mailer->effort_of_a_turn && claim(mailbox, number)) {
        letter->slot = NULL;
        carry_out(mailer, letter);
        end_claim(mailbox, number);
        return;
    }
    slot_t *slot = number == mailer->collected ? &mailbox->shuttle : &mailbox->slots[number % OMPI_BATCHES_IN_FLIGHT];
    letter->slot = slot;
    slot->length = (uint16_t)letter->length;
    slot->start = ompi_letter_is_brief(letter) ? NO_BLOCK : (uint16_t)letter->start;
    if (ompi_letter_is_brief(letter)) {
        memcpy(slot->records, letter->records, OMPI_BRIEF_LETTER);
    } else {
        slot->block = letter->block;
        slot->probe = letter->probe;
        memcpy(slot->few_records, letter->records, ROOM_BESIDE_BLOCK);
    }
    /* Sequentially consistent, as in stop_listening: the target sees this letter, or we see that it is leaving. */
    atomic_store(&slot->state, posted_state(number));
    if (atomic_load(&mailbox->attention) != LISTENING && atomic_exchange(&mailbox->attention, LISTENING) == DEAF) {
        ompi_win_send(mailer->site.win, mailer->site.target->rank, OMPI_TAG_SERVICE, &mailer->block,
                      sizeof mailer->block);
    } else {
        ompi_shm_wake(mailer->local_rank);
    }
}

static bool is_missed(const mailbox_t *mailbox)
{
    return atomic_load_explicit(&mailbox->missed, memory_order_relaxed);
}

bool ompi_mailer_is_alone(const ompi_mailer_t *mailer)
{
    return mailer->is_crowded || is_missed(mailer->mailbox);
}

static bool has_lost_patience(ompi_mailer_t *mailer, const ompi_letter_t *letter)
{
    if (mailer->site.pid == 0 || (!mailer->is_crowded && ++mailer->looks % LOOKS_PER_CLOCK_READING != 0)) {
        return false;
    }
    const int64_t now = opal_clock_ns();
    if (mailer->waiting_since == 0) {
        mailer->waiting_since = now;
    }
    if (now - mailer->waiting_since < OPAL_MAX(LEAST_PATIENCE_NS, (int64_t)letter->effort * NS_PER_EFFORT)) {
        return false;
    }
    mailer->waiting_since = 0;
    return true;
}

bool ompi_mailer_collect(ompi_mailer_t *mailer, uint64_t number, ompi_letter_t *letter)
{
    mailbox_t *mailbox = mailer->mailbox;
    slot_t *slot = letter->slot;
    if (slot == NULL) {
        mailer->collected++;
        return true;
    }
    /* Acquire: the reply and the target's stores come before this state. */
    if (atomic_load_explicit(&slot->state, memory_order_acquire) == served_state(number)) {
        if (ompi_letter_is_brief(letter)) {
            memcpy(letter->records, slot->records, OMPI_BRIEF_LETTER);
        } else {
            letter->probe = slot->probe;
        }
        if (OPAL_UNLIKELY(opal_memcheck_is_on)) {
            opal_memcheck_define(letter->records + letter->length, letter->reply_length);
        }
    } else if ((is_missed(mailbox) || has_lost_patience(mailer, letter)) && claim(mailbox, number)) {
        atomic_store_explicit(&mailbox->missed, true, memory_order_relaxed);
        carry_out(mailer, letter);
        atomic_store_explicit(&slot->state, served_state(number), memory_order_relaxed);
        end_claim(mailbox, number);
        /* The target may have gone to sleep on finding this letter claimed, with the next one waiting. */
        ompi_shm_wake(mailer->local_rank);
    } else {
        if (mailer->site.pid != 0) {
            /* Nobody would ring when our patience ends, so we must not sleep. */
            ompi_progress_wake();
        }
        return false;
    }
    mailer->collected++;
    mailer->looks = 0;
    mailer->waiting_since = 0;
    return true;
}

void ompi_mailer_close(const ompi_mailer_t *mailer)
{
    atomic_store(&mailer->mailbox->closing, true);
    ompi_shm_wake(mailer->local_rank);
    for (ompi_wait_t wait = {0}; atomic_load(&mailer->mailbox->attention) != DEAF;) {
        ompi_wait_step(&wait);
    }
    opal_heap_free(mailer->mailbox);
}

typedef struct listener {
    ompi_task_t task;
    ompi_site_t site;
    mailbox_t *mailbox;
    int origin; /* its local rank */
    int idle_looks;
    uint64_t block_offset; /* of the block that the last letter lay in */
    char *block;
} listener_t;

static int listener_count;

/* The slot of the next letter, if that is waiting to be claimed. */
static slot_t *waiting_slot(mailbox_t *mailbox, uint64_t *number_out)
{
    const uint64_t state = atomic_load_explicit(&mailbox->claim, memory_order_relaxed);
    const uint64_t number = state / 2;
    slot_t *const slots[] = {&mailbox->shuttle, &mailbox->slots[number % OMPI_BATCHES_IN_FLIGHT]};
    *number_out = number;
    for (size_t i = 0; i < OPAL_COUNT_OF(slots) && state % 2 == 0; i++) {
        if (atomic_load(&slots[i]->state) == posted_state(number)) {
            return slots[i];
        }
    }
    return NULL;
}

/* Mailboxes and letters are small blocks, which stay mapped without being detached. */
static void *attach(opal_block_t block)
{
    void *address = opal_heap_attach(block);
    if (address == NULL) {
        ompi_fatal("cannot map the memory in which another rank sends its accesses to a window");
    }
    return address;
}

static void serve_in_place(listener_t *listener, slot_t *slot)
{
    if (listener->block == NULL || listener->block_offset != slot->block.offset) {
        listener->block = attach(slot->block);
        listener->block_offset = slot->block.offset;
    }
    char *letter = listener->block + slot->start;
    const char *records = slot->length <= ROOM_BESIDE_BLOCK ? slot->few_records : letter;
    const uint64_t start = ompi_probe_start(slot->probe);
    ompi_probe_prefetch(slot->probe, records, slot->length);
    ompi_site_t site = listener->site;
    site.streaming = slot->probe.streaming;
    (void)ompi_records_run(&site, records, slot->length, letter + slot->length);
    ompi_probe_stop(&slot->probe, start);
}

static bool serve_next(listener_t *listener)
{
    uint64_t number = 0;
    slot_t *slot = waiting_slot(listener->mailbox, &number);
    if (slot == NULL) {
        return false;
    }
    opal_cpu_prefetch_for_write(slot);
    if (!claim(listener->mailbox, number)) {
        return false;
    }
    if (OPAL_UNLIKELY(opal_memcheck_is_on)) {
        opal_memcheck_define(slot, sizeof *slot);
    }
    if (slot->start == NO_BLOCK) {
        (void)ompi_records_run(&listener->site, slot->records, slot->length, slot->records + slot->length);
    } else {
        serve_in_place(listener, slot);
    }
    /* First, so that an origin that sees this letter served can claim the next. */
    end_claim(listener->mailbox, number);
    atomic_store_explicit(&slot->state, served_state(number), memory_order_release);
    ompi_shm_wake(listener->origin);
    return true;
}

/* The change to DEAF is our last touch of the mailbox. It fails if the origin has meanwhile asked us to stay. */
static bool stop_listening(mailbox_t *mailbox)
{
    attention_t leaving = LEAVING;
    atomic_store(&mailbox->attention, LEAVING);
    /* While the origin holds a claim, letters that it posted earlier may wait behind that one; it will claim those. */
    uint64_t number = 0;
    if (waiting_slot(mailbox, &number) == NULL && atomic_compare_exchange_strong(&mailbox->attention, &leaving, DEAF)) {
        return true;
    }
    atomic_store(&mailbox->attention, LISTENING);
    return false;
}

static bool look(ompi_task_t *task)
{
    listener_t *listener = OPAL_CONTAINER_OF(task, listener_t, task);
    mailbox_t *mailbox = listener->mailbox;
    const bool served = serve_next(listener);
    listener->idle_looks = served ? 0 : listener->idle_looks + listener_count;
    if (is_missed(mailbox)) {
        atomic_store_explicit(&mailbox->missed, false, memory_order_relaxed);
        listener->idle_looks = 0;
    }
    if ((listener->idle_looks >= MOST_IDLE_LOOKS || atomic_load_explicit(&mailbox->closing, memory_order_relaxed)) &&
        stop_listening(mailbox)) {
        ompi_shm_wake(listener->origin);
        listener_count--;
        free(listener);
        return served;
    }
    ompi_task_submit(task);
    return served;
}

void ompi_mailbox_listen(ompi_win_t *win, int origin, opal_block_t block)
{
    listener_t *listener = ompi_win_allocate_or_die(sizeof *listener);
    *listener = (listener_t){
        .task.run = look,
        .site = {.win = win, .target = win->targets[win->comm->rank]},
        .mailbox = attach(block),
        .origin = ompi_comm_peer(win->comm, origin)->local_rank,
    };
    listener_count++;
    (void)look(&listener->task);
}

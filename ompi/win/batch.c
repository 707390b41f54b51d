/* The slowest lines to write are those that another core has just read. So a batch for this node starts where its last
 * long contents ended, and one whose block is used up rests until the others have been through the reader's cache. */
#include "ompi/win/batch.h"

#include <stdlib.h>

enum {
    /* Together, several times a second-level cache. */
    RESTING_BATCHES = 48,
    MOST_SPARE_BATCHES = RESTING_BATCHES + 2 * OMPI_BATCHES_IN_FLIGHT,
    /* Shorter contents gain nothing from fresh lines, and would pay for touching their pages. */
    SHORTEST_MOVED = 4 << 10,
    FIRST_DELIVERIES = 4,
    /* On a node, small batches let the target work on one while the origin fills the next. But each costs about as much
     * as copying 10 KiB, so a long access gets larger ones. */
    LEAST_NEAR_CAPACITY = (15 << 10) + OMPI_RECORD_OVERHEAD,
    BATCHES_PER_ACCESS = 4,
};

static opal_link_t ready = OPAL_LIST_INITIALIZER(ready);
static opal_link_t resting = OPAL_LIST_INITIALIZER(resting);
static int spare_count;

static void move_start(ompi_letter_t *letter, size_t start)
{
    letter->records = letter->records - letter->start + start;
    letter->start = start;
}

static OPAL_NOINLINE ompi_batch_t *create(void)
{
    ompi_batch_t *batch = calloc(1, sizeof *batch);
    if (batch != NULL && (batch->letter.records = opal_heap_allocate(OMPI_BATCH_SIZE, &batch->letter.block)) == NULL) {
        free(batch);
        return NULL;
    }
    if (batch != NULL && spare_count != 0) {
        /* All of it will be used, and a reader maps pages that exist many at a time. */
        memset(batch->letter.records, 0, OMPI_BATCH_SIZE);
    }
    return batch;
}

ompi_batch_t *ompi_batch_take(bool is_near, int64_t bytes)
{
    ompi_batch_t *batch = NULL;
    if (opal_list_is_empty(&ready) && spare_count < RESTING_BATCHES) {
        batch = create();
    }
    if (batch == NULL && spare_count == 0) {
        return NULL;
    }
    if (batch == NULL) {
        batch = OPAL_CONTAINER_OF(opal_list_is_empty(&ready) ? resting.next : ready.previous, ompi_batch_t, link);
        opal_list_remove(&batch->link);
        spare_count--;
    }
    if (is_near) {
        const size_t wanted = (size_t)OPAL_MAX(bytes / BATCHES_PER_ACCESS, LEAST_NEAR_CAPACITY);
        batch->capacity = OPAL_MIN(wanted, OMPI_FAR_CAPACITY - batch->letter.start);
    } else {
        move_start(&batch->letter, 0);
        batch->capacity = OMPI_FAR_CAPACITY;
    }
    batch->letter.length = 0;
    batch->letter.reply_length = 0;
    batch->letter.effort = 0;
    batch->letter.probe = (ompi_probe_t){0};
    batch->chosen_for = 0;
    batch->delivery_count = 0;
    batch->trailer = (ompi_trailer_t){0};
    return batch;
}

void ompi_batch_give_back(ompi_batch_t *batch, bool was_shared)
{
    ompi_letter_t *letter = &batch->letter;
    if (spare_count == MOST_SPARE_BATCHES) {
        opal_heap_free(letter->records - letter->start);
        free(batch->deliveries);
        free(batch);
        return;
    }
    spare_count++;
    if (!was_shared || letter->length + letter->reply_length < SHORTEST_MOVED) {
        opal_list_append(&ready, &batch->link);
        return;
    }
    const size_t end = OPAL_ROUND_UP(letter->start + letter->length + letter->reply_length, OPAL_CACHE_LINE);
    const bool is_used_up = end + LEAST_NEAR_CAPACITY > OMPI_FAR_CAPACITY;
    move_start(letter, is_used_up ? 0 : end);
    opal_list_append(is_used_up ? &resting : &ready, &batch->link);
}

int ompi_batch_grow_deliveries(ompi_batch_t *batch)
{
    const size_t capacity = OPAL_MAX(2 * batch->delivery_capacity, FIRST_DELIVERIES);
    ompi_delivery_t *deliveries = realloc(batch->deliveries, capacity * sizeof *deliveries);
    if (deliveries == NULL) {
        return ompi_error_no_memory();
    }
    batch->deliveries = deliveries;
    batch->delivery_capacity = capacity;
    return MPI_SUCCESS;
}

#include "ompi/win/record.h"

#include <errno.h>
#include <sys/uio.h>

#include "ompi/win/regions.h"
#include "opal/sys/copy.h"
#include "opal/sys/memcheck.h"

enum {
    /* What a record may need beyond its budget: to finish an element, for padding, and for a verdict. */
    SLACK = 5 * sizeof(ompi_run_t) + 2 * OMPI_LARGEST_ELEMENT + 2 * OMPI_RECORD_ALIGNMENT + sizeof(ompi_verdict_t),
    MOST_IOVECS = 256,
};
_Static_assert(sizeof(ompi_record_t) + SLACK <= OMPI_RECORD_OVERHEAD, "the overhead must be covered");
_Static_assert(OMPI_RECORD_OVERHEAD + 3 * OMPI_LARGEST_ELEMENT <= OMPI_RECORD_ROOM, "an element must fit");

/* Lists runs while they, at `cost` a byte, stay within `budget`, and then up to the end of an element. Returns the
 * number of blocks. */
static OPAL_NOINLINE int64_t write_runs(const ompi_access_t *access, int64_t position, int64_t left, int64_t budget,
                                        int64_t cost, ompi_record_t *record)
{
    const int64_t element = (int64_t)access->update.element_size;
    ompi_run_t *runs = (ompi_run_t *)(record + 1);
    ompi_cursor_t cursor;
    ompi_cursor_seek(&cursor, access->shape->type->layout, position);
    int64_t bytes = 0;
    int64_t blocks = 0;
    while (bytes < left && (budget >= cost || bytes % element != 0)) {
        const int64_t limit = budget >= cost ? OPAL_MIN(left - bytes, budget / cost) : element - bytes % element;
        const ompi_run_t run = ompi_cursor_next(&cursor, limit);
        runs[record->run_count++] = run;
        bytes += run.count * run.length;
        blocks += run.count;
        budget -= (int64_t)sizeof run + cost * run.count * run.length;
    }
    record->bytes = (uint16_t)bytes;
    return blocks;
}

/* For data on its way between scattered and packed. The library's lock guards it. */
static alignas(OPAL_CACHE_LINE) char scratch[OMPI_BATCH_SIZE];

OPAL_INLINE void store(char *to, const char *from, size_t length, bool streaming)
{
    if (streaming && length >= OMPI_SHORTEST_STREAMED) {
        opal_copy_streaming(to, from, length);
        opal_streaming_fence();
    } else {
        ompi_record_copy(to, from, length);
    }
}

ompi_written_t ompi_record_write(const ompi_access_t *access, int64_t position, char *to, size_t room, bool streaming)
{
    const ompi_update_t *update = &access->update;
    ompi_record_t *record = (ompi_record_t *)to;
    *record = ompi_record_of(update, access->address, 0);
    int64_t left = access->bytes - position;
    if (ompi_action_accumulates(update->action) && position >= access->origin->bytes) {
        /* The operand of MPI_Get_accumulate may be shorter than what it fetches. */
        record->action = OMPI_ACTION_FETCH;
    } else if (ompi_action_accumulates(update->action)) {
        left = access->origin->bytes - position;
    }
    const size_t operands = ompi_action_operands(record->action);
    const int64_t cost = (int64_t)OPAL_MAX(operands + ompi_action_results(record->action), 1);
    const int64_t budget = (int64_t)(room - OMPI_RECORD_OVERHEAD);
    int64_t blocks = 1;
    if (!ompi_data_is_contiguous(access->shape)) {
        blocks = write_runs(access, position, left, budget, cost, record);
    } else {
        if (left > budget || left * cost > budget) {
            left = budget / cost / (int64_t)update->element_size * (int64_t)update->element_size;
        }
        record->address += access->shape->type->true_lower_bound + position;
        record->bytes = (uint16_t)left;
    }
    char *operand = (char *)((ompi_run_t *)(record + 1) + record->run_count);
    const size_t length = operands * record->bytes;
    if (length != 0 && !ompi_data_is_contiguous(access->origin)) {
        ompi_data_pack(access->origin, position, streaming ? scratch : operand, length);
        store(operand, scratch, streaming ? length : 0, streaming);
    } else if (length != 0) {
        store(operand, ompi_data_start(access->origin) + position, length, streaming);
    }
    return (ompi_written_t){ompi_record_size(record), record->bytes, ompi_record_effort(record->action, blocks)};
}

/* Cross-process copies in one direction, gathered into few system calls. */
typedef struct copier {
    const ompi_site_t *site;
    int failure;
    bool writes;
    size_t bytes;
    size_t counts[2]; /* of the local and of the remote vector */
    struct iovec vectors[2][MOST_IOVECS];
} copier_t;

static void copier_start(copier_t *copier, const ompi_site_t *site)
{
    copier->site = site;
    copier->failure = 0;
    copier->writes = false;
    copier->bytes = 0;
    copier->counts[0] = 0;
    copier->counts[1] = 0;
}

static void copier_flush(copier_t *copier)
{
    if (copier->bytes == 0) {
        return;
    }
    opal_memcheck_mute(true);
    const ssize_t copied = (copier->writes ? process_vm_writev : process_vm_readv)(
        copier->site->pid, copier->vectors[0], copier->counts[0], copier->vectors[1], copier->counts[1], 0);
    opal_memcheck_mute(false);
    if (copied != (ssize_t)copier->bytes) {
        copier->failure = copied < 0 ? errno : EFAULT;
    }
    copier->bytes = 0;
    copier->counts[0] = 0;
    copier->counts[1] = 0;
}

static int copier_finish(copier_t *copier)
{
    copier_flush(copier);
    if (OPAL_UNLIKELY(copier->failure != 0)) {
        return ompi_error(MPI_ERR_RMA_RANGE, "cannot reach the window's memory at rank %d: %s",
                          copier->site->target->rank, strerror(copier->failure));
    }
    return MPI_SUCCESS;
}

static void copier_add(copier_t *copier, bool writes, char *here, char *there, size_t length)
{
    if (copier->writes != writes || copier->counts[0] == MOST_IOVECS || copier->counts[1] == MOST_IOVECS) {
        copier_flush(copier);
    }
    char *const starts[] = {here, there};
    for (size_t side = 0; side < 2; side++) {
        struct iovec *next = &copier->vectors[side][copier->counts[side]];
        if (copier->counts[side] > 0 &&
            ompi_address_add(next[-1].iov_base, (int64_t)next[-1].iov_len) == starts[side]) {
            next[-1].iov_len += length;
        } else {
            *next = (struct iovec){starts[side], length};
            copier->counts[side]++;
        }
    }
    copier->writes = writes;
    copier->bytes += length;
}

/* An address in the target's process. */
static char *address_at(const ompi_site_t *site, int64_t address)
{
    return ompi_address_add(NULL, (int64_t)site->target->control->memory.address + address);
}

int ompi_access_copy_across(const ompi_site_t *site, const ompi_access_t *access)
{
    /* One system call copies less than 2 GiB. */
    const int64_t most = 1 << 30;
    const bool writes = access->origin != NULL;
    char *here = ompi_data_start(writes ? access->origin : access->result);
    const int64_t start = access->address + access->shape->type->true_lower_bound;
    copier_t copier;
    copier_start(&copier, site);
    for (int64_t done = 0; done < access->bytes; done += most) {
        copier_add(&copier, writes, here + done, address_at(site, start + done),
                   (size_t)OPAL_MIN(access->bytes - done, most));
        copier_flush(&copier);
    }
    return copier_finish(&copier);
}

/* A record as it is carried out. */
typedef struct step {
    const ompi_record_t *record;
    const ompi_run_t *runs;
    size_t run_count;
} step_t;

/* Copies between `packed` and the target's memory. */
static void move(copier_t *copier, const step_t *step, bool writes, char *packed)
{
    for (const ompi_run_t *run = step->runs; run < step->runs + step->run_count; run++) {
        char *memory = address_at(copier->site, step->record->address + run->displacement);
        if (copier->site->pid != 0) {
            for (int64_t block = 0; block < run->count; block++) {
                copier_add(copier, writes, packed + block * run->length, ompi_address_add(memory, block * run->stride),
                           (size_t)run->length);
            }
        } else {
            (writes ? ompi_run_unpack : ompi_run_pack)(run, memory, packed);
        }
        packed += run->count * run->length;
    }
}

static void run_update(copier_t *copier, const step_t *step, const char *operand, char *result)
{
    const ompi_record_t *record = step->record;
    const ompi_site_t *site = copier->site;
    ompi_control_t *control = site->target->control;
    ompi_update_t update = {.action = record->action};
    if (ompi_action_accumulates(update.action)) {
        update.op = ompi_handle_slot(record->op)->item;
        update.element = ompi_handle_slot(record->element)->item;
        update.kernel = ompi_op_kernel(update.op, update.element, &update.element_size);
    }
    if (site->pid == 0 && record->run_count == 0) {
        ompi_update_memory(site->win, control, update, address_at(site, record->address), operand, result,
                           record->bytes);
        return;
    }
    ompi_update_take_guard(site->win, control);
    move(copier, step, false, scratch);
    copier_flush(copier);
    ompi_update_apply(&update, scratch, operand, result, record->bytes);
    if (update.action != OMPI_ACTION_FETCH && copier->failure == 0) {
        move(copier, step, true, scratch);
        copier_flush(copier);
    }
    ompi_guard_drop(&control->update_guard);
}

static ompi_verdict_t judge(const ompi_site_t *site, const step_t *step)
{
    ompi_verdict_t verdict = {0};
    for (size_t i = 0; i < step->run_count && !verdict.refused; i++) {
        verdict.refused = !ompi_regions_cover(site->target, step->record->address, &step->runs[i], &verdict.stray);
    }
    if (verdict.refused) {
        *site->verdict = verdict;
    }
    return verdict;
}

int ompi_records_run(const ompi_site_t *site, const char *records, size_t length, char *reply)
{
    copier_t copier;
    copier_start(&copier, site);
    for (const char *end = records + length; records < end;) {
        const ompi_record_t *record = (const ompi_record_t *)records;
        const ompi_run_t whole = {.length = record->bytes, .count = 1};
        const ompi_run_t *runs = (const ompi_run_t *)(record + 1);
        const step_t step = {record, record->run_count != 0 ? runs : &whole, OPAL_MAX(record->run_count, 1U)};
        const ompi_verdict_t verdict = site->verdict != NULL ? judge(site, &step) : (ompi_verdict_t){0};
        char *operand = (char *)(runs + record->run_count);
        char *result = NULL;
        const bool has_result = ompi_action_results(record->action) != 0;
        if (has_result) {
            result = site->verdict != NULL ? mempcpy(reply, &verdict, sizeof verdict) : reply;
            reply = result + record->bytes;
        }
        records += ompi_record_size(record);
        if (verdict.refused || record->action == OMPI_ACTION_CHECK) {
            continue;
        }
        if (ompi_action_is_update(record->action)) {
            run_update(&copier, &step, operand, result);
        } else if (record->run_count != 0 && has_result && site->streaming) {
            move(&copier, &step, false, scratch);
            store(result, scratch, record->bytes, true);
        } else if (record->run_count != 0 || site->pid != 0) {
            move(&copier, &step, !has_result, has_result ? result : operand);
        } else if (has_result) {
            store(result, address_at(site, record->address), record->bytes, site->streaming);
        } else {
            ompi_record_copy(address_at(site, record->address), operand, record->bytes);
        }
    }
    return site->pid != 0 ? copier_finish(&copier) : MPI_SUCCESS;
}

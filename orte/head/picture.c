#include "orte/head/picture.h"

#include <stdlib.h>
#include <string.h>

#include "opal/event/event.h"
#include "opal/sys/clock.h"
#include "opal/util/source.h"
#include "orte/client/pulse.h"
#include "orte/launch/tree.h"
#include "orte/server/watch.h"

enum {
    MOST_ENTRIES = 40,
    MOST_RANGES = 12,
    MOST_TAKERS = 4,
    /* Beyond the ranks' own time, for a node's answer to travel. */
    TRAVEL_MILLISECONDS = 1000,
    SOURCE_SECONDS = 2,
    DECIMAL = 10,
};

typedef struct likeness {
    char *absolute; /* the portrait */
    char *relative; /* the same, with peers counted from the rank itself */
    bool drawn;
} likeness_t;

typedef struct sitting {
    const orte_plan_t *plan;
    likeness_t *ranks; /* NULL unless the job is in the picture that is being taken */
} sitting_t;

static struct {
    sitting_t *jobs;
    int job_count;
    int missing;
    int64_t due_ns;
    orte_picture_taker_t *takers[MOST_TAKERS];
    int taker_count;
} picture;

void orte_picture_add_job(const orte_plan_t *plan)
{
    picture.jobs = orte_grow(picture.jobs, (size_t)picture.job_count, sizeof *picture.jobs);
    picture.jobs[picture.job_count++] = (sitting_t){.plan = plan};
}

static OPAL_PRINTF(2, 3) void append(orte_bytes_t *text, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *piece = orte_format_list(format, arguments);
    va_end(arguments);
    orte_bytes_append(text, piece, strlen(piece));
    free(piece);
}

static char *finish_text(orte_bytes_t *text)
{
    orte_bytes_append(text, "", 1);
    return text->data;
}

/* Spells out the marked ranks. If `relative`, as distances from `rank` round a ring of `size`. */
static char *spell_ranks(const char *portrait, bool relative, int rank, int size)
{
    orte_bytes_t text = {0};
    for (const char *mark; (mark = strchr(portrait, ORTE_PORTRAIT_RANK)) != NULL;) {
        char *end = NULL;
        const long peer = strtol(mark + 1, &end, DECIMAL);
        const long ahead = (peer % size - rank + size) % size;
        append(&text, "%.*s", (int)(mark - portrait), portrait);
        if (!relative) {
            append(&text, "%ld", peer);
        } else if (ahead == 0) {
            append(&text, "r");
        } else {
            append(&text, "r%+ld", ahead <= size / 2 ? ahead : ahead - size);
        }
        portrait = end;
    }
    append(&text, "%s", portrait);
    return finish_text(&text);
}

static void set_likeness(const sitting_t *job, int rank, const char *portrait)
{
    job->ranks[rank].absolute = spell_ranks(portrait, false, rank, job->plan->settings.size);
    job->ranks[rank].relative = spell_ranks(portrait, true, rank, job->plan->settings.size);
}

static const char *text_of(const likeness_t *likeness, bool relative)
{
    return relative ? likeness->relative : likeness->absolute;
}

static bool joins(const sitting_t *job, int first, int rank, bool relative)
{
    return rank < job->plan->settings.size && !job->ranks[rank].drawn &&
           strcmp(text_of(&job->ranks[first], relative), text_of(&job->ranks[rank], relative)) == 0;
}

static int count_alike(const sitting_t *job, int first, bool relative)
{
    int count = 0;
    for (int rank = first; rank < job->plan->settings.size; rank++) {
        count += joins(job, first, rank, relative);
    }
    return count;
}

/* Lists the ranks that are like `first`, and marks them as drawn. */
static void draw_ranks(orte_bytes_t *text, const sitting_t *job, int first, bool relative)
{
    int ranges = 0;
    int unlisted = 0;
    for (int rank = first; rank < job->plan->settings.size; rank++) {
        const int from = rank;
        for (; joins(job, first, rank, relative); rank++) {
            job->ranks[rank].drawn = true;
        }
        if (rank > from && ranges++ < MOST_RANGES) {
            append(text, "%s%d", from == first ? "" : ",", from);
            if (rank > from + 1) {
                append(text, "-%d", rank - 1);
            }
        } else {
            unlisted += rank - from;
        }
    }
    if (unlisted > 0) {
        append(text, " and %d more", unlisted);
    }
}

static void draw_entry(orte_bytes_t *text, const sitting_t *job, int first, int64_t deadline_ns)
{
    /* Two ranks that wait for each other are plainer when named. */
    const int same = count_alike(job, first, false);
    const int shifted = count_alike(job, first, true);
    const bool relative = shifted > OPAL_MAX(same, 2);
    const bool alone = !relative && same == 1;
    append(text, "\n  rank%s ", alone ? "" : relative ? "s r =" : "s");
    draw_ranks(text, job, first, relative);
    if (orte_plan_is_spawned(job->plan)) {
        append(text, " of the spawned %s",
               job->plan->programs[orte_plan_program_of(job->plan, first)].arguments.items[0]);
    }
    if (alone && orte_tree_size() > 1) {
        append(text, " on %s", orte_tree_name(job->plan->node_of[first]));
    }
    char *lines = orte_copy(text_of(&job->ranks[first], relative));
    char *rest = lines;
    const char *place = strsep(&rest, "\n");
    append(text, ": %s", rest != NULL ? strsep(&rest, "\n") : "");
    char *source = place[0] != '\0' ? opal_source_describe(place, deadline_ns) : NULL;
    if (source != NULL) {
        append(text, ", called from %s", source);
        free(source);
    }
    for (const char *line; (line = strsep(&rest, "\n")) != NULL && line[0] != '\0';) {
        append(text, "\n      %s", line);
    }
    free(lines);
}

static char *draw(void)
{
    const int64_t deadline_ns = opal_clock_ns() + (int64_t)SOURCE_SECONDS * OPAL_NS_PER_SECOND;
    orte_bytes_t text = {0};
    int entries = 0;
    int left_out = 0;
    for (sitting_t *job = picture.jobs; job < picture.jobs + picture.job_count && job->ranks != NULL; job++) {
        const int size = job->plan->settings.size;
        bool is_over = true;
        for (int rank = 0; rank < size; rank++) {
            if (job->ranks[rank].absolute == NULL) {
                set_likeness(job, rank, "\non a node that does not answer\n");
            }
            is_over &= strcmp(job->ranks[rank].absolute, ORTE_PORTRAIT_EXITED) == 0;
        }
        for (int rank = 0; rank < size; rank++) {
            /* Spawned jobs that have ended would crowd out those that matter. */
            job->ranks[rank].drawn |= is_over;
            if (!job->ranks[rank].drawn && entries++ < MOST_ENTRIES) {
                draw_entry(&text, job, rank, deadline_ns);
            }
            left_out += !job->ranks[rank].drawn;
            free(job->ranks[rank].absolute);
            free(job->ranks[rank].relative);
        }
        free(job->ranks);
        job->ranks = NULL;
    }
    if (left_out > 0) {
        append(&text, "\n  and %d more rank%s", left_out, left_out == 1 ? "" : "s");
    }
    return finish_text(&text);
}

static void deliver(void)
{
    char *text = draw();
    const int count = picture.taker_count;
    picture.taker_count = 0;
    for (int i = 0; i < count; i++) {
        picture.takers[i](orte_copy(text));
    }
    free(text);
}

/* The timer of an earlier picture comes before the present one is due. */
static void deliver_if_due(void *unused)
{
    (void)unused;
    if (picture.taker_count > 0 && opal_clock_ns() >= picture.due_ns) {
        deliver();
    }
}

void orte_picture_take(int milliseconds, orte_picture_taker_t *taker)
{
    for (int i = 0; i < picture.taker_count; i++) {
        if (picture.takers[i] == taker) {
            return;
        }
    }
    picture.takers[picture.taker_count++] = taker;
    if (picture.taker_count > 1) {
        return;
    }
    picture.missing = 0;
    for (sitting_t *job = picture.jobs; job < picture.jobs + picture.job_count; job++) {
        job->ranks = orte_allocate((size_t)job->plan->settings.size, sizeof *job->ranks);
        picture.missing += job->plan->settings.size;
    }
    /* The loop's clock is coarser than ours, so the timer is set well after this. */
    const int due_milliseconds = milliseconds + TRAVEL_MILLISECONDS / 2;
    picture.due_ns = opal_clock_ns() + (int64_t)due_milliseconds * (OPAL_NS_PER_SECOND / 1000);
    orte_tree_send_int(ORTE_TO_ALL, ORTE_PORTRAY, milliseconds);
    opal_event_after(milliseconds + TRAVEL_MILLISECONDS, deliver_if_due, NULL);
}

void orte_picture_add_portrait(orte_message_t *message)
{
    const sitting_t *job = &picture.jobs[orte_get_index(message, picture.job_count)];
    const int rank = orte_get_index(message, job->plan->settings.size);
    size_t size = 0;
    const char *bytes = orte_get_bytes(message, &size);
    if (job->ranks == NULL || job->ranks[rank].absolute != NULL) {
        return;
    }
    char *portrait = orte_format("%.*s", (int)size, bytes);
    set_likeness(job, rank, portrait);
    free(portrait);
    if (--picture.missing == 0) {
        deliver();
    }
}

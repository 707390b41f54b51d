/* Deciding whether a collective access is aggregated.
 *
 * A rank that has a reason of its own goes to the file by itself. The rest are candidates, and are aggregated if the
 * ranges of any two overlap. */
#include <stdlib.h>

#include "ompi/io/access.h"

/* From these run sizes on, a system call for each run costs less than two more copies of the data. Writes to one file
 * queue for a lock in the kernel; across nodes they contend for whole stripes. */
enum { LARGE_READ_ON_ONE_NODE = 8 << 10, LARGE_RUN = 256 << 10 };

/* Reading this much with its gaps costs less than the rounds of an aggregation. It must also be a small part of a slab,
 * so that a hint which asks for small slabs has its effect. */
enum { SMALL_RANGE = 32 << 10, SMALL_RANGES_PER_SLAB = 16 };

static unsigned own_reasons(const ompi_access_t *access)
{
    const ompi_file_t *file = access->file;
    const ompi_region_t *region = &access->region;
    const int64_t large = file->team.nodes > 1 || access->writes ? LARGE_RUN : LARGE_READ_ON_ONE_NODE;
    unsigned reasons = 0;
    reasons |= (access->writes ? file->hints.buffers_writes : file->hints.buffers_reads) ? 0 : OMPI_REASON_HINT;
    reasons |= file->atomic ? OMPI_REASON_ATOMIC : 0;
    reasons |= file->view.datarep->kind != OMPI_DATAREP_NATIVE ? OMPI_REASON_CONVERSION : 0;
    if (region->length == 0) {
        reasons |= OMPI_REASON_NO_DATA;
    } else if (!region->ascending) {
        reasons |= OMPI_REASON_OVERLAPPING_VIEW;
    } else if (region->run_size >= large) {
        reasons |= OMPI_REASON_LARGE_RUNS;
    } else if (region->end - region->start == region->length) {
        reasons |= OMPI_REASON_ONE_RUN;
    } else if (!access->writes && file->team.nodes == 1 &&
               region->end - region->start <= OPAL_MIN(SMALL_RANGE, file->hints.buffer_size / SMALL_RANGES_PER_SLAB)) {
        reasons |= OMPI_REASON_SMALL_RANGE;
    }
    return reasons;
}

static int compare_starts(const void *first, const void *second)
{
    const int64_t left = ((const ompi_io_note_t *)first)->plan.start;
    const int64_t right = ((const ompi_io_note_t *)second)->plan.start;
    return (left > right) - (left < right);
}

typedef struct survey {
    unsigned reasons;
    int64_t start; /* of the candidates; -1 if there are none */
    bool candidates_interleave;
    bool any_interleave;
} survey_t;

/* Reorders the notes. */
static survey_t survey_notes(ompi_io_team_t *team)
{
    int sorted = 1;
    while (sorted < team->size && team->notes[sorted - 1].plan.start <= team->notes[sorted].plan.start) {
        sorted++;
    }
    if (sorted < team->size) {
        qsort(team->notes, (size_t)team->size, sizeof *team->notes, compare_starts);
    }
    survey_t survey = {.start = -1};
    int64_t end = 0;
    int64_t candidates_end = 0;
    for (const ompi_io_note_t *note = team->notes; note < team->notes + team->size; note++) {
        survey.reasons |= note->flags;
        survey.any_interleave |= note->plan.start < end && note->plan.start < note->plan.end;
        end = OPAL_MAX(end, note->plan.end);
        if (note->flags == 0) {
            survey.start = survey.start < 0 ? note->plan.start : survey.start;
            survey.candidates_interleave |= note->plan.start < candidates_end;
            candidates_end = OPAL_MAX(candidates_end, note->plan.end);
        }
    }
    return survey;
}

int ompi_access_collectively(ompi_access_t *access, int err)
{
    ompi_io_team_t *team = &access->file->team;
    const ompi_io_hints_t *hints = &access->file->hints;
    ompi_io_outcome_t *outcome = &access->outcome;
    const unsigned reasons = err == MPI_SUCCESS ? own_reasons(access) : OMPI_REASON_NO_DATA;
    outcome->local_reasons = reasons;
    outcome->global_reasons = reasons;
    /* A blocking access touches the file only when all ranks have called, since programs count on that to order it
     * after the others' earlier accesses. In the background it must not wait for their progress. */
    const bool goes_ahead = reasons != 0 && ompi_io_is_on_worker();
    if (err == MPI_SUCCESS && goes_ahead) {
        err = ompi_access_directly(access);
    }
    const ompi_io_note_t note = {
        .error = err,
        .flags = reasons,
        .plan = {access->region.start, access->region.end, ompi_io_hints_slab_size(hints), hints->aggregators},
    };
    err = ompi_io_team_gather(team, &note);
    if (err != MPI_SUCCESS) {
        return err;
    }
    /* Hints ought to be the same everywhere; rank 0's count. */
    ompi_aggregation_t plan = {0, team->notes[0].plan.slab_size, team->notes[0].plan.aggregators};
    const survey_t survey = survey_notes(team);
    plan.start = survey.start;
    outcome->global_reasons = survey.reasons;
    if (!survey.any_interleave || (reasons == 0 && !survey.candidates_interleave)) {
        outcome->local_reasons |= OMPI_REASON_NO_INTERLEAVING;
    }
    if (!survey.any_interleave || (survey.start >= 0 && !survey.candidates_interleave)) {
        outcome->global_reasons |= OMPI_REASON_NO_INTERLEAVING;
    }

    if (outcome->local_reasons != 0 && !goes_ahead) {
        err = ompi_access_directly(access);
    }
    err = ompi_io_team_agree(team, err);
    if (err != MPI_SUCCESS || !survey.candidates_interleave) {
        return err;
    }
    return ompi_io_team_agree(team, ompi_access_aggregated(access, reasons == 0, &plan));
}

#include "ompi/io/explain.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "ompi/info/info.h"

static const struct {
    const char *name;
    const char *meaning;
    const char *advice; /* given if some of these calls had several small runs */
} REASONS[OMPI_REASONS] = {
    {"independent", "not a collective call",
     "if the ranks' runs interleave, use the _all functions (in HDF5, H5FD_MPIO_COLLECTIVE)"},
    {"disabled_by_hint", "collective buffering is off",
     "drop collective_buffering=false, romio_cb_read=disable and romio_cb_write=disable"},
    {"atomic_mode", "the ranks took turns at the file", "turn atomic mode off where accesses do not overlap"},
    {"data_conversion", "the representation is not native",
     "use \"native\", converting beforehand with MPI_Pack_external if need be"},
    {"overlapping_view", "the view overlaps itself or goes backwards",
     "use a filetype that names each byte once and whose extent covers it"},
    {"large_runs", "the runs were large enough as they were", NULL},
    {"one_run", "a single run cannot be made larger", NULL},
    {"small_range", "one small read covered all the runs", NULL},
    {"no_interleaving", "no other rank's small runs lay between them",
     "lay the file out so that each rank's data is contiguous, or access more of it in one call"},
    {"no_data", "the count was zero", NULL},
};

static const struct {
    int64_t below;
    const char *name;
} RUN_CLASSES[OMPI_RUN_CLASSES] = {
    {256, "under 256 B"}, {8 << 10, "under 8 KiB"}, {1 << 20, "under 1 MiB"}, {INT64_MAX, "1 MiB and more"}};

/* The runs of this many classes are small: a system call costs more than copying one. */
enum { SMALL_RUN_CLASSES = 2 };

void ompi_io_record(ompi_io_record_t *record, bool writes, const ompi_io_outcome_t *outcome)
{
    int run_class = 0;
    while (run_class < OMPI_RUN_CLASSES - 1 && outcome->run_size >= RUN_CLASSES[run_class].below) {
        run_class++;
    }
    ompi_io_totals_t *totals = writes ? &record->writes : &record->reads;
    totals->calls++;
    totals->aggregated += outcome->local_reasons == 0;
    totals->ns += outcome->ns;
    totals->bytes_by_run_size[run_class] += outcome->bytes;
    for (unsigned reasons = outcome->local_reasons; reasons != 0; reasons &= reasons - 1) {
        const int reason = __builtin_ctz(reasons);
        totals->calls_by_reason[reason]++;
        totals->split_calls_by_reason[reason] += run_class < SMALL_RUN_CLASSES && outcome->run_size < outcome->bytes;
    }
    record->last = *outcome;
}

static int set_reasons(ompi_info_t *info, const char *key, unsigned reasons)
{
    char text[MPI_MAX_INFO_VAL] = "none";
    for (char *end = text; reasons != 0; reasons &= reasons - 1) {
        end = stpcpy(end == text ? end : stpcpy(end, ","), REASONS[__builtin_ctz(reasons)].name);
    }
    return ompi_info_set(info, key, text);
}

int ompi_io_describe_last_access(const ompi_io_record_t *record, ompi_info_t *info)
{
    if (record->reads.calls + record->writes.calls == 0) {
        return MPI_SUCCESS;
    }
    int err = ompi_info_set(info, "osprey_aggregated", record->last.local_reasons == 0 ? "true" : "false");
    err = err ? err : set_reasons(info, "osprey_local_reasons", record->last.local_reasons);
    return err ? err : set_reasons(info, "osprey_global_reasons", record->last.global_reasons);
}

static ompi_io_totals_t sum_over_ranks(const ompi_io_totals_t *mine, ompi_io_team_t *team)
{
    enum { COUNT = OPAL_ROUND_UP(sizeof *mine / sizeof(int64_t), OMPI_IO_NOTE_VALUES) };
    int64_t values[COUNT] = {0};
    int64_t sums[COUNT] = {0};
    memcpy(values, mine, sizeof *mine);
    for (int first = 0; first < COUNT; first += OMPI_IO_NOTE_VALUES) {
        ompi_io_note_t note = {0};
        memcpy(note.values, &values[first], sizeof note.values);
        ompi_io_team_post(team, &note);
        ompi_io_team_collect(team);
        for (int rank = 0; rank < team->size; rank++) {
            for (int index = 0; index < OMPI_IO_NOTE_VALUES; index++) {
                sums[first + index] += team->notes[rank].values[index];
            }
        }
    }
    ompi_io_totals_t totals;
    memcpy(&totals, sums, sizeof totals);
    return totals;
}

static void print_totals(FILE *out, const char *title, const ompi_io_totals_t *totals, int ranks)
{
    if (totals->calls == 0) {
        (void)fprintf(out, "  %s: none\n", title);
        return;
    }
    int64_t bytes = 0;
    for (int index = 0; index < OMPI_RUN_CLASSES; index++) {
        bytes += totals->bytes_by_run_size[index];
    }
    (void)fprintf(out, "  %s: %" PRId64 " calls, %" PRId64 " aggregated, %" PRId64 " bytes, %.6f s a rank\n", title,
                  totals->calls, totals->aggregated, bytes, (double)totals->ns / OPAL_NS_PER_SECOND / ranks);
    for (int index = 0; index < OMPI_RUN_CLASSES; index++) {
        if (totals->bytes_by_run_size[index] != 0) {
            (void)fprintf(out, "    runs of %s: %" PRId64 " bytes\n", RUN_CLASSES[index].name,
                          totals->bytes_by_run_size[index]);
        }
    }
    for (int reason = 0; reason < OMPI_REASONS; reason++) {
        if (totals->calls_by_reason[reason] != 0) {
            (void)fprintf(out, "    %s in %" PRId64 " calls: %s\n", REASONS[reason].name,
                          totals->calls_by_reason[reason], REASONS[reason].meaning);
        }
        if (totals->split_calls_by_reason[reason] != 0 && REASONS[reason].advice != NULL) {
            (void)fprintf(out, "      %" PRId64 " had many small runs: %s\n", totals->split_calls_by_reason[reason],
                          REASONS[reason].advice);
        }
    }
    /* Below this many calls their overhead is a few milliseconds at most. */
    enum { MANY_CALLS = 1000 };
    if (totals->calls >= MANY_CALLS && bytes / totals->calls < RUN_CLASSES[SMALL_RUN_CLASSES - 1].below) {
        (void)fprintf(out, "    a call moved %" PRId64 " bytes on average: make fewer and larger ones\n",
                      bytes / totals->calls);
    }
}

void ompi_io_explain(const ompi_io_record_t *record, ompi_io_team_t *team, const char *name)
{
    const ompi_io_totals_t reads = sum_over_ranks(&record->reads, team);
    const ompi_io_totals_t writes = sum_over_ranks(&record->writes, team);
    /* One write, so that summaries from different ranks do not mix. */
    char *text = NULL;
    size_t length = 0;
    FILE *out = team->rank == 0 ? open_memstream(&text, &length) : NULL;
    if (out == NULL) {
        return;
    }
    (void)fprintf(out, "osprey: I/O on \"%s\", summed over %d rank%s\n", name, team->size, team->size == 1 ? "" : "s");
    print_totals(out, "writes", &writes, team->size);
    print_totals(out, "reads", &reads, team->size);
    if (fclose(out) == 0) {
        (void)fwrite(text, 1, length, stderr);
    }
    free(text);
}

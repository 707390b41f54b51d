/* The calls in the Trace Event format of Chrome and Perfetto. A rank is a process, and times are in microseconds. */
#include <errno.h>

#include "ompi/tool/report.h"

static const double ns_per_microsecond = 1e3;

void ompi_trace_write_head(FILE *file)
{
    (void)fputs("{\"traceEvents\":[", file);
}

void ompi_trace_write_rank(FILE *file, int rank, const ompi_profile_t *profile)
{
    /* Viewers take process 0 for the kernel's idle task. */
    (void)fprintf(file,
                  "%s\n{\"ph\":\"M\",\"name\":\"process_name\",\"pid\":%d,\"args\":{\"name\":\"rank %d\",\"calls left "
                  "out\":%" PRId64 "}}",
                  rank == 0 ? "" : ",", rank + 1, rank, profile->steps_lost);
}

static void write_number(FILE *file, const char *key, int value, int wildcard)
{
    (void)fprintf(file, value == wildcard ? ",\"%s\":\"any\"" : ",\"%s\":%d", key, value);
}

void ompi_trace_write_step(FILE *file, int rank, const ompi_profile_t *profile, const ompi_step_t *step, int64_t zero)
{
    const ompi_tally_t *routine = &profile->routines[step->routine];
    (void)fprintf(file,
                  ",\n{\"ph\":\"X\",\"name\":\"%s\",\"cat\":\"%s\",\"pid\":%d,\"tid\":%d,\"ts\":%.3f,\"dur\":%.3f,"
                  "\"args\":{\"bytes\":%" PRId64,
                  routine->name, ompi_activity_names[routine->activity], rank + 1, step->thread,
                  (double)(step->span.start - zero) / ns_per_microsecond,
                  (double)(step->span.end - step->span.start) / ns_per_microsecond, step->bytes);
    if (step->dest != MPI_PROC_NULL) {
        write_number(file, "dest", step->dest, MPI_ANY_SOURCE);
    }
    if (step->source != MPI_PROC_NULL) {
        write_number(file, "source", step->source, MPI_ANY_SOURCE);
    }
    if (step->place >= 0) {
        if (step->dest != MPI_PROC_NULL || step->source != MPI_PROC_NULL) {
            write_number(file, "tag", step->tag, MPI_ANY_TAG);
        }
        (void)fputs(",\"on\":\"", file);
        ompi_write_name(file, profile->places[step->place].name, OMPI_SYNTAX_JSON);
        (void)fputc('"', file);
    }
    (void)fputs("}}", file);
}

void ompi_trace_write_tail(FILE *file, const ompi_report_t *report)
{
    (void)fputs("\n],\"otherData\":{\"program\":\"", file);
    ompi_write_name(file, program_invocation_short_name, OMPI_SYNTAX_JSON);
    (void)fprintf(file, "\",\"ranks\":%d}}\n", report->ranks);
}

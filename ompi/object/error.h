/* How an engine says what went wrong.
 *
 * Our error codes are the error classes themselves, so programs may compare them directly. The particulars travel
 * beside the code, in a record of the calling thread, until the binding raises the error. */
#ifndef OMPI_OBJECT_ERROR_H
#define OMPI_OBJECT_ERROR_H

#include <inttypes.h>

#include "mpi_types.h"
#include "ompi/object/object.h"

/* Records a text that names the argument and its value, and yields `class` (which it evaluates twice). The text leaves
 * out the rank, the function and the class, and has no full stop:
 *
 *     return ompi_error(MPI_ERR_RANK, "dest is %d, but the communicator has %d ranks", dest, size); */
#define ompi_error(class, ...) (ompi_error_record((class), __VA_ARGS__), (class))
#define ompi_error_no_memory() ompi_error(MPI_ERR_NO_MEM, "out of memory")

OPAL_COLD void ompi_error_record(int class, const char *format, ...) OPAL_PRINTF(2, 3);

/* The text recorded for `code` by this thread during the present call, or NULL. */
const char *ompi_error_text(int code);

typedef struct ompi_error_texts {
    char particulars[MPI_MAX_ERROR_STRING];
    int reported_code; /* the latest error that was raised, and its whole text */
    char report[MPI_MAX_ERROR_STRING];
} ompi_error_texts_t;

/* This thread's, or NULL if there is no memory for them; its errors then have only their classes. */
ompi_error_texts_t *ompi_error_texts(void);

/* Sends the present call's error to the handler of `object`, which is not among the call's arguments. */
void ompi_error_set_target(ompi_object_t *object);

/* Forgets the record. Returns a reference to the target if one was set, else NULL. */
ompi_object_t *ompi_error_clear(void);

/* Ends the job, for a failure that no call can report, such as a lost link. */
OPAL_COLD _Noreturn void ompi_fatal(const char *format, ...) OPAL_PRINTF(1, 2);

#endif
